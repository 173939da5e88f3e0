"""What a message is known by, since every move gives it a new UID."""

import re
from hashlib import blake2b

from popfilter.mail.headers import decode_value
from popfilter.mail.prefix import HEADER_BYTES
from popfilter.remote.imap.fetched import Fetched, seconds

# Junk repeats its Message-ID, and some mail has none. The newest Received field tells two
# deliveries apart, where a copy keeps it.
IDENTIFYING = "[HEADER.FIELDS (MESSAGE-ID DATE FROM SUBJECT RECEIVED)]"

_FIELD = re.compile(rb"^([A-Za-z-]++)[ \t]*:(.*+(?:\n[ \t].*+)*+)", re.MULTILINE)
_ADDRESS = re.compile(rb"(?<![^\s<])[^\s<>@]++@[^\s<>]++")


def identity(message: Fetched) -> bytes:
    """It is the same after Exchange has folded, quoted and encoded the fields anew."""
    if message.gmail_id:
        return b"gmail%d" % message.gmail_id
    header = message.content[:HEADER_BYTES]
    first = {name.lower(): value for name, value in reversed(_FIELD.findall(header))}
    message_id, date, sender, subject, received = (
        first.get(name, b"") for name in (b"message-id", b"date", b"from", b"subject", b"received")
    )
    parts = (
        message_id,
        b"%d" % seconds(date),
        [b"", *_ADDRESS.findall(sender)][-1].lower(),
        decode_value(subject).encode(errors="replace"),
        received,
    )
    return blake2b(b"".join(b"\0".join(parts).split()), digest_size=16).digest()
