"""Reads the messages of one file, whether it is a single message or an mbox of any size."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

from popfilter.mail.prefix import BLANK_LINE, MAX_PREFIX
from popfilter.scanning import find

BLOCK = 1 << 20
CLIENT_FIELDS_WITHIN = 4096  # bytes; mail clients and exports put their own fields on top
GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"

_BOM = b"\xef\xbb\xbf"
_LONGEST_SEPARATOR = 1400
# Not every program quotes "From " in a body, so a separator must look like one: it has a time of
# day, a weekday after the sender, or at most a sender, and a header field comes next.
_SEPARATOR = re.compile(
    rb"\nFrom (?:.{0,300}\d\d:\d\d.{0,80}"
    rb"|\S{0,300}(?: {1,9}(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b.{0,70}|[ \r]{0,9}))"
    rb"\n(?=>?[!-9;-~]{1,998}:)"
)
_COMMON_FIELD = re.compile(
    rb"^(?:from|to|subject|date|received|message-id|content-type|return-path|mime-version)[ \t]*:",
    re.IGNORECASE | re.MULTILINE,
)
_LONE_CR = re.compile(rb"[^\r\n]*\r[^\r\n]")
_EMLX_LENGTH = re.compile(rb"(\d{1,10}) *\n")
_MOZILLA_STATUS = re.compile(rb"^X-Mozilla-Status: *([0-9a-fA-F]{4})", re.MULTILINE)
_EXPUNGED = 0x0008


_OTHER_FORMATS = {
    b"!BDN": "an Outlook data file; import it into Thunderbird, or convert it with readpst",
    b"\xd0\xcf\x11\xe0": "an Outlook .msg or Office file; save the message as .eml instead",
    ZIP: "a zip archive that cannot be opened here; unpack it first",
    GZIP: "gzipped twice; unpack it first",
    b"BZh9": "a bzip2 archive; unpack it first",
    b"\x28\xb5\x2f\xfd": "a zstd archive; unpack it first",
    b"7z\xbc\xaf": "a 7-Zip archive; unpack it first",
    b"\xfd7zXZ": "an xz archive; unpack it first",
    b"\xff\xfe": "UTF-16 text; save the message again from the mail client, as .eml",
    b"\xfe\xff": "UTF-16 text; save the message again from the mail client, as .eml",
}


class NotMailError(Exception):
    """Its text completes the sentence "This file is …"."""

    def __init__(self, what: str, *, may_hold_mail: bool = False) -> None:
        super().__init__(what)
        self.may_hold_mail = may_hold_mail


def messages(blocks: Iterable[bytes], *, single: bool) -> Iterator[bytes]:
    """The start of each message. A `single` message is never split, whatever its body says."""
    rest = iter(blocks)
    first = next(rest, b"")
    _refuse_other_formats(first)
    first = first.removeprefix(_BOM).lstrip(b"\r\n")
    if _LONE_CR.match(first):
        # Classic Mac OS ends lines with CR alone.
        first, rest = first.replace(b"\r", b"\n"), (block.replace(b"\r", b"\n") for block in rest)
    if length := _EMLX_LENGTH.match(first):
        # Apple Mail puts a byte count before the message, and a property list after it.
        first = first[length.end() : length.end() + int(length[1])]
    if not single and is_mbox(first):
        yield from _split(chain([b"\n" + first], rest))
    elif _COMMON_FIELD.search(_header(first)):
        yield first[:MAX_PREFIX]
    else:
        raise NotMailError("not mail; use .eml files, mbox files or Maildirs")


def _refuse_other_formats(start: bytes) -> None:
    for magic, what in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise NotMailError(what, may_hold_mail=True)
    if start.startswith((b"ustar\0", b"ustar  \0"), 257):
        raise NotMailError("a tar archive; unpack it first", may_hold_mail=True)


def is_mbox(start: bytes) -> bool:
    return start.startswith(b"From ") and bool(_SEPARATOR.match(b"\n" + start[:2000]))


def messages_between(mbox: IO[bytes], start: int, end: int) -> Iterator[bytes]:
    """The start of each message whose separator begins in this range of an mbox's bytes."""
    mbox.seek(max(start - 1, 0))
    data = mbox.read(end - start + MAX_PREFIX + 2 * _LONGEST_SEPARATOR)
    if start == 0:
        data = b"\n" + data
    separators = _separators(data)
    separator = next(separators, None)
    while separator and separator.start() < end - start:
        begin = separator.end()
        separator = next(separators, None)
        yield data[
            begin : min(separator.start() + 1 if separator else len(data), begin + MAX_PREFIX)
        ]


def _separators(data: bytes) -> Iterator[re.Match[bytes]]:
    position = 0
    while (position := find(data, b"\nFrom ", position)) >= 0:
        if separator := _SEPARATOR.match(data, position):
            yield separator
        position = separator.end() if separator else position + 1


def _split(blocks: Iterator[bytes]) -> Iterator[bytes]:
    begun, start, carried = False, b"", b""
    for block in chain(blocks, [b""]):
        data, position = carried + block, 0
        for separator in _separators(data):
            if begun:
                yield (start + data[position : separator.start() + 1])[:MAX_PREFIX]
            begun, start, position = True, b"", separator.end()
        # A separator may straddle two blocks.
        safe = max(position, len(data) - _LONGEST_SEPARATOR) if block else len(data)
        start, carried = (start + data[position:safe])[:MAX_PREFIX], data[safe:]
    yield start


def _header(message: bytes) -> bytes:
    end = BLANK_LINE.search(message, 0, MAX_PREFIX)
    return message[: end.start() if end else MAX_PREFIX]


def is_deleted(message: bytes) -> bool:
    """Thunderbird only marks a moved or deleted message, until the folder is compacted."""
    if find(message, b"X-Mozilla-Status:", 0, CLIENT_FIELDS_WITHIN) < 0:
        return False
    status = _MOZILLA_STATUS.search(_header(message))
    return bool(status and int(status[1], 16) & _EXPUNGED)
