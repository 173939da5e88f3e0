"""Cuts what an IMAP server sends into responses (RFC 3501, section 7). It does no I/O."""

import re
from typing import Any

from msgspec import Struct

MAX_RESPONSE = 64 * 1024 * 1024  # the UIDs of eight million messages

_START = re.compile(rb"(\+|\S+ )(?:(\d{1,10}) )?([^\s(]*) ?")
_LITERAL = re.compile(rb"\{(\d{1,10})\}$")
# These end in free text, in which braces mean nothing (RFC 3501, section 9, resp-text).
_FREE_TEXT = re.compile(rb"\+|\S+ (?:OK|NO|BAD|BYE|PREAUTH) ", re.IGNORECASE)
_CODE = re.compile(rb"\[([^\s\]]+) ?([^\]]*)\]")
_TOKEN = re.compile(rb'([()])|("(?:[^"\\]|\\.)*+"?)|((?i:BODY)\[[^\]]*+\]?[^\s()]*+|[^\s()]++)')
_ESCAPE = re.compile(rb"\\(.)")


class ProtocolError(ValueError):
    pass


class Response(Struct):
    tag: bytes  # a command's, or "*" or "+"
    kind: str  # such as "OK" or "FETCH"
    parts: list[Any]  # what follows that word: (text, literal) pairs, then the last text
    number: int  # what stands before that word, as in "* 23 EXISTS"

    @property
    def text(self) -> bytes:
        last: bytes = self.parts[-1]
        return last

    @property
    def code(self) -> tuple[str, bytes]:
        """The name and the arguments of a status response's code in square brackets."""
        found = _CODE.match(self.text)
        return (found[1].decode("latin-1").upper(), found[2]) if found else ("", b"")

    def values(self) -> list[Any]:
        """Nested lists of bytes, with None for NIL.

        IMAPClient's parser takes four times as long, and fails on some names of folders.
        """
        nested: list[list[Any]] = [[]]
        for part in self.parts:
            text, literal = part if isinstance(part, tuple) else (part, None)
            for bracket, string, atom in _TOKEN.findall(text):
                if bracket == b"(":
                    nested.append([])
                    nested[-2].append(nested[-1])
                elif bracket and len(nested) > 1:
                    nested.pop()
                elif string:
                    nested[-1].append(_ESCAPE.sub(rb"\1", string[1:-1]))
                elif atom:
                    nested[-1].append(None if atom == b"NIL" else atom)
            if literal is not None and nested[-1]:
                nested[-1][-1] = literal  # in the place of its length
        return nested[0]


class ResponseReader:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._searched = 0
        self._parts: list[Any] = []
        self._size = 0
        self._before_literal: tuple[bytes, int] | None = None

    @property
    def pending(self) -> bool:
        return bool(self._buffer or self._parts or self._before_literal)

    def feed(self, data: bytes) -> None:
        self._buffer += data
        self._size += len(data)
        if self._size > MAX_RESPONSE:
            raise ProtocolError

    def next(self) -> Response | None:
        buffer = self._buffer
        while True:
            if self._before_literal:
                line, length = self._before_literal
                if len(buffer) < length:
                    return None
                self._parts.append((line, bytes(buffer[:length])))
                self._before_literal = None
                del buffer[:length]
            end = buffer.find(b"\n", self._searched)
            if end < 0:
                self._searched = len(buffer)
                return None
            line, self._searched = bytes(buffer[:end]).removesuffix(b"\r"), 0
            del buffer[: end + 1]
            literal = _LITERAL.search(line[-12:]) if line.endswith(b"}") else None
            if literal and (self._parts or not _FREE_TEXT.match(line)):
                self._before_literal = line, int(literal[1])
            else:
                parts, self._parts, self._size = [*self._parts, line], [], len(buffer)
                return _response(parts)


def _response(parts: list[Any]) -> Response:
    first = parts[0] if len(parts) == 1 else parts[0][0]
    start = _START.match(first)
    if not start:
        raise ProtocolError
    rest = first[start.end() :]
    parts[0] = rest if len(parts) == 1 else (rest, parts[0][1])
    return Response(start[1].strip(), start[3].decode("latin-1").upper(), parts, int(start[2] or 0))
