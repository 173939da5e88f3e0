"""Remembers where recent examples were filed, so that one correction is enough.

A learner moves only so far in one step, and its other examples pull back. A message that has the
words of an example from the same sender, or is like one, therefore follows that example.
"""

import zlib

import numpy as np

from popfilter.engine.features.extraction import Features
from popfilter.engine.features.tokens import Hashes, Indices
from popfilter.engine.state import State

REMEMBERED = 4096
COMPARED = 12  # of the latest
# Likeness is the share of the longer message's words that the other has too. The low bar is for
# the sender's latest example alone: for all of them, it files half a point less rightly.
LIKE = 0.4
VERY_LIKE = 0.7
AS_LIKE = 0.15  # within this of the likest, the latest wins: the user may have changed their mind

_SAMPLE = 40  # of a message's lowest word keys, which is a fair sample of its words


class NearDuplicates:
    def __init__(self) -> None:
        self._senders, self._digests, self._buckets = np.zeros((3, REMEMBERED), np.uint32)
        self._samples = np.zeros((REMEMBERED, _SAMPLE), np.uint32)  # no key of a word is 0
        self._added = 0

    def add(self, features: Features, bucket: int) -> None:
        words, place = features.words(), self._added % REMEMBERED
        self._senders[place], self._digests[place] = features.sender, zlib.crc32(words.data)
        self._buckets[place] = bucket
        self._samples[place, : len(words)] = words[:_SAMPLE]
        self._samples[place, len(words) :] = 0
        self._added += 1

    def find(self, features: Features, *, strangers: bool, moot: int | None) -> int | None:
        """The bucket of the example to follow. `strangers` lets the latest of any sender count.

        To save time, nothing is compared if the answer could only be `moot`.
        """
        own = (self._senders[: self._added] == features.sender).nonzero()[0]
        if not strangers and {moot}.issuperset(self._buckets.take(own).tolist()):
            return None
        words, found = features.words(), None
        if len(own):
            oldest = own.searchsorted(self._added % REMEMBERED)
            latest = np.concatenate((own[oldest:], own[:oldest]))[::-1]
            digests, digest = self._digests.take(latest).tolist(), zlib.crc32(words.data)
            if digest in digests:
                return int(self._buckets[latest[digests.index(digest)]])
            least = LIKE if features.sender else VERY_LIKE
            found = self._likest(words, latest[:COMPARED], least)
        if found is None and strangers and self._added:
            latest = np.arange(self._added - 1, max(self._added - COMPARED, 0) - 1, -1)
            found = self._likest(words, latest % REMEMBERED, VERY_LIKE)
        return found

    def _likest(self, words: Hashes, latest: Indices, least: float) -> int | None:
        """`least` is the bar for the first of `latest`."""
        mine = set(words[:_SAMPLE].tolist())
        likeness = [
            len(mine.intersection(sample)) / max(len(mine), _size(sample), 1)
            for sample in self._samples.take(latest, axis=0).tolist()
        ]
        rivalling = max(likeness) - AS_LIKE
        for place, like in enumerate(likeness):
            if like >= max(rivalling, VERY_LIKE if place else least):
                return int(self._buckets[latest[place]])
        return None

    def state(self) -> State:
        return {
            "facts": np.array([self._senders, self._digests, self._buckets]),
            "samples": self._samples,
            "added": np.array(self._added),
        }

    def restore(self, state: State) -> None:
        self._senders, self._digests, self._buckets = state["facts"]
        self._samples, self._added = state["samples"], int(state["added"])


def _size(sample: list[int]) -> int:
    return _SAMPLE if sample[-1] else sample.index(0)
