"""Chooses among the buckets of one kind: an online softmax over weighted features."""

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from popfilter.engine.examples import Example, Kept, Quasirandom, Sample
from popfilter.engine.features.extraction import Features, Group, slots
from popfilter.engine.features.tokens import Hashes, Indices
from popfilter.engine.results import Floats

BITS = 17
COUNT_BITS = 19
RATE = 11.0
FORGIVENESS = 0.25  # a label that nothing explains may be a slip, and gets a shorter step
SURE = 0.8
FOCUS = 1.5  # how much it counts that a feature keeps to one bucket
# Each step is set against kept examples of its rivals. Otherwise a folder would overwrite the one
# before it, and three examples would give a new bucket all the mail.
REPLAYS = 4
KEPT_A_BUCKET = 100
KEPT = 1500

LENGTHS = {
    Group.HEADER_WORDS: 0.8,
    Group.EVIDENCE: 0.2,
    Group.MARKUP: 0.2,
    Group.WORDS: 1.1,
    Group.TEXT_GRAMS: 0.7,
    Group.TITLE_GRAMS: 0.6,
    Group.SUBJECT: 0.8,
    Group.PEOPLE_GRAMS: 0.5,
    Group.THREAD: 0.4,
}
_FIRST = min(LENGTHS)
_SQUARES = np.square([LENGTHS[group] for group in Group if group >= _FIRST])
_SQUARES /= _SQUARES.sum()
_UNIT = 2048  # weights are 16-bit fractions, so that a hundred buckets take 26 MB
_HEAVIEST = np.iinfo(np.int16).max
_NEGLIGIBLE = 0.08
_ROWS_AT_ONCE = 4096


def _empty() -> NDArray[np.float32]:
    return np.zeros(0, np.float32)


