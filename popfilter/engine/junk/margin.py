"""Junk or ham: Bayesian token weights, corrected by margin training.

Each feature is scaled by the size of its Bayesian log-ratio, each group of features is brought to
a set length, and a passive-aggressive update moves every example to its own side of a margin. The
score adds the Bayesian evidence itself to that margin.

Per cents in comments, here and in the trainer, are of 1−ROCA over two corpora in several orders.
"""

import math
from operator import sub
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from popfilter.engine.features.extraction import Features, Group, slots
from popfilter.engine.features.tokens import Indices
from popfilter.engine.state import State

Floats = NDArray[np.float32]

BITS = 19  # 21 ranks no better, and 18 ranks 4% worse
SMOOTHING = 0.18
LEAST_SCALE = 0.25  # lets a feature be learned before its counts say anything
BAYES_DAMPING = 0.45
BAYES_SHARE = 1.9  # 25% better than the margin alone
BAYES_IN_TRAINING = 0.4
SOFTNESS = 0.4
# Header and text must each come near the margin alone (12% better), so that one cannot outvote
# the other on a mailing list that carries both spam and ham.
SEPARATENESS = 0.5


class Role(NamedTuple):
    length: float  # in the margin
    say: float  # in the Bayesian evidence, where the header's many correlated features mislead
    in_text: bool


_ROLES = {
    Group.HEADER_PAIRS: Role(1.55, 0.13, False),
    Group.FIELD_ORDER: Role(0.75, 0.13, False),
    Group.HEADER_WORDS: Role(0.45, 0.13, False),
    Group.EVIDENCE: Role(0.45, 0.3, False),
    Group.MARKUP: Role(0.3, 0.3, True),
    Group.WORDS: Role(0.85, 1.25, True),
    Group.TEXT_GRAMS: Role(1.0, 0.75, True),
    Group.TITLE_GRAMS: Role(0.3, 0.45, False),
}
_LENGTH = math.hypot(*(role.length for role in _ROLES.values()))
_GROUPS = [(length / _LENGTH, say, int(in_text)) for length, say, in_text in _ROLES.values()]
_MOST_COUNTED = np.iinfo(np.uint16).max - 1


class Reading(Struct, frozen=True):
    """One message against the table as it is now."""

    rows: Indices
    sizes: list[int]  # of the groups
    scales: Floats
    ratios: Floats
    lengths: list[float]  # what brings each group's scales to its length
    says: list[float]  # what turns each group's ratios into Bayesian evidence
    margins: list[float]  # of the header and of the text
    reach: list[float]  # the squared length of each
    bayes: float
    novelty: float  # the share of features that were never counted

    @property
    def evidence(self) -> float:
        return sum(self.margins) + BAYES_SHARE * self.bayes

    def is_hard(self, junk: bool) -> bool:
        return (sum(self.margins) + BAYES_IN_TRAINING * self.bayes) * (1 if junk else -1) < 1


class Margin:
    def __init__(self) -> None:
        # A row is a count in ham, a count in junk and a weight, in eight bytes that one read gets.
        self._table = np.zeros(1 << BITS, np.uint64)
        self._counted = [0, 0]

    def read(self, features: Features) -> Reading:
        edges = features.edges[: len(_GROUPS) + 1]
        rows = slots(features.keys[: edges[-1]], BITS)
        found = self._table.take(rows)
        hams, junks = self._counted[0] + 1, self._counted[1] + 1
        floor = SMOOTHING * math.sqrt(junks / hams)
        counts = found.view(np.uint16).astype(np.float32)
        in_ham, in_junk = counts[0::4], counts[1::4]

        # The last column lets an empty last group be summed.
        terms = np.zeros((5, len(rows) + 1), np.float32)
        ratios, strengths = terms[0, :-1], terms[1, :-1]
        np.log((in_junk + floor) / (in_ham * (junks / hams) + floor), out=ratios)
        scales = np.add(np.abs(ratios, out=strengths), LEAST_SCALE, dtype=np.float32)
        np.square(scales, out=terms[2, :-1])
        np.multiply(scales, found.view(np.float32)[1::2], out=terms[3, :-1])
        np.sign(in_ham + in_junk, out=terms[4, :-1])
        sums = np.add.reduceat(terms, edges[:-1], axis=1).T.tolist()

        sizes = [*map(sub, edges[1:], edges)]
        lengths, says = [0.0] * len(sizes), [0.0] * len(sizes)
        margins, reach = [0.0, 0.0], [0.0, 0.0]
        bayes = novelty = 0.0
        voices = 1e-9
        for group, (length, say, in_text) in enumerate(_GROUPS):
            if size := sizes[group]:
                ratio, strength, square, product, seen = sums[group]
                lengths[group] = factor = length / (square + 1) ** 0.5
                margins[in_text] += product * factor
                says[group] = factor = say / (strength + BAYES_DAMPING * size + 3)
                bayes += ratio * factor
                voices += say
                reach[in_text] += length * length
                novelty += length * length * (1 - seen / size)
        says = [say / voices for say in says]
        return Reading(
            rows, sizes, scales, ratios, lengths, says, margins, reach, bayes / voices, novelty
        )

    def weights(self, reading: Reading) -> NDArray[np.float64]:
        """Each feature's part in the evidence."""
        learned = self._table.view(np.float32)[1::2][reading.rows] * reading.scales
        lengths, says = (np.repeat(x, reading.sizes) for x in (reading.lengths, reading.says))
        weights: NDArray[np.float64] = learned * lengths + reading.ratios * says * BAYES_SHARE
        return weights

    def correct(self, reading: Reading, junk: bool) -> None:
        side = 1 if junk else -1
        gap = 1 - side * BAYES_IN_TRAINING * reading.bayes
        shared = (1 - SEPARATENESS) * max(gap - side * sum(reading.margins), 0)
        losses = [
            shared + SEPARATENESS * max(gap - side * margin / reach, 0) if reach else 0
            for margin, reach in zip(reading.margins, reading.reach, strict=True)
        ]
        if any(losses):
            rate = side / (sum(reading.reach) + SOFTNESS)
            steps = [
                rate * losses[in_text] * length
                for (_, _, in_text), length in zip(_GROUPS, reading.lengths, strict=True)
            ]
            changes = np.array(steps, np.float32).repeat(reading.sizes) * reading.scales
            np.add.at(self._table.view(np.float32), reading.rows * 2 + 1, changes)

    def count(self, reading: Reading, junk: bool) -> None:
        counts, places = self._table.view(np.uint16), reading.rows * 4 + junk
        counts[places] = np.minimum(counts.take(places), _MOST_COUNTED) + 1
        self._counted[junk] += 1

    def state(self) -> State:
        return {"table": self._table, "counted": np.array(self._counted)}

    def restore(self, state: State) -> None:
        self._table, self._counted = state["table"], state["counted"].tolist()
