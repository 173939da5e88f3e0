"""Copies of the next small messages, fetched by TOP while the client retrieves in sequence."""

import asyncio
import time
from functools import partial

from popfilter import pop3
from popfilter.pop3 import Command
from popfilter.remote.pop3.mailbox import Mailbox
from popfilter.remote.pop3.pipeline import Reply

MAX_COPY = 256 * 1024
MAX_WINDOW = 128
MAX_WINDOW_BYTES = 2 * 1024 * 1024
# Up to this size a copy pays even on loopback, since it is judged while the client reads the last.
MIN_COPY = 48 * 1024
_FIRST_WINDOW = 32
_MAX_SKIP = 4  # a client that skips more messages than this is not reading in sequence
_MAX_MISSES = 4  # useless copies in a row, as from a server whose sizes are estimates
_ALL_LINES = 99_999_999  # fetchmail's number, so servers are known to take it

Copy = asyncio.Future[bytes | None]  # dot-stuffed, or None if it cannot be trusted


class Window:
    def __init__(self, mailbox: Mailbox) -> None:
        self._mailbox = mailbox
        self._copies: dict[int, tuple[int, Copy]] = {}  # each with its size, in order
        self._last: int | None = None
        self._streak = 0
        self._next = 0  # the first message that the window has not reached
        self._misses = 0
        # The link's speed. It starts as a guess of 13 Mbit/s, which the copies soon outweigh.
        self._bytes, self._seconds = 64 * 1024, 0.04

    def move_to(self, number: int) -> Copy | None:
        """Notes that the client is retrieving `number`, and hands over that message's copy."""
        last, self._last = self._last, number
        if number == last:
            return None
        if number in self._copies or (last is not None and 0 < number - last <= _MAX_SKIP):
            self._streak += 1
        else:
            self.empty()
        while self._copies and (skipped := next(iter(self._copies))) < number:
            del self._copies[skipped]
        # A copy needs its size, to be trusted, and its UID, to be judged.
        listed = [self._mailbox.want_listing(verb, number) for verb in ("UIDL", "LIST")]
        if all(listed) and self._streak and self._misses < _MAX_MISSES:
            self._fill(number)
        return self._copies.pop(number)[1] if number in self._copies else None

    def upcoming(self) -> tuple[str | None, bytes] | None:
        """The UID and the copy of the message that the client should want next, if it is here."""
        if self._copies:
            number, (_, copy) = next(iter(self._copies.items()))
            if copy.done() and (data := copy.result()):
                return self._mailbox.uid(number), data
        return None

    def forget(self, number: int) -> None:
        self._copies.pop(number, None)

    def empty(self) -> None:
        self._streak = self._next = 0
        self._copies.clear()

    def _fill(self, number: int) -> None:
        length = min(_FIRST_WINDOW + 2 * self._streak, MAX_WINDOW)
        if self._next - number > length * 3 // 4:
            return  # so that requests go in batches
        # A copy pays if it takes less time than the round trips of a RETR and a DELE.
        worth_it = 2 * self._mailbox.round_trip * self._bytes / self._seconds
        largest = min(max(worth_it, MIN_COPY), MAX_COPY)
        room = MAX_WINDOW_BYTES - sum(size for size, _ in self._copies.values())
        self._next = max(self._next, number)
        while self._next < number + length and room >= largest:
            size = self._size(self._next)
            if size is None and self._next == number:
                return  # the listing may be still to come
            if size is not None and size <= largest:
                top = Command("TOP", self._next, _ALL_LINES)
                copy = self._mailbox.pipeline.later(top, partial(self._read_copy, size))
                self._copies[self._next] = size, copy
                room -= size
            self._next += 1

    def _size(self, number: int) -> int | None:
        listed = self._mailbox.listed("LIST", number)
        return int(listed) if listed and listed.isdigit() and len(listed) < 20 else None

    async def _read_copy(self, size: int, reply: Reply) -> bytes | None:
        started = time.perf_counter()
        copy = await reply.read(2 * size + 1)
        self._bytes += len(copy)
        self._seconds += time.perf_counter() - started
        if reply.body and len(pop3.unstuff(copy)) == size:
            self._misses = 0
            return copy
        self._misses += 1
        return None