class Softmax(Struct):
    buckets: list[int] = []
    samples: list[Sample] = []
    chance: Quasirandom = field(default_factory=Quasirandom)
    # A lone bucket needs no tables.
    weights: NDArray[np.int16] = field(default_factory=lambda: np.zeros((0, 0), np.int16))
    # How many examples have a feature: in all, in the bucket that has most, and in each bucket.
    counted: int = 0
    in_all: NDArray[np.float32] = field(default_factory=_empty)
    in_leader: NDArray[np.float32] = field(default_factory=_empty)
    in_bucket: NDArray[np.float32] = field(default_factory=_empty)

    def logits(self, features: Features) -> Floats:
        """One for each of `buckets`."""
        if len(self.buckets) < 2:
            return np.zeros(len(self.buckets), np.float32)
        return self._logits(*self._read(features))

    def contrast(self, features: Features, one: int, other: int) -> tuple[Hashes, Floats]:
        """Each feature's part in the lead of one bucket over another."""
        rows, values = self._read(features)
        first, second = (self.weights[rows, self.buckets.index(b)] / _UNIT for b in (one, other))
        return _used(features), (first - second) * values

    def learn(self, example: Example, bucket: int) -> None:
        if bucket not in self.buckets:
            self._add(bucket)
        column, kept = self.buckets.index(bucket), Kept(example.features, example.weight)
        self.samples[column].add(kept, self._room())
        if len(self.buckets) == 1:
            return
        self._count(kept, column, 1)
        chances = self._step(kept, column)
        if chances[column] > SURE:
            return
        chances[column] = 0
        bounds = chances.cumsum()
        rivals = bounds.searchsorted([self.chance.fraction() * bounds[-1] for _ in range(REPLAYS)])
        for replayed in [*rivals.tolist(), column]:
            for it in self.samples[replayed].draw(1):
                self._step(it, replayed)

    def take_back(self, features: Features, bucket: int) -> None:
        column = self.buckets.index(bucket)
        if (kept := self.samples[column].remove(features)) and kept.counted:
            self._count(kept, column, -1)

    def stop_learning(self) -> None:
        self.samples, self.in_bucket = [], _empty()

    def _room(self) -> int:
        return min(KEPT_A_BUCKET, KEPT // len(self.buckets) + 1)

    def _add(self, bucket: int) -> None:
        self.buckets.append(bucket)
        self.samples.append(Sample())
        for sample in self.samples:
            del sample.kept[self._room() :]
        if len(self.buckets) > 2:
            self.weights = _widened(self.weights)
        elif len(self.buckets) == 2:
            self.weights = np.zeros((1 << BITS, 2), np.int16)
            self.in_all, self.in_leader = np.zeros((2, 1 << BITS), np.float32)
            self.in_bucket = np.zeros(1 << COUNT_BITS, np.float32)
            for example in self.samples[0].kept:
                self._count(example, 0, 1)

    def _count(self, example: Kept, column: int, change: int) -> None:
        keys = _used(example.features)
        rows = slots(keys, BITS)
        cells = slots(keys + np.uint32(column * 0x632BE5AB & 0xFFFFFFFF), COUNT_BITS)
        self.in_all[rows] = in_all = self.in_all.take(rows) + change
        self.in_bucket[cells] = in_bucket = self.in_bucket.take(cells) + change
        self.in_leader[rows] = np.minimum(np.maximum(self.in_leader.take(rows), in_bucket), in_all)
        self.counted += change
        example.counted = True

    def _read(self, features: Features) -> tuple[Indices, Floats]:
        rows = slots(_used(features), BITS)
        in_all = self.in_all.take(rows)
        rarity = np.log((self.counted + 2) / (in_all + 1))
        values = rarity * ((self.in_leader.take(rows) + 1.5) / (in_all + 3)) ** FOCUS
        edges = np.subtract(features.edges[_FIRST:], features.edges[_FIRST])
        squares = np.add.reduceat(np.append(values * values, np.float32(0)), edges[:-1])
        lengths = np.sqrt(_SQUARES / (squares + 2)).astype(np.float32)
        return rows, values * lengths.repeat(edges[1:] - edges[:-1])

    def _logits(self, rows: Indices, values: Floats) -> Floats:
        # Not a matrix product, whose sums would depend on the machine's BLAS and its threads.
        weights = self.weights.take(rows, axis=0).astype(np.float32)
        logits: Floats = np.einsum("i,ij->j", values, weights) / _UNIT
        return logits

    def _step(self, example: Kept, column: int) -> Floats:
        """One gradient step. Gives the chances from before it."""
        rows, values = self._read(example.features)
        chances = softmax(self._logits(rows, values))
        rate = example.weight * RATE * _UNIT * (chances[column] + 0.01) ** FORGIVENESS
        errors = chances.copy()
        errors[column] -= 1
        weights, starts = self.weights.reshape(-1), rows * len(self.buckets)
        for wrong in (np.abs(errors) > _NEGLIGIBLE).nonzero()[0]:
            places = starts + wrong
            moved = np.rint(weights.take(places) - values * (errors[wrong] * rate))
            weights[places] = np.minimum(np.maximum(moved, -_HEAVIEST), _HEAVIEST)
        return chances


def _widened(table: NDArray[np.int16]) -> NDArray[np.int16]:
    """Adds a column of zeros in place, since a copy would double the largest part of the model."""
    table = np.require(table, requirements=["OWNDATA"])
    height, width = table.shape
    table.resize((height, width + 1), refcheck=False)  # nothing keeps a view of it
    before = table.reshape(-1)[: height * width].reshape(height, width)
    for start in reversed(range(0, height, _ROWS_AT_ONCE)):
        rows = slice(start, start + _ROWS_AT_ONCE)
        table[rows] = np.pad(before[rows], ((0, 0), (0, 1)))
    return table


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max())
    chances: Floats = powers / powers.sum()
    return chances


def _used(features: Features) -> Hashes:
    return features.keys[features.edges[_FIRST] :]
