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
LEAST_HAM = 3  # with fewer, nothing is junk by its score
# A few good messages do not show what good mail is like.
FEW_HAM_LEAN = 2.0
FEW_HAM_GONE = 50
# The kind with more examples claims whatever is new. Where labels come as mail arrives, that is
# mostly right. The size of a junk folder says nothing of the true mix.
BALANCE = 0.3
FOLDER_BALANCE = 1.5
# Both go by the examples of the scarcer kind, since one kind alone teaches nothing of the boundary.
STARTER_GONE = 150
IMPORT_HALF = 50


class JunkScorer(Struct):
    margin: Margin | None  # None leaves it to Graham's method
    fit: StarterFit = field(default_factory=StarterFit)
    seen: list[int] = field(default_factory=lambda: [0, 0])  # ham and junk
    junk_in_folders: int = 0

    @property
    def untrained(self) -> bool:
        return self.seen[False] < LEAST_HAM or not self.seen[True]

    def learn(self, example: Example, junk: bool, starter: Starter | None) -> None:
        in_folder = example.source is LabelSource.FOLDER
        self.seen[junk] += 1
        self.junk_in_folders += junk and in_folder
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
            return [_scaled(self.fit.score(starter, batch, suspicious=False), 1, -LEAN)]
        found = [self._own(batch, counts)]
        if counts.imported_both:
            share = fewer / (fewer + IMPORT_HALF)
            return [_scaled(found[0], share), _scaled(counts.bayes(batch), 1 - share)]
        if starter and fewer < STARTER_GONE:
            by_starter = self.fit.score(starter, batch, suspicious=True)
            found.append(_scaled(by_starter, 1 - fewer / STARTER_GONE))
        return found

    def _own(self, batch: Batch, counts: WordCounts) -> Scoring:
        hams, junks = self.seen
        lean = FEW_HAM_LEAN * max(1 - hams / FEW_HAM_GONE, 0) ** 2
        if self.margin is None:
            return _scaled(counts.graham(batch), 1, -lean)
        fewer, imbalance = min(self.seen), math.log((junks + 1) / (hams + 1))
        gain = GAIN * (fewer + 10) / (fewer + 10 + GAIN_HALF)
        if self.untrained:
            # The score can only rank mail for review, so it follows the mix and stays modest.
            return _scaled(self.margin.score(batch), 1, math.tanh(max(imbalance, 0)) * 1.5 - LEAN)
        surplus = max(math.log((self.junk_in_folders + 1) / (hams + 1)), 0)
        lean += LEAN + BALANCE * imbalance + FOLDER_BALANCE * surplus
        return _scaled(self.margin.score(batch), gain, -lean)


def _scaled(it: Scoring, gain: float, shift: float = 0) -> Scoring:
    return Scoring(it.log_odds * gain + shift, it.keys, it.weights * np.float32(gain))
