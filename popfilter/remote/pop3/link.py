"""How far away and how fast a server is, as measured on one connection."""

import math
from collections import deque
from time import perf_counter, process_time

# Older measurements count half after so many bytes, or so many seconds of waiting.
_HALF_LIFE_BYTES = 512 * 1024
_HALF_LIFE_SECONDS = 0.5


class _Flush:
    """Lines that go out together. A reply may be awaited before its line has gone."""

    at = math.inf


class Link:
    def __init__(self) -> None:
        self.round_trip = math.inf  # of the quickest command so far
        self.received = 0  # bytes since `restart`
        self.busy = 0.0  # seconds that replies have taken beyond their round trips
        self.busy_before_reply = 0.0  # the same, when the reply in hand began
        self._recent_bytes = self._recent_seconds = 0.0
        self._message_delays: deque[float] = deque(maxlen=2)
        self._queued_delays: deque[float] = deque(maxlen=2)
        self._queued = False  # whether the next reply waits behind another
        self._gathering = _Flush()
        self._unanswered: deque[_Flush] = deque()  # of each line
        self._asked = _Flush()  # of the reply that is being read
        self._began = self._computed = 0.0

    def seconds_for(self, size: float) -> float:
        """How long so many more bytes would keep the link busy. Infinite until some have come."""
        return size * self._recent_seconds / self._recent_bytes if self.received else math.inf

    @property
    def delay(self) -> float:
        """How long the server takes over a message, whatever its size."""
        return max(min(self._message_delays, default=0.0), min(self._queued_delays, default=0.0))

    def status_came(self, *, of_message: bool) -> None:
        delay = self.busy - self.busy_before_reply
        if of_message:
            self._message_delays.append(delay)
        # What the server takes over every command is part of the round trip, and shows only here.
        if self._queued:
            self._queued_delays.append(delay)
        self._queued = bool(self._unanswered) and self._unanswered[0] is not self._gathering

    def restart(self) -> None:
        """Forgets the speed, since a slow login or STAT says nothing about it."""
        self.received, self._recent_bytes, self._recent_seconds = 0, 0.0, 0.0

    def line_queued(self) -> None:
        self._unanswered.append(self._gathering)

    def flushed(self) -> None:
        self._gathering.at = perf_counter()
        self._gathering = _Flush()

    def next_reply(self) -> None:
        self._asked = self._unanswered.popleft() if self._unanswered else _Flush()
        self.busy_before_reply = self.busy

    def begin_wait(self) -> None:
        self._began, self._computed = perf_counter(), process_time()

    def end_wait(self, size: int, *, for_status: bool) -> None:
        now, asked = perf_counter(), self._asked.at
        if for_status and asked < math.inf:
            self.round_trip = min(self.round_trip, now - asked)
        # Time that we spent on other work is not the link's fault.
        due = max(self._began, asked + self.round_trip)
        seconds = max(now - due - (process_time() - self._computed), 0.0)
        weight = 0.5 ** (size / _HALF_LIFE_BYTES + seconds / _HALF_LIFE_SECONDS)
        self._recent_bytes = self._recent_bytes * weight + size
        self._recent_seconds = self._recent_seconds * weight + seconds
        self.received += size
        self.busy += seconds
