"""Judges the messages that a client is about to ask for, while it is busy with the last one.

Judging is cheapest in a batch, but the client waits for as long as a batch takes. So the larger
part, which is reading each message, goes into the short pauses between its commands.
"""

from collections import deque
from collections.abc import Iterator
from itertools import chain, islice

from popfilter import pop3
from popfilter.mail.prefix import cut_prefix
from popfilter.models import Delivery
from popfilter.remote.pop3.pipeline import Whole
from popfilter.service.delivery.fetch import Fetch
from popfilter.service.delivery.judging import Arrival


class JudgingAhead:
    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch
        self._judged: dict[Whole, Delivery] = {}
        self._foreseen = False  # whether the last message was among them
        # These two are the batch that comes next.
        self._unread: deque[Whole] = deque()
        self._read: dict[Whole, Arrival] = {}

    async def delivery(self, message: Whole) -> Delivery:
        self._foreseen = message in self._judged
        if self._foreseen:
            return self._judged.pop(message)
        return (await self._fetch.judge([self._arrival(message)]))[0]

    async def advance(self, upcoming: Iterator[Whole], *, in_pause: bool) -> None:
        """Does the next piece of work. `in_pause` says that the client waits for each reply."""
        if not (self._foreseen and self._judged):
            if (first := next(upcoming, None)) and first not in self._judged:
                await self._judge(chain([first], upcoming))
        elif in_pause and self._unread:
            message = self._unread.popleft()
            self._read[message] = self._arrival(message).read()

    async def _judge(self, upcoming: Iterator[Whole]) -> None:
        taken: list[Whole] = []

        def offered() -> Iterator[Arrival]:
            for message in upcoming:
                taken.append(message)
                yield self._arrival(message)

        deliveries = await self._fetch.judge(offered())
        self._judged = dict(zip(taken, deliveries, strict=True))
        # Mail that was delivered before needs no reading, and the next batch is likely the same.
        following = list(islice(upcoming, sum(bool(it.extract) for it in deliveries)))
        self._read = {it: self._read[it] for it in following if it in self._read}
        self._unread = deque(it for it in following if it not in self._read)

    def _arrival(self, message: Whole) -> Arrival:
        if read := self._read.pop(message, None):
            return read
        uid, stuffed = message
        return self._fetch.arrival(uid, cut_prefix(pop3.unstuff(stuffed), whole=True) or b"")
