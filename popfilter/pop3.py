"""The wire format of POP3 (RFC 1939), which both sides of the proxy share. No I/O."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from popfilter.scanning import count, find

CRLF = b"\r\n"
END = b".\r\n"
_TERMINATOR = CRLF + END
_STUFFED = CRLF + b".."

# RFC 2449 allows 255 bytes for a command and 512 for a reply. Real programs go past both.
MAX_COMMAND = 4096
MAX_STATUS = 16384

# How many numbers each command of a logged-in session takes.
_ARITY = {
    "CAPA": (0,),
    "DELE": (1,),
    "LIST": (0, 1),
    "NOOP": (0,),
    "QUIT": (0,),
    "RETR": (1,),
    "RSET": (0,),
    "STAT": (0,),
    "TOP": (2,),
    "UIDL": (0, 1),
}
_CONTROLS = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
_BLANK_LINE = re.compile(rb"\n\r?\n")


class ProtocolError(Exception):
    """The other side broke the wire format."""


class Command(NamedTuple):
    """A command that holds only a verb and numbers, so it is safe to send and to log."""

    verb: str
    number: int | None = None
    lines: int | None = None

    def __str__(self) -> str:
        if self.number is None:
            return self.verb
        if self.lines is None:
            return f"{self.verb} {self.number}"
        return f"{self.verb} {self.number} {self.lines}"

    @property
    def multiline(self) -> bool:
        """Whether data follows a positive reply."""
        if self.verb in ("LIST", "UIDL"):
            return self.number is None
        return self.verb in ("RETR", "TOP", "CAPA")


def split_command(line: bytes) -> tuple[str, bytes]:
    """The verb in capitals, and the argument as typed: a password may hold spaces."""
    verb, _, argument = line.partition(b" ")
    return verb.upper().decode("latin-1"), argument


def parse_command(verb: str, argument: bytes) -> Command:
    """Anything unknown is refused, since its reply might carry a message that nobody judged."""
    if verb not in _ARITY:
        raise ProtocolError("That command is not available now.")
    words = argument.split()
    if len(words) not in _ARITY[verb] or not all(w.isdigit() and len(w) <= 20 for w in words):
        raise ProtocolError(f"The arguments of {verb} are wrong.")
    return Command(verb, *map(int, words))


def is_ok(status: bytes) -> bool:
    return status[:3].upper() == b"+OK"


def is_error(status: bytes) -> bool:
    return status[:4].upper() == b"-ERR"


def one_line(status: bytes) -> bytes:
    """A status line with its line end, and nothing in it that could start another."""
    return _CONTROLS.sub(b" ", status) + CRLF


def capability_list(lines: Iterable[bytes]) -> bytes:
    return b"".join(map(one_line, (b"+OK", *lines, b".")))


def error(text: str) -> bytes:
    return b"-ERR " + text.encode(errors="replace")


def unstuff(data: bytes) -> bytes:
    """The message that data from the start of a multi-line reply stands for."""
    pieces, start = [], int(data.startswith(b".."))
    while (end := find(data, _STUFFED, start)) >= 0:
        pieces.append(data[start : end + 2])
        start = end + 3
    return b"".join([*pieces, data[start:]])


def unstuffed_size(data: bytes) -> int:
    return len(data) - count(data, _STUFFED) - data.startswith(b"..")


class Reader:
    """Turns bytes, split anywhere, into lines and the data of multi-line replies."""

    def __init__(self, max_line: int) -> None:
        self._max_line = max_line
        self._buffer = bytearray()
        self._at_start = True

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def copy(self) -> "Reader":
        """Of a reader that is between two replies."""
        twin = Reader(self._max_line)
        twin._buffer += self._buffer
        return twin

    @property
    def pending(self) -> int:
        """How many bytes it holds."""
        return len(self._buffer)

    def line(self) -> bytes | None:
        """The next line without its line end, or None when that needs more bytes."""
        end = self._buffer.find(b"\n", 0, self._max_line)
        if end < 0:
            if len(self._buffer) >= self._max_line:
                raise ProtocolError(f"a line is longer than {self._max_line} bytes")
            return None
        self._at_start = True
        return self._take(end, skip=1).removesuffix(b"\r")

    def lines_ahead(self) -> list[bytes]:
        """The whole lines that `line` will give next."""
        return [line.removesuffix(b"\r") for line in bytes(self._buffer).split(b"\n")[:-1]]

    def data(self) -> tuple[bytes, bool]:
        """The next block, still dot-stuffed, and whether the closing dot came after it.

        Only CRLF.CRLF closes. To take a dot beside a bare LF for it would cut a message short.
        """
        buffer = self._buffer
        if self._at_start and END.startswith(buffer[:3]):
            done = len(buffer) >= 3
            return self._take(0, skip=3 if done else 0), done
        self._at_start = False
        if (end := find(buffer, _TERMINATOR)) >= 0:
            return self._take(end + 2, skip=3), True
        held = next(size for size in range(4, -1, -1) if buffer.endswith(_TERMINATOR[:size]))
        return self._take(len(buffer) - held, skip=0), False

    def _take(self, size: int, skip: int) -> bytes:
        taken = bytes(self._buffer[:size])
        del self._buffer[: size + skip]
        return taken


class Top:
    """Passes the header of a streamed message and so many lines of its body, as TOP does."""

    def __init__(self, lines: int) -> None:
        self._lines = lines
        self._header_tail: bytes | None = b"\n"  # None once the header is over

    def feed(self, block: bytes) -> bytes:
        end = 0
        if self._header_tail is not None:
            seen = self._header_tail + block
            if not (blank := _BLANK_LINE.search(seen)):
                self._header_tail = seen[-2:]
                return block
            end = blank.end() - len(self._header_tail)
            self._header_tail = None
        while self._lines:
            if not (end := block.find(b"\n", end) + 1):
                return block
            self._lines -= 1
        return block[:end]
