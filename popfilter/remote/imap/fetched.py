"""A message as FETCH describes it."""

from email.utils import mktime_tz, parsedate_tz
from typing import Any

from msgspec import Struct

SEEN, FLAGGED, ANSWERED, DELETED = b"\\Seen", b"\\Flagged", b"\\Answered", b"\\Deleted"

FACTS = (b"UID", b"FLAGS", b"INTERNALDATE", b"RFC822.SIZE")


class Fetched(Struct, frozen=True):
    uid: int
    flags: frozenset[bytes]  # without \Recent, which belongs to a session
    arrived: int  # INTERNALDATE, which a move or a copy keeps
    size: int
    gmail_id: int = 0
    content: bytes = b""


def parse_fetched(items: dict[bytes, Any], *, with_content: bool) -> Fetched | None:
    """None while some of the items are still to come."""
    content = next((value for name, value in items.items() if name.startswith(b"BODY[")), None)
    if any(items.get(name) is None for name in FACTS) or (with_content and content is None):
        return None
    flags = frozenset(
        flag.title() if flag.startswith(b"\\") else flag  # their letter case is free
        for flag in filter(None, items[b"FLAGS"])
    )
    return Fetched(
        int(items[b"UID"]),
        flags - {b"\\Recent"},
        seconds(items[b"INTERNALDATE"]),
        int(items[b"RFC822.SIZE"]),
        int(items.get(b"X-GM-MSGID") or 0),
        content or b"",
    )


def seconds(date: bytes) -> int:
    """Since 1970, for a date as IMAP or a header writes it, or 0."""
    try:
        parsed = parsedate_tz(date.decode("latin-1"))
        return mktime_tz(parsed) if parsed else 0
    except (ValueError, OverflowError, IndexError):
        return 0
