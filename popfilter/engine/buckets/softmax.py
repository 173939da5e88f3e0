"""Chooses among the buckets of one kind: an online softmax over weighted features.

Figures in comments are the share of two Enron mailboxes that is filed rightly on corrections alone.
"""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from popfilter.engine.features.extraction import Features, Group, slots
from popfilter.engine.features.tokens import Hashes, Indices
from popfilter.engine.state import State, lottery, packed, unpacked

Floats = NDArray[np.float32]

BITS = 17
TALLY_BITS = 19
RATE = 11.0
FORGIVENESS = 0.25  # a label that nothing explains may be a slip, and gets a shorter step
SURE = 0.95
FOCUS_LEAD, FOCUS_ALL = 1.5, 3.0
# When only mistakes get labels, the weights stay small, and fair chances need them magnified.
SHARPNESS, CORRECTIONS_SHARPNESS = 0.7, 1.3
REPLAYS = 5
RECENT = 10
# Folders that are trained one after another would each overwrite the last (53% right against 82%),
# so a run of one label is set against kept examples of its rival.
RUN = 4
RIVAL_REPLAYS = 4
KEPT_A_BUCKET = 200
KEPT = 1500

_LENGTHS = {
    Group.HEADER_WORDS: 0.7,
    Group.EVIDENCE: 0.3,
    Group.MARKUP: 0.2,
    Group.WORDS: 1.1,
    Group.TEXT_GRAMS: 0.7,
    Group.TITLE_GRAMS: 0.6,
    Group.SUBJECT: 0.6,
    Group.PEOPLE_GRAMS: 0.7,
    Group.THREAD: 0.3,
}
_FIRST = min(_LENGTHS)
_SQUARED_LENGTHS = np.square(list(_LENGTHS.values()))
_UNIT = 2048  # weights are 16-bit fractions, so that a hundred buckets take 26 MB
_HEAVIEST = np.iinfo(np.int16).max
_NEGLIGIBLE = 0.02


