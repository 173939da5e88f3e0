"""Turns a message into the extract that is classified, stored and replayed."""

from popfilter.mail.body import read_body
from popfilter.mail.headers import decode_value
from popfilter.mail.identity import message_key
from popfilter.mail.original import Original, original
from popfilter.models import Extract

HEADER_KEPT = 16 * 1024
TEXT_KEPT = 8 * 1024
MARKUP_KEPT = 2 * 1024
LINE_KEPT = 1000  # of the sender and the subject

_ESSENTIAL = {b"from", b"subject", b"list-id", b"date", b"reply-to", b"to", b"cc"}


def extract(message: bytes, *, keyed: bool = True) -> Extract:
    """Gives the same for a whole message and for its prefix."""
    mail = original(message)
    text, markup = read_body(
        mail.value(b"content-type"), mail.value(b"content-transfer-encoding"), mail.body
    )
    text, markup = text[:TEXT_KEPT].replace("\0", ""), markup[:MARKUP_KEPT].replace("\0", "")
    sender = decode_value(mail.value(b"from"))[:LINE_KEPT]
    subject = decode_value(mail.value(b"subject"))[:LINE_KEPT]
    key = message_key(message, mail) if keyed else b""
    return Extract(key, _header(mail), sender, subject, text, markup)


def _header(mail: Original) -> bytes:
    """The fields that magnets need often come last, so they go first when the rest is cut."""
    header = b"\n".join(mail.fields)
    if len(header) >= HEADER_KEPT:
        pairs = list(zip(mail.names, mail.fields, strict=True))
        essential = sorted((field for name, field in pairs if name in _ESSENTIAL), key=len)
        others = [field for name, field in pairs if name not in _ESSENTIAL]
        header = b"\n".join(essential + others)[: HEADER_KEPT - 1]
    return header + b"\n"
