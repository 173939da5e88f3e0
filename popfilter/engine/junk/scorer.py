"""The log-odds of junk: what the examples say, with the starter or an import while they are few."""

import math

import numpy as np
from msgspec import Struct, field

from popfilter.engine.examples import Example
from popfilter.engine.features.extraction import Batch, Features
from popfilter.engine.junk.margin import Margin
from popfilter.engine.junk.starter import Starter, StarterFit
from popfilter.engine.results import Scoring
from popfilter.engine.word_counts import WordCounts
from popfilter.models import LabelSource

GAIN = 6.6  # log-odds a margin
GAIN_HALF = 7  # examples of the scarcer kind; so few leave the gain at about half
LEAN = 1.35  # towards ham, since a strike costs more than a miss
# The kind with more examples claims whatever is new. Where labels come as mail arrives, that is
# mostly right. The size of a junk folder, or of a run of corrections, says nothing of the true mix.
FOLDER_SURPLUS = 1.3
JUNK_RUN = 2.0
# A few good messages do not show what good mail is like, so junk must be plainer at first.
LEAST_HAM = 3
ENOUGH_HAM = 120
PROOF = 3.0  # log-odds; asking more would leave a mailbox that is mostly junk unsure for long
SURPLUS_PROOF = 0.7  # and plainer by the log of how far it outnumbers them
# Both go by the examples of the scarcer kind, since one kind alone teaches nothing of the boundary.
STARTER_GONE = 150
IMPORT_HALF = 50


class JunkScorer(Struct):
    margin: Margin | None  # None leaves it to Graham's method
    fit: StarterFit = field(default_factory=StarterFit)
    seen: list[int] = field(default_factory=lambda: [0, 0])  # ham and junk
    junk_in_folders: int = 0
    junk_in_a_row: int = 0  # corrections, with no other example between

    @property
    def proof(self) -> float:
        """The log-odds that junk must reach, whatever the cut-offs."""
        hams, junks = self.seen
        if hams < LEAST_HAM or not junks:
            return math.inf
        few = PROOF * max(1 - hams / ENOUGH_HAM, 0)
        outnumbered = SURPLUS_PROOF * max(math.log(junks / hams), 0)
        return min(few + outnumbered, PROOF) or -math.inf

    def learn(self, example: Example, junk: bool, starter: Starter | None) -> None:
        in_folder = example.source is LabelSource.FOLDER
        self.seen[junk] += 1
        self.junk_in_folders += junk and in_folder
        corrected = junk and example.source is LabelSource.CORRECTION
        self.junk_in_a_row = self.junk_in_a_row + 1 if corrected else 0
        if self.margin:
            self.margin.learn(example, junk=junk, in_folder=in_folder)
        if starter and not junk:
            self.fit.count_ham(starter, example.features, 1)

    def take_back(self, features: Features, junk: bool, starter: Starter | None) -> None:
        self.seen[junk] -= 1
        if self.margin:
            self.margin.take_back(features, junk=junk)
        if starter and not junk:
            self.fit.count_ham(starter, features, -1)

    def scorings(self, batch: Batch, counts: WordCounts, starter: Starter | None) -> list[Scoring]:
        """They add up to the log-odds."""
        fewer = min(self.seen)
        if starter and not self.seen[True]:
            # The more good mail comes without any junk, the less the starter's doubts are worth.
            lean = LEAN * (1 + self.seen[False] / (self.seen[False] + 20))
            return [_scaled(self.fit.score(starter, batch, suspicious=False), 1, -lean)]
        found = [self._own(batch, counts)]
        if counts.imported_both:
            share = fewer / (fewer + IMPORT_HALF)
            return [_scaled(found[0], share), _scaled(counts.bayes(batch), 1 - share)]
        if starter and fewer < STARTER_GONE:
            by_starter = self.fit.score(starter, batch, suspicious=True)
            found.append(_scaled(by_starter, 1 - fewer / STARTER_GONE))
        return found

    def _own(self, batch: Batch, counts: WordCounts) -> Scoring:
        if self.margin is None:
            return counts.graham(batch)
        hams, fewer = self.seen[False], min(self.seen)
        gain = GAIN * (fewer + 10) / (fewer + 10 + GAIN_HALF)
        surplus = FOLDER_SURPLUS * math.log1p(self.junk_in_folders / (hams + 10))
        run = JUNK_RUN * math.log1p(self.junk_in_a_row / (hams + 10))
        lean = LEAN + max(surplus, run) * (hams >= LEAST_HAM)
        return _scaled(self.margin.score(batch), gain, -lean)


def _scaled(it: Scoring, gain: float, shift: float = 0) -> Scoring:
    return Scoring(it.log_odds * gain + shift, it.keys, lambda: it.weights() * np.float32(gain))
