"""The word counts that stand in for training on the first day."""

from functools import cached_property

import numpy as np
from msgspec import Struct

from popfilter.engine import bayes
from popfilter.engine.features.extraction import Batch, Features
from popfilter.engine.features.tokens import Hashes
from popfilter.engine.features.vocabulary import word_keys
from popfilter.engine.results import Floats, Scoring

GAIN = 10.0
LEAN = 1.0
# Words outside its vocabulary are suspect, which saves many early corrections. So is
# every word of another language, so they count only once the user has confirmed junk.
STRANGE = 6.0
HAM_MEASURED = 200


class Starter:
    def __init__(self, data: bytes) -> None:
        """`data` is `word ham spam` lines, which follow a comment and a blank line."""
        self._data = data

    @cached_property
    def _table(self) -> tuple[Hashes, Floats]:
        """Sorted keys and their log-ratios. A model that is well trained never asks for it."""
        cells = self._data.replace(b"\r", b"").partition(b"\n\n")[2].decode().split()
        keys, owners = word_keys(cells[::3])
        order = keys.argsort(kind="stable")
        counts = [list(map(int, cells[column::3])) for column in (1, 2)]
        ham, junk = np.array(counts, float)[:, owners[order]]
        ratios = bayes.log_ratios(junk, junk.sum(), ham, ham.sum())
        # The last key is above any other, and says nothing.
        return np.append(keys[order], np.uint32(0xFFFFFFFF)), np.append(ratios, 0)

    def score(self, batch: Batch, *, suspicious: bool) -> Scoring:
        keys, owners = bayes.words_of(batch)
        vocabulary, ratios = self._table
        places = vocabulary.searchsorted(keys)
        known = vocabulary.take(places) == keys
        weights = bayes.junk_weights(ratios.take(places) * known, owners) * GAIN
        if suspicious:
            weights += ~known * STRANGE / (np.bincount(owners).take(owners) + 10)
        return Scoring(np.bincount(owners, weights, len(batch)) - LEAN, keys, lambda: weights)


class StarterFit(Struct):
    """Shifts the starter by as much as it suspects the user's own good mail."""

    hams: int = 0
    excess: float = 0.0

    def count_ham(self, starter: Starter, features: Features, change: int) -> None:
        if self.hams < HAM_MEASURED:
            (log_odds,) = starter.score(Batch.of([features]), suspicious=True).log_odds.tolist()
            self.hams += change
            self.excess += change * log_odds

    def score(self, starter: Starter, batch: Batch, *, suspicious: bool) -> Scoring:
        raw = starter.score(batch, suspicious=suspicious)
        return raw._replace(log_odds=raw.log_odds - max(self.excess, 0) / max(self.hams, 1))
