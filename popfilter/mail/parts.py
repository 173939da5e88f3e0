"""Splits a message into its MIME parts as it streams by, and decodes none of them.

Mail parsers want the whole message, and refuse a part that is cut short or slightly flawed.
"""

import re
from binascii import a2b_qp
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from msgspec import Struct

from popfilter.mail.charsets import to_text
from popfilter.mail.headers import decode_value, from_base64
from popfilter.mail.original import Original
from popfilter.mail.prefix import HEADER_BYTES
from popfilter.markup import attachment_line
from popfilter.scanning import find

MOST_PARTS = 1000
NAME_KEPT = 200
_LONGEST_BOUNDARY = 70  # RFC 2046, section 5.1.1
_LONGEST_DELIMITER = 300  # some are longer, and spaces may follow
_PARAMETERS_READ = 4000

MESSAGES = ("message/rfc822", "message/global")
_ENCODINGS = (b"base64", b"quoted-printable")
_CONTENT_FIELD = re.compile(
    rb"\ncontent-(type|transfer-encoding|disposition)[ \t]*:(.*+(?:\n[ \t].*+)*+)", re.IGNORECASE
)
_FIELD = re.compile(rb"\n(?:[!-9;-~]++[ \t]*:|\n)")
_TYPE = re.compile(rb"[\s\"]*+([a-z0-9][\w.+-]{0,30}+/[\w.+-]{1,100}+)")
_WORD = re.compile(rb"[\w-]++")
_PARAMETER = re.compile(
    rb"[;\s]((?:file)?name|charset|boundary)(?:\*(\d{1,3}))?(\*?)\s*+=\s*+"
    rb'(?:"((?:[^"\\]|\\.)*+)"?|([^;]*+))',
    re.IGNORECASE,
)
_ESCAPED = re.compile(rb'\\(["\\])')
# Mailing lists append their footer to a base64 body.
_BASE64_LINES = re.compile(rb"\s*+(?:[A-Za-z0-9+/=]++[ \t]*+(?:\n\s*+|\Z))++")


class Part(Struct):
    type: str = "text/plain"
    encoding: bytes = b""
    charset: str = ""
    boundary: bytes = b""
    name: str = ""
    attached: bool = False  # its disposition says so
    alternatives: int = 0  # numbers the multipart/alternative that it is in, if any
    enclosed_header: bytes = b""  # of the message that this part is, whose own parts follow it
    blocks: list[bytes] = []  # its body, if that is kept

    @property
    def is_attachment(self) -> bool:
        in_body = self.type.startswith(("text", "multipart/")) and self.type != "text/calendar"
        return not self.boundary and bool(self.name or self.attached or not in_body)

    @property
    def may_hold_text(self) -> bool:
        return self.type.startswith(("text", "message/", "multipart/"))

    def content(self) -> bytes:
        data = b"".join(self.blocks)[1:] + b"\n"  # each line is kept with the line end before it
        if self.encoding == b"quoted-printable":
            return a2b_qp(data)
        if self.encoding == b"base64" and (lines := _BASE64_LINES.match(data)):
            return from_base64(lines[0])
        return data

    def text(self) -> str:
        return to_text(self.content(), self.charset)


def _described(content_type: bytes, encoding: bytes, disposition: bytes) -> Part:
    """From the values of a part's three fields."""
    part = Part(attached=disposition.lstrip()[:10].lower() == b"attachment")
    if found := _TYPE.match(content_type.lower()):
        part.type = found[1].decode()
    if found := _WORD.search(encoding):
        part.encoding = found[0].lower()
    if parameters := _parameters(
        b"%b;%b" % (content_type[:_PARAMETERS_READ], disposition[:_PARAMETERS_READ])
    ):
        charset, boundary = (parameters.get(name, b"") for name in (b"charset", b"boundary"))
        part.charset = charset.strip(b"' ").partition(b" ")[0].lower().decode(errors="replace")
        part.boundary = boundary if part.type.startswith("multipart/") else b""
        if name := parameters.get(b"filename") or parameters.get(b"name"):
            part.name = decode_value(name)[:NAME_KEPT]
            # Many programs attach these two without saying what they are.
            if part.type in ("application/octet-stream", "application/ics"):
                kinds = {".eml": "message/rfc822", ".ics": "text/calendar"}
                part.type = kinds.get(part.name[-4:].lower(), part.type)
    return part


@lru_cache(maxsize=64)
def _parameters(value: bytes) -> dict[bytes, bytes]:
    """One that is spelt as in RFC 2231, in sections or with a charset, comes out as UTF-8."""
    plain: dict[bytes, bytes] = {}
    sections: dict[bytes, dict[int, tuple[bytes, bytes]]] = {}
    for name, number, star, quoted, bare in _PARAMETER.findall(value.replace(b"\n", b"")):
        text = _ESCAPED.sub(rb"\1", quoted) if b"\\" in quoted else quoted or bare
        if number or star:
            sections.setdefault(name.lower(), {})[int(number or 0)] = star, text
        else:
            plain.setdefault(name.lower(), text.strip())
    for name, numbered in sections.items():
        charset, data = b"", b""
        for _, (star, text) in sorted(numbered.items()):
            if star and not data and text.count(b"'") >= 2:
                charset, _, text = text.split(b"'", 2)
            data += unquote_to_bytes(text) if star else text
        plain[name] = to_text(data, charset.lower().decode(errors="replace")).strip().encode()
    return plain


