"""Remembers where recent examples were filed, so that one correction is enough.

A learner moves only so far in one step, and its other examples pull back. A message that is like
an example from the same sender therefore follows that example.
"""

import zlib
from bisect import bisect_left
from typing import NamedTuple

from msgspec import Struct

from popfilter.engine.examples import Example
from popfilter.engine.features.extraction import Features
from popfilter.engine.policy.senders import identity

REMEMBERED = 8192
A_SENDER = 100  # of which all are found again by their very words
COMPARED = 12  # and the latest by likeness
# Likeness is the share of the longer message's words that the other has too.
LIKE = 0.4  # for the sender's latest example
VERY_LIKE = 0.7  # for the others
AS_LIKE = 0.15  # within this of the likest, the latest wins: the user may have changed their mind

_SAMPLE = 40  # of a message's lowest word keys, which is a fair sample of its words
_ANYONE = -1


class _Filed(NamedTuple):
    column: int
    chosen: bool
    digest: int
    words: bytes


class NearDuplicates(Struct):
    # Each list has the latest first, with the user's own choices ahead of what came in folders.
    by_sender: dict[int, list[_Filed]] = {}
    size: int = 0

    def add(self, example: Example, column: int) -> None:
        words = example.features.words()
        new = _Filed(column, example.chosen, zlib.crc32(words.data), words[:_SAMPLE].tobytes())
        for sender in (identity(example.features), _ANYONE):
            filed = self.by_sender[sender] = self.by_sender.pop(sender, [])
            filed.insert(0 if new.chosen else bisect_left(filed, True, key=_from_folder), new)
            self.size += len(filed) <= A_SENDER
            del filed[A_SENDER:]
        while self.size > REMEMBERED:
            oldest = next(iter(self.by_sender))
            self.size -= len(self.by_sender.pop(oldest))

    def find(self, features: Features, *, from_anyone: bool) -> int | None:
        """The column of the example to follow."""
        own = self.by_sender.get(identity(features))
        found = _likest(features, own, LIKE if features.sender else VERY_LIKE) if own else None
        if found is None and from_anyone and (latest := self.by_sender.get(_ANYONE)):
            return _likest(features, latest, VERY_LIKE)
        return found


def _from_folder(it: _Filed) -> bool:
    return not it.chosen


def _likest(features: Features, filed: list[_Filed], least: float) -> int | None:
    """`least` is the bar for the first of `filed`."""
    words = features.words()
    digest, mine = zlib.crc32(words.data), set(words[:_SAMPLE].tolist())
    for it in filed:
        if it.digest == digest:
            return it.column
    samples = [memoryview(it.words).cast("I") for it in filed[:COMPARED]]
    likeness = [len(mine.intersection(it)) / max(len(mine), len(it), 1) for it in samples]
    rivalling = max(likeness) - AS_LIKE
    for place, like in enumerate(likeness):
        if like >= max(rivalling, VERY_LIKE if place else least):
            return filed[place].column
    return None
