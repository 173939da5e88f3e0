"""Turns a message into the extract that is classified, stored and replayed."""

from collections.abc import Sequence

from popfilter.mail.body import read_body
from popfilter.mail.headers import decode_value
from popfilter.mail.identity import message_key
from popfilter.mail.original import Original, original
from popfilter.mail.parts import Part, parts_of
from popfilter.markup import Markup
from popfilter.models import Extract

HEADER_KEPT = 16 * 1024
LINE_KEPT = 1000  # of the sender and the subject

# What magnets and the evidence need.
_ESSENTIAL = (
    *(b"from", b"subject", b"date", b"reply-to", b"to", b"cc", b"list-", b"message-id"),
    *(b"authentication-results", b"return-path", b"x-spam", b"in-reply-to"),
)
_OTHER_FIELD_KEPT = 400
# A body in one of these says nothing of the charset of the header.
_COMMON_CHARSETS = {"utf-8", "iso-8859-1", "iso-8859-15", "windows-1252"}


def extract(message: bytes) -> Extract:
    """Gives the same for a whole message and for its prefix."""
    return extracts([message])[0]


def extracts(messages: Sequence[bytes], *, keyed: bool = True) -> list[Extract]:
    """Only a stored one needs its key.

    Each step goes through all the messages, which keeps its code in the processor's cache.
    """
    mails = list(map(original, messages))
    keys = list(map(message_key, messages, mails)) if keyed else [b""] * len(mails)
    parts = list(map(parts_of, mails))
    return list(map(_extract, keys, mails, parts, list(map(read_body, parts))))


def _extract(key: bytes, mail: Original, parts: list[Part], body: tuple[str, Markup]) -> Extract:
    text, markup = body
    markup.partial |= mail.partial
    charset = next((part.charset for part in parts if part.charset), "")
    hint = "" if charset in _COMMON_CHARSETS else charset
    return Extract(
        key,
        _header(mail),
        decode_value(mail.value(b"from"), hint)[:LINE_KEPT],
        decode_value(mail.value(b"subject"), hint)[:LINE_KEPT],
        text,
        markup.lines(),
    )


def _header(mail: Original) -> bytes:
    """A long header loses the ends of other fields first, and then other fields from its end."""
    header = b"\n".join(mail.fields)
    if len(header) < HEADER_KEPT:
        return header + b"\n"
    essential = [name.startswith(_ESSENTIAL) for name in mail.names]
    fields = [
        field if needed else field[:_OTHER_FIELD_KEPT]
        for field, needed in zip(mail.fields, essential, strict=True)
    ]
    room = HEADER_KEPT
    for place in sorted(
        range(len(fields)), key=lambda n: (0, len(fields[n])) if essential[n] else (1, n)
    ):
        fields[place] = fields[place][: max(room - 1, 0)]
        room -= len(fields[place]) + 1
    return b"\n".join(filter(None, fields)) + b"\n"