class PartSplitter:
    """`feed` takes a message in blocks of any size, and `parts` grows in the order of the message.

    Give it `root` to feed it a body without its header. Only then are bodies with text kept.
    """

    def __init__(self, root: Part | None = None) -> None:
        self.parts: list[Part] = []
        self._keeps = root is not None
        self._containers: dict[bytes, Part] = {}  # by boundary
        self._delimiter = b""  # how each of their delimiters begins
        self._parent = Part()  # of the header that comes next
        self._in_header = True
        self._kept: list[bytes] | None = None
        self._held = b"\n"  # what is in hand begins with the end of the line before
        if root:
            self._begin(root)

    def feed(self, block: bytes) -> None:
        data, position = self._held + block.replace(b"\r", b""), 0
        while len(self.parts) < MOST_PARTS:
            step = self._header if self._in_header else self._body
            position, more = step(data, position)
            if not more:
                self._held = data[position:]
                return
        self._held, self._kept = b"", None

    def close(self) -> list[Part]:
        self.feed(b"\n")
        return self.parts

    def _header(self, data: bytes, start: int) -> tuple[int, bool]:
        end = data.find(b"\n\n", start, start + HEADER_BYTES)
        if end < 0:
            if len(data) - start < HEADER_BYTES:
                return start, False
            end = start + HEADER_BYTES
        if self._parent.boundary and not _FIELD.match(data, start):
            end = start - 1  # its text follows the delimiter at once
        header = data[start : max(end, start)]
        fields = {name.lower(): value for name, value in _CONTENT_FIELD.findall(header)[::-1]}
        digested = b"message/rfc822" * (self._parent.type == "multipart/digest")
        part = _described(
            fields.get(b"type", digested),
            fields.get(b"transfer-encoding", b""),
            fields.get(b"disposition", b""),
        )
        if self._parent.type in MESSAGES:
            self._parent.enclosed_header = header * self._keeps
        else:
            part.alternatives = self._parent.alternatives
        self._begin(part)
        return end + 1, True

    def _begin(self, part: Part) -> None:
        self.parts.append(part)
        self._parent = part
        if part.type == "multipart/alternative":
            part.alternatives = len(self.parts)
        if part.boundary:
            # A search is the quicker, the more it looks for.
            if not self._containers:
                self._delimiter = b"\n--" + part.boundary[:_LONGEST_BOUNDARY]
            while not part.boundary.startswith(self._delimiter[3:]):
                self._delimiter = self._delimiter[:-1]
            self._containers[part.boundary] = part
        self._in_header = part.type in MESSAGES and part.encoding not in _ENCODINGS
        self._kept = part.blocks if self._keeps and part.may_hold_text else None

    def _body(self, data: bytes, start: int) -> tuple[int, bool]:
        end = start
        while self._containers and (end := find(data, self._delimiter, end)) >= 0:
            line_end = data.find(b"\n", end + 1, end + _LONGEST_DELIMITER)
            if line_end < 0 and len(data) - end < _LONGEST_DELIMITER:
                break
            line = data[end + 3 : max(line_end, end)].rstrip()
            opened = self._containers.get(line)
            if container := opened or (line.endswith(b"--") and self._containers.get(line[:-2])):
                self._keep(data[start:end])
                container.blocks.clear()  # a preamble counts only where no part follows
                self._parent, self._in_header, self._kept = container, bool(opened), None
                return line_end, True
            end += 1
        else:
            end = data.rfind(b"\n", max(len(data) - _LONGEST_DELIMITER, start))
            end = len(data) if end < 0 else end
        self._keep(data[start:end])
        return end, False

    def _keep(self, data: bytes) -> None:
        if self._kept is not None and data:
            self._kept.append(data)


def parts_of(mail: Original) -> list[Part]:
    fields = (b"content-type", b"content-transfer-encoding", b"content-disposition")
    root = _described(*map(mail.value, fields))
    if not (root.boundary or root.type in MESSAGES):
        root.blocks = [b"\n", mail.body]
        return [root]
    splitter = PartSplitter(root)
    splitter.feed(mail.body + b"\n")
    return splitter.close()


def attachments(parts: list[Part]) -> list[tuple[str, str]]:
    return [(part.type, part.name) for part in parts if part.is_attachment]


class AttachmentLister:
    """Lists the attachments of a message of any size, which may be dot-stuffed."""

    def __init__(self) -> None:
        self._splitter = PartSplitter()
        self.feed = self._splitter.feed

    def close(self) -> tuple[str, ...]:
        return tuple(map(attachment_line, attachments(self._splitter.close())))
