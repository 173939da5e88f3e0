"""Judges the mail of every waiting session in one pass.

A message costs less than half as much in a batch as alone. A batch holds up the event loop, so its
size is bounded, and the sessions share it evenly.
"""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest

from popfilter.models import Delivery
from popfilter.service.delivery.judging import Arrival

# Either takes about 15 ms.
MOST_MESSAGES = 24
MOST_BYTES = 384 * 1024


class _Request:
    def __init__(self, arrivals: Iterable[Arrival]) -> None:
        self.arrivals = iter(arrivals)
        self.deliveries: list[Delivery] = []


class Batcher:
    def __init__(self, judge: Callable[[list[Arrival]], list[Delivery]]) -> None:
        self._judge = judge
        self._waiting: list[_Request] = []

    async def judge(self, arrivals: Iterable[Arrival]) -> list[Delivery]:
        """The first of them, and as many of the next as there is room for."""
        self._waiting.append(request := _Request(arrivals))
        try:
            await asyncio.sleep(0)  # other sessions join, and the first to wake judges for all
            if request in self._waiting:
                self._judge_waiting()
        finally:
            if request in self._waiting:
                self._waiting.remove(request)
        return request.deliveries

    def _judge_waiting(self) -> None:
        taken = list(_fair_shares(self._waiting))
        deliveries = self._judge([arrival for _, arrival in taken])
        for (request, _), delivery in zip(taken, deliveries, strict=True):
            request.deliveries.append(delivery)
        self._waiting.clear()


def _fair_shares(requests: list[_Request]) -> Iterator[tuple[_Request, Arrival]]:
    count = size = 0
    for one_of_each in zip_longest(*(it.arrivals for it in requests)):
        for request, arrival in zip(requests, one_of_each, strict=True):
            if arrival:
                count, size = count + 1, size + len(arrival.prefix)
                yield request, arrival
        if count >= MOST_MESSAGES or size >= MOST_BYTES:
            return
