"""Junk or ham: Bayesian evidence, corrected by margin training.

Each feature is scaled by the size of its Bayesian log-ratio, and each group of features is brought
to a set length. An example that is not yet on its own side of the margin is counted, and a
passive-aggressive step moves it there. `benchmarks/mechanisms.py` shows what each constant earns.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from popfilter.engine.examples import Example, Kept, Sample
from popfilter.engine.features.extraction import Batch, Features, Group, slots
from popfilter.engine.features.tokens import Hashes, Indices
from popfilter.engine.results import Floats, Scoring

BITS = 19  # 21 ranks no better, and 18 ranks 4% worse
SMOOTHING = 0.1
LEAST_SCALE = 0.5  # lets a feature be learned before its counts say anything
BAYES = 1.0  # the say of the counts beside the margin
# Header and text must each reach the margin alone, so that one cannot outvote the other on a
# mailing list that carries both spam and ham.
SEPARATENESS = 0.5
KEPT = 1500  # examples of each kind
REPLAYS = 2  # of the other kind after a hard example, beside one of its own
# Junk lies about in inboxes. A weak ham example that looks this much like junk is passed over.
DOUBT = 0.1
DOUBT_AFTER = 60, 8  # examples of ham and of junk
PROBES = 32  # of each kind, to find the middle between the two
SETTLING = 0.9  # what each hard label leaves of a folder's pull


class Role(NamedTuple):
    length: float  # in the margin
    say: float  # in the Bayesian evidence, where the header's many correlated features mislead
    in_text: bool = False


ROLES = {
    Group.HEADER_PAIRS: Role(1.2, 0.25),
    Group.FIELD_ORDER: Role(0.6, 0.25),
    Group.HEADER_WORDS: Role(0.45, 0.25),
    Group.EVIDENCE: Role(0.6, 0.45),
    Group.MARKUP: Role(0.3, 0.25, in_text=True),
    Group.WORDS: Role(1.1, 1.25, in_text=True),
    Group.TEXT_GRAMS: Role(1.2, 0.75, in_text=True),
    Group.TITLE_GRAMS: Role(0.3, 0.45),
    Group.SUBJECT: Role(0.1, 0.1, in_text=True),
    Group.PEOPLE_GRAMS: Role(0.1, 0.1),
    Group.THREAD: Role(0.1, 0.1),
}
_LENGTHS, _SAYS, _IN_TEXT = np.array([ROLES[group] for group in Group]).T
_LENGTHS /= math.hypot(*_LENGTHS)
_VIEWS = np.array([1 - _IN_TEXT, _IN_TEXT])  # which groups the header has, and which the text
_REACHES = _VIEWS * _LENGTHS**2
_MOST_COUNTED = np.iinfo(np.uint16).max


class _Reading(Struct, frozen=True):
    """A batch against the table as it is now."""

    # These have a value for each feature.
    rows: Indices
    ratios: Floats
    scales: Floats
    learned: Floats
    # These have a row for each message and a column for each group.
    sizes: Indices
    lengths: Floats  # what brings a group's scales to its length
    says: Floats  # what turns a group's ratios into Bayesian evidence
    margins: Floats
    bayes: Floats

    def evidence(self) -> Floats:
        evidence: Floats = (self.margins + self.bayes).sum(axis=1)
        return evidence

    def weights(self) -> Floats:
        """Each feature's part in its message's evidence."""
        lengths, says = (x.ravel().repeat(self.sizes.ravel()) for x in (self.lengths, self.says))
        weights: Floats = self.learned * lengths + self.ratios * says
        return weights


class Margin(Struct, dict=True):
    # A row is a count in ham, a count in junk and a weight, in eight bytes that one read gets.
    table: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(1 << BITS, np.uint64))
    counted: list[int] = field(default_factory=lambda: [0, 0])  # ham and junk, here and below
    samples: tuple[Sample, Sample] = field(default_factory=lambda: (Sample(), Sample()))
    pull: float = 0.0  # 1 after an example from a folder, fading as labels follow

    def score(self, batch: Batch) -> Scoring:
        """In margins: training puts ham below −1 and junk above 1."""
        it = self._read(batch.keys, batch.edges)
        return Scoring(it.evidence() - self._middle, batch.keys, it.weights)

    @cached_property
    def _middle(self) -> float:
        """A folder is a long run of one kind, which pulls every score its way."""
        probes = [[it.features for it in sample.kept[:PROBES]] for sample in self.samples]
        if self.pull < 0.05 or not all(probes):
            return 0.0
        batches = map(Batch.of, probes)
        ham, junk = (np.sort(self._read(it.keys, it.edges).evidence()) for it in batches)
        return self.pull * float(ham[len(ham) // 2] + junk[len(junk) // 2]) / 2

    def learn(self, example: Example, *, junk: bool, in_folder: bool) -> None:
        kept, own, other = Kept(example.features, example.weight), *self._samples(junk)
        # A first folder waits in the sample, since one kind alone says nothing of the boundary.
        hard = (bool(other.kept) or not in_folder) and self._study(kept, junk)
        own.add(kept, KEPT, evenly=in_folder)
        if hard:
            # A small folder has few hard examples with which to get through a large one.
            behind = len(other.kept) // (len(own.kept) + 100) * in_folder
            for it in other.draw(REPLAYS + behind):
                self._study(it, not junk)
            for it in own.draw(REPLAYS // 2):
                self._study(it, junk)
        self.pull = 1.0 if in_folder else self.pull * SETTLING**hard
        self.__dict__.clear()

    def take_back(self, features: Features, *, junk: bool) -> None:
        """Its step needs no undoing: the label that follows steps back along the same line."""
        if (kept := self.samples[junk].remove(features)) and kept.counted:
            self._count(slots(features.keys, BITS), junk, -1)

    def stop_learning(self) -> None:
        for sample in self.samples:
            del sample.kept[PROBES:]

    def _samples(self, junk: bool) -> tuple[Sample, Sample]:
        return self.samples[junk], self.samples[not junk]

    def _study(self, example: Kept, junk: bool) -> bool:
        """Says whether it was hard, and so changed anything."""
        it = self._read(example.features.keys, np.array([example.features.edges]))
        side, bayes = (1 if junk else -1), float(it.bayes.sum())
        margins = (_VIEWS * it.margins).sum(axis=1).tolist()
        reaches = (_REACHES * (it.sizes > 0)).sum(axis=1).tolist()
        if example.weight < 1 and not junk and sum(margins) + bayes > DOUBT and self._may_doubt():
            return False
        gap = 1 - side * bayes
        shared = (1 - SEPARATENESS) * max(gap - side * sum(margins), 0)
        header, text = losses = [
            shared + SEPARATENESS * max(gap - side * margin / reach, 0) if reach else 0
            for margin, reach in zip(margins, reaches, strict=True)
        ]
        if not any(losses):
            return False
        steps = it.lengths[0] * (header + (text - header) * _IN_TEXT)
        steps *= side * example.weight / sum(reaches)
        changes = steps.astype(np.float32).repeat(it.sizes[0]) * it.scales
        np.add.at(self.table.view(np.float32), it.rows * 2 + 1, changes)
        if not example.counted:  # counting hard examples alone ranks better than counting all
            example.counted = True
            self._count(it.rows, junk, 1)
        return True

    def _may_doubt(self) -> bool:
        (hams, junks), ham, junk = DOUBT_AFTER, *self.samples
        return len(ham.kept) >= hams and len(junk.kept) >= junks

    def _count(self, rows: Indices, junk: bool, change: int) -> None:
        counts, places = self.table.view(np.uint16), rows * 4 + junk
        changed = counts.take(places).astype(np.int32) + change
        counts[places] = np.minimum(np.maximum(changed, 0), _MOST_COUNTED)
        self.counted[junk] += change

    def _read(self, keys: Hashes, edges: Indices) -> _Reading:
        rows = slots(keys, BITS)
        found = self.table.take(rows)
        imbalance = (self.counted[1] + 1) / (self.counted[0] + 1)
        floor = SMOOTHING * math.sqrt(imbalance)
        counts = found.view(np.uint16).astype(np.float32)

        terms = np.zeros((4, len(rows) + 1), np.float32)  # one more, for an empty last group
        ratios, strengths, squares, learned = terms[:, :-1]
        np.log((counts[1::4] + floor) / (counts[0::4] * imbalance + floor), out=ratios)
        scales = np.abs(ratios, out=strengths) + LEAST_SCALE
        np.square(scales, out=squares)
        np.multiply(scales, found.view(np.float32)[1::2], out=learned)

        starts = edges[:, :-1]
        sizes = edges[:, 1:] - starts
        sums = np.add.reduceat(terms, starts.ravel(), axis=1).astype(np.float64)
        ratio, strength, square, product = sums.reshape(4, *sizes.shape)
        present = sizes > 0
        lengths, says = _LENGTHS * present / np.sqrt(square + 1), _SAYS * present
        says *= BAYES / ((strength + 3) * (says.sum(axis=1, keepdims=True) + 1e-9))
        return _Reading(
            rows, ratios, scales, learned, sizes, lengths, says, product * lengths, ratio * says
        )
