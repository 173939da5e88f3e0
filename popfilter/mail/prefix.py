"""The start of a message, which is all that the classifier reads."""

import re
from typing import NamedTuple

from popfilter.scanning import count


class BodyLimits(NamedTuple):
    lines: int  # since TOP counts lines
    read: int  # bytes, once line ends are LF and mbox quoting is gone
    raw: int  # leaves room for both, so that every form of a message still holds what is read


HEADER_READ = 64 * 1024
HEADER_BYTES = 160 * 1024  # leaves room for CRs and for the fields that delivery adds
BODY_LINES = 24_000
BODY_BYTES = 352 * 1024
BODY = BodyLimits(BODY_LINES, 320 * 1024, BODY_BYTES)
MAX_PREFIX = HEADER_BYTES + BODY_BYTES

_LONGEST_LINE = 1000  # RFC 5322, section 2.1.1
BLANK_LINE = re.compile(rb"\n\r?\n")


def cut_prefix(data: bytes, *, whole: bool, limits: BodyLimits = BODY) -> bytes | None:
    """The prefix of the message that begins with `data`, or None until more of it has come."""
    size = len(data)
    if whole and size <= limits.lines:
        return data
    start = _body_start(data)
    if start is None:
        end = HEADER_BYTES
    else:
        end = start + limits.raw
        if count(data, b"\n", start, end) >= limits.lines and (
            lines := re.compile(rb"(?:.*+\n){%d}+" % limits.lines).match(data, start, end)
        ):
            return data[: lines.end()]
    if size >= end:
        return cut_at_line(data, end)
    return data if whole else None


def _body_start(data: bytes) -> int | None:
    """Where the body begins, if the header ends within its limit."""
    if data.startswith((b"\n", b"\r\n")):
        return data.index(b"\n") + 1
    blank = BLANK_LINE.search(data, 0, HEADER_BYTES)
    return blank.end() if blank else None


def cut_at_line(data: bytes, limit: int) -> bytes:
    """An overlong line is cut in the middle, since a whole page of HTML may be one line."""
    if len(data) < limit:
        return data
    return data[: data.rfind(b"\n", max(limit - _LONGEST_LINE, 0), limit) + 1 or limit]