class Softmax:
    def __init__(self) -> None:
        self.buckets: list[int] = []
        self._seen: list[int] = []
        self._kept: list[list[Features]] = []
        self._recent = deque[tuple[Features, int]](maxlen=RECENT)
        self._counted = self._missed = self._run = self._draws = 0
        # A lone bucket needs no tables.
        self._weights = np.zeros((0, 0), np.int16)
        self._in_all = self._in_leader = self._in_bucket = np.zeros(0, np.float32)

    def logits(self, example: Features) -> Floats:
        """One for each of `buckets`."""
        if len(self.buckets) < 2:
            return np.zeros(len(self.buckets), np.float32)
        return self._logits(*self._read(example)) * self._sharpness()

    def contrast(
        self, example: Features, one: int, other: int
    ) -> tuple[Hashes, NDArray[np.float64]]:
        """Each feature's part in the lead of one bucket over another."""
        rows, values = self._read(example)
        first, second = (self._weights[rows, self.buckets.index(b)] / _UNIT for b in (one, other))
        return _used(example), (first - second) * values * self._sharpness()

    def _sharpness(self) -> float:
        return SHARPNESS + CORRECTIONS_SHARPNESS * (self._missed / (self._counted + 10)) ** 2

    def _read(self, example: Features) -> tuple[Indices, Floats]:
        rows = slots(_used(example), BITS)
        in_all = self._in_all.take(rows)
        rarity = np.log((self._counted + 2) / (in_all + 1)) + 0.05
        # How far a feature keeps to one bucket is worth 1.5 points beside its rarity.
        focus = (self._in_leader.take(rows) + FOCUS_LEAD) / (in_all + FOCUS_ALL)
        values = rarity * focus * np.sqrt(focus)
        edges = np.subtract(example.edges[_FIRST:], example.edges[_FIRST])
        sizes = edges[1:] - edges[:-1]
        squares = np.add.reduceat(np.append(values * values, np.float32(0)), edges[:-1])
        lengths = np.sqrt(_SQUARED_LENGTHS / _SQUARED_LENGTHS.sum() / (squares + 2))
        return rows, values * lengths.astype(np.float32).repeat(sizes)

    def _logits(self, rows: Indices, values: Floats) -> Floats:
        # Not a matrix product, whose sums would depend on the machine's BLAS and its threads.
        weights = self._weights.take(rows, axis=0).astype(np.float32)
        logits: Floats = np.einsum("i,ij->j", values, weights) / _UNIT
        return logits

    def learn(self, example: Features, bucket: int) -> None:
        if bucket not in self.buckets:
            self._add(bucket)
        column = self.buckets.index(bucket)
        self._run = self._run + 1 if self._recent and self._recent[-1][1] == column else 0
        self._recent.append((example, column))
        self._keep(example, column)
        if len(self.buckets) == 1:
            return
        self._count(example, column)
        chances = self._correct(example, column)
        self._missed += int(chances.argmax() != column)
        if chances[column] > SURE:
            return
        if self._run < RUN:
            for _ in range(min(REPLAYS, len(self._recent) - 1)):
                self._correct(*self._recent[self._draw(len(self._recent))])
            return
        chances[column] = -1
        rival = int(chances.argmax())
        for _ in range(RIVAL_REPLAYS):
            self._correct(self._kept[rival][self._draw(len(self._kept[rival]))], rival)

    def _draw(self, size: int) -> int:
        self._draws += 1
        return lottery(self._draws, size)

    def _add(self, bucket: int) -> None:
        self.buckets.append(bucket)
        self._seen.append(0)
        self._kept.append([])
        if len(self.buckets) > 2:
            self._weights = np.pad(self._weights, ((0, 0), (0, 1)))
        elif len(self.buckets) == 2:
            self._weights = np.zeros((1 << BITS, 2), np.int16)
            self._in_all, self._in_leader = np.zeros((2, 1 << BITS), np.float32)
            self._in_bucket = np.zeros(1 << TALLY_BITS, np.float32)
            for example in self._kept[0]:
                self._count(example, 0)

    def _keep(self, example: Features, column: int) -> None:
        """An even sample of each bucket, in which the largest gives way."""
        self._seen[column] += 1
        kept = self._kept[column]
        if len(kept) < KEPT_A_BUCKET:
            kept.append(example)
        elif (place := lottery(self._seen[column], self._seen[column])) < len(kept):
            kept[place] = example
        if sum(map(len, self._kept)) > KEPT and len(largest := max(self._kept, key=len)) > 1:
            del largest[self._draw(len(largest))]

    def _count(self, example: Features, column: int) -> None:
        rows = slots(_used(example), BITS)
        cells = slots(_used(example) + np.uint32(column * 0x632BE5AB & 0xFFFFFFFF), TALLY_BITS)
        self._in_all[rows] = in_all = self._in_all.take(rows) + 1
        self._in_bucket[cells] = in_bucket = self._in_bucket.take(cells) + 1
        self._in_leader[rows] = np.maximum(
            self._in_leader.take(rows), np.minimum(in_bucket, in_all)
        )
        self._counted += 1

    def _correct(self, example: Features, column: int) -> Floats:
        """One gradient step. Gives the chances from before it."""
        rows, values = self._read(example)
        chances = softmax(self._logits(rows, values))
        rate = RATE * _UNIT * (chances[column] + 0.01) ** FORGIVENESS
        errors = chances.copy()
        errors[column] -= 1
        weights, starts = self._weights.reshape(-1), rows * len(self.buckets)
        for wrong in (np.abs(errors) > _NEGLIGIBLE).nonzero()[0]:
            places = starts + wrong
            moved = weights.take(places) - values * (errors[wrong] * rate)
            weights[places] = np.rint(moved).clip(-_HEAVIEST, _HEAVIEST)
        return chances

    def state(self) -> State:
        return {
            "buckets": np.array([self.buckets, self._seen, [*map(len, self._kept)]], np.int64),
            "numbers": np.array([self._counted, self._missed, self._run, self._draws]),
            "recent-columns": np.array([column for _, column in self._recent], np.int64),
            **packed("recent", (example for example, _ in self._recent)),
            **packed("kept", (example for kept in self._kept for example in kept)),
            "weights": self._weights,
            "counts": np.array([self._in_all, self._in_leader]),
            "in-bucket": self._in_bucket,
        }

    def restore(self, state: State) -> None:
        self.buckets, self._seen, sizes = state["buckets"].tolist()
        self._counted, self._missed, self._run, self._draws = state["numbers"].tolist()
        columns = state["recent-columns"].tolist()
        self._recent.extend(zip(unpacked("recent", state), columns, strict=True))
        kept = iter(unpacked("kept", state))
        self._kept = [[next(kept) for _ in range(size)] for size in sizes]
        self._weights = state["weights"]
        self._in_all, self._in_leader = state["counts"]
        self._in_bucket = state["in-bucket"]


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max())
    chances: Floats = powers / powers.sum()
    return chances


def _used(example: Features) -> Hashes:
    return example.keys[example.edges[_FIRST] :]
