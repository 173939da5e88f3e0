"""Copies of the next small messages, fetched by TOP while the client retrieves in sequence.

A copy saves a round trip, but crosses the link a second time, and the client may never want it. So
copies are paid for out of a budget of time: a small share of what a direct fetch would have taken
so far, and what earlier copies have saved. On a link whose limit is its bandwidth, none is fetched.
"""

import asyncio
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from popfilter import pop3
from popfilter.pop3 import Command
from popfilter.remote.pop3.mailbox import LISTING_LINE, Mailbox
from popfilter.remote.pop3.pipeline import Reply, Whole

MAX_COPY = 256 * 1024
MAX_WINDOW = 256
MAX_WINDOW_BYTES = 2 * 1024 * 1024
FIRST_WINDOW = 16
# A shaped link lets a first burst through at full speed, so the window also grows with the bytes
# that have been seen to arrive.
_GROWTH = 4
_MAX_SKIP = 4  # a client that skips more messages than this is not reading in sequence
_MAX_PASSED = 8
_MAX_MISSES = 4  # useless copies in a row, as from a server whose sizes are estimates
_ALL_LINES = 99_999_999  # fetchmail's number, so servers are known to take it
# Dovecot hangs up after 20 errors in a row, and a TOP fails if its message has vanished.
_TOPS_IN_A_ROW = 12

_SHARE = 0.08  # of the direct time, that may go on copies which turn out to be useless
_LOGIN_ROUND_TRIPS = 4
_UNNOTICED = 0.005  # seconds
_JUDGING = 0.0005  # seconds saved by judging a copy while the client reads the last
_DEPTH = 4  # round trips' worth of copies, behind which the client's next command may wait

Copy = asyncio.Future[bytes | None]  # dot-stuffed, or None if it cannot be trusted


class _Entry(NamedTuple):
    size: int
    seconds: float  # that it was expected to take
    copy: Copy


class Window:
    def __init__(self, mailbox: Mailbox, on_use: Callable[[], None]) -> None:
        self._on_use = on_use
        self._mailbox = mailbox
        self._link = mailbox.connection.link
        self._entries: dict[int, _Entry] = {}  # in order
        self._last: int | None = None
        self._streak = 0
        self._next = 0  # the first message that the window has not reached
        self._misses = self._served = 0
        self._tops = 0  # since the last command of ours that cannot fail
        self._spent = 0.0  # seconds, less what served copies have saved

    @property
    def _saving(self) -> float:
        """Only half of a round trip counts, since the rest may be the server's own slowness."""
        return self._link.round_trip / 2 + _JUDGING

    @property
    def _budget(self) -> float:
        direct = (
            _LOGIN_ROUND_TRIPS + self._mailbox.retrievals + self._served
        ) * self._link.round_trip
        return _UNNOTICED + _SHARE * direct - self._spent

    def ask_for_listings(self) -> bool:
        """A copy needs its size, to be trusted, and its UID, to be judged. True once asked."""
        mailbox = self._mailbox
        missing = [verb for verb in ("UIDL", "LIST") if not mailbox.has_listing(verb)]
        if missing and self._last is not None and self._last != mailbox.count:
            seconds = self._link.seconds_for(mailbox.listing_lines(self._last) * LISTING_LINE)
            if seconds <= self._budget:
                self._spent += seconds
                self._on_use()
                while missing:
                    mailbox.ask_for_listing(missing.pop(0))
        return not missing

    def move_to(self, number: int) -> Copy | None:
        """Notes that the client is retrieving `number`, and hands over that message's copy."""
        listed = self.ask_for_listings()
        last, self._last = self._last, number
        if number == last:
            return None
        if number in self._entries or (last is not None and 0 < number - last <= _MAX_SKIP):
            self._streak += 1
        else:
            self.empty()
        while self._entries and (skipped := next(iter(self._entries))) < number:
            del self._entries[skipped]
        if listed and self._streak and self._misses < _MAX_MISSES:
            self._fill(number)
        return self._entries.pop(number).copy if number in self._entries else None

    def served(self) -> None:
        """The client got a copy, and did not wait for its own command."""
        self._spent -= self._saving
        self._served += 1

    def end_errors(self) -> None:
        """Sends a command that cannot fail, so that our errors and the client's never add up."""
        self._tops = 0
        self._mailbox.pipeline.later(Command("CAPA"), lambda reply: reply.read(0))

    def upcoming(self) -> Iterator[Whole]:
        """The UIDs and copies that the client should want next, as far as they are here."""
        for number, (_, _, copy) in self._entries.items():
            if not copy.done():
                return
            if data := copy.result():
                yield self._mailbox.uid(number), data

    def forget(self, number: int) -> None:
        self._entries.pop(number, None)

    def empty(self) -> None:
        self._streak = self._next = 0
        self._entries.clear()

    def _fill(self, number: int) -> None:
        length = min(FIRST_WINDOW * self._streak, MAX_WINDOW)
        if self._next - number > length * 3 // 4:
            return  # so that requests go in batches
        held = self._entries.values()
        room = min(_GROWTH * self._link.received, MAX_WINDOW_BYTES) - sum(it.size for it in held)
        depth = 4 * _UNNOTICED + _DEPTH * self._link.round_trip - sum(it.seconds for it in held)
        passed = 0  # messages in a row that get no copy; a long run of them is weighed again later
        # Looking for a number past the last would search the whole listing.
        end = min(number + length, (self._mailbox.count or number + length) + 1)
        for ahead in range(max(self._next, number), end):
            size = self._size(ahead)
            seconds = max(self._link.seconds_for(size), self._link.delay) if size else math.inf
            if size and size <= MAX_COPY and seconds < self._saving:
                if size > room or seconds > min(depth, self._budget):
                    return
                self._request(ahead, size, seconds)
                room, depth, passed, self._next = room - size, depth - seconds, 0, ahead + 1
            elif (passed := passed + 1) > _MAX_PASSED:
                return

    def _request(self, number: int, size: int, seconds: float) -> None:
        if self._tops >= _TOPS_IN_A_ROW:
            self.end_errors()
        self._on_use()
        self._tops += 1
        self._spent += seconds
        top, read = Command("TOP", number, _ALL_LINES), partial(self._read_copy, size, seconds)
        self._entries[number] = _Entry(size, seconds, self._mailbox.pipeline.later(top, read))

    def _size(self, number: int) -> int | None:
        listed = self._mailbox.listed("LIST", number)
        return int(listed) if listed and listed.isdigit() and len(listed) < 20 else None

    async def _read_copy(self, size: int, expected: float, reply: Reply) -> bytes | None:
        copy = await reply.read(2 * size + 1)
        self._spent += self._link.busy - self._link.busy_before_reply - expected
        if reply.body and pop3.unstuffed_size(copy) == size:
            self._misses = 0
            return copy
        self._misses += 1
        return None
