"""Reads the fields of a header that has LF line ends, such as an extract's."""

import re
from binascii import a2b_base64, a2b_qp
from collections.abc import Container, Iterable
from itertools import groupby
from operator import itemgetter

from popfilter.mail.charsets import to_text

DECODED_BYTES = 4000  # of one field

_ENCODED_WORD = re.compile(rb"=\?([^?*\s]++)(?:\*[\w-]*+)?\?([bBqQ])\?([^?]*+)\?=")
_NOT_BASE64 = re.sub(rb"[A-Za-z0-9+/=]", b"", bytes(range(256)))
_FIELD = re.compile(rb"^([!-9;-~]++)[ \t]*:(.*+(?:\n[ \t].*+)*+)", re.MULTILINE)
_QUOTED_OR_COMMENT = re.compile(rb'"(?:[^"\\]|\\.)*+"?|\([^()]*+\)?', re.DOTALL)
_BRACKETED = re.compile(rb"<([^<>\s]++)>")
_BARE = re.compile(rb'(?<![^\s<>,;:])[^\s<>,;:@]++@[^\s<>,;:"]++')


def header_fields(header: bytes, only: Container[str] = ()) -> list[tuple[str, str]]:
    """Names and values in order, unfolded and decoded. `only` picks some, by lower-case name."""
    fields = ((name.decode(), value) for name, value in _FIELD.findall(header))
    return [
        (name, decode_value(value)) for name, value in fields if not only or name.lower() in only
    ]


def decode_value(value: bytes, charset: str = "") -> str:
    """`charset` is the hint for bytes that stand in the field unencoded."""
    if value.isascii() and b"=?" not in value and b"\x1b" not in value:
        return " ".join(value.decode().split())
    runs: list[tuple[str | None, bytes]] = []
    position = 0
    value = value[:DECODED_BYTES]
    for word in _ENCODED_WORD.finditer(value):
        if (between := value[position : word.start()]).strip():
            runs.append((None, between))
        label, encoding, content = word.groups()
        data = from_base64(content) if encoding in b"bB" else a2b_qp(content, header=True)
        runs.append((label.decode(errors="replace").lower(), data))
        position = word.end()
    runs.append((None, value[position:] + b" "))
    # Neighbouring words are decoded as one, since some programs split a letter between two.
    pieces = [
        to_text(_joined(data for _, data in run), charset if label is None else label)
        for label, run in groupby(runs, itemgetter(0))
    ]
    return " ".join("".join(pieces).replace("\0", "").split())


def _joined(words: Iterable[bytes]) -> bytes:
    """Each word of ISO-2022-JP ends by leaving its alphabet, and two shifts in a row are a flaw."""
    return b"".join(words).replace(b"\x1b(B\x1b", b"\x1b")


def from_base64(data: bytes) -> bytes:
    """Padding may be missing, or stand in the middle."""
    runs = data.translate(None, _NOT_BASE64).split(b"=")
    return b"".join(
        a2b_base64(run[: len(run) - (len(run) % 4 == 1)] + b"==") for run in runs if run
    )


def addresses(header: bytes, name: str) -> list[tuple[str, str]]:
    """The display name and the lower-case address of each mailbox in the fields called `name`."""
    wanted = name.lower().encode()
    return [
        mailbox
        for found, value in _FIELD.findall(header)
        if found.lower() == wanted
        for mailbox in _mailboxes(value)
    ]


def _mailboxes(value: bytes) -> list[tuple[str, str]]:
    from fast_mail_parser import parse_email

    def only_name() -> str:
        return decode_value(value.rpartition(b"<")[0]).strip('"')

    if parsed := parse_email(b"To:%s\n\n" % value, mode="metadata").to:
        names = [box.display_name or "" for box in parsed]
        if len(names) == 1 and not names[0].isascii():
            names = [only_name()]  # the parser knows fewer charsets
        return [(n, box.address.strip().lower()) for n, box in zip(names, parsed, strict=True)]
    # The parser refuses a whole list for one flaw, such as an unquoted comma, and a List-Id for
    # its lack of an @. The value is searched undecoded, so that no name can pose as an address.
    bare = _QUOTED_OR_COMMENT.sub(b" ", value)
    found = _BRACKETED.findall(bare) or [a for a in _BARE.findall(bare) if b"=?" not in a]
    name = only_name() if len(found) == 1 else ""
    return [(name, address.decode(errors="replace").lower()) for address in found]
