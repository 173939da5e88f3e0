"""Sets of UIDs as IMAP writes them, like "3:7,12"."""

import re
from collections.abc import Iterable

from popfilter.remote.imap.responses import ProtocolError

_RANGES_A_COMMAND = 300  # RFC 7162, section 4, asks for lines of at most 8,192 bytes
_MAX_UIDS = 8_000_000
_RANGE = re.compile(rb"(\d{1,10})(?::(\d{1,10}))?")


def uid_sets(uids: Iterable[int]) -> list[bytes]:
    """As many as it takes to keep each command short."""
    runs: list[list[int]] = []
    for uid in sorted(set(uids)):
        if runs and runs[-1][1] == uid - 1:
            runs[-1][1] = uid
        else:
            runs.append([uid, uid])
    ranges = [b"%d" % low if low == high else b"%d:%d" % (low, high) for low, high in runs]
    step = _RANGES_A_COMMAND
    return [b",".join(ranges[n : n + step]) for n in range(0, len(ranges), step)]


def parse_uids(text: bytes) -> list[int]:
    """In the order written, in which a range always rises (RFC 4315, section 4)."""
    uids: list[int] = []
    for first, last in _RANGE.findall(text):
        low, high = sorted((int(first), int(last or first)))
        if len(uids) + high - low > _MAX_UIDS:
            raise ProtocolError
        uids += range(low, high + 1)
    return uids
