"""The word counts that stand in for training on the first day."""

import numpy as np
from msgspec.structs import replace

from popfilter.engine import bayes
from popfilter.engine.features.extraction import Features, Scoring
from popfilter.engine.features.vocabulary import word_keys
from popfilter.engine.state import State

GAIN = 10.0
LEAN = 1.0
# Words outside its vocabulary are suspect, which saves a third of the early corrections. So is
# every word of another language, so they count only once the user has confirmed junk.
STRANGE = 8.0
USUAL_HAM = 0.8  # log-odds; high, because the ham that gets labelled is mostly the doubtful ham
HAM_MEASURED = 200


class Starter:
    def __init__(self, words: list[str], in_ham: list[int], in_junk: list[int]) -> None:
        keys, owners = word_keys(words)
        order = keys.argsort(kind="stable")
        # The last key is above any other, and counts nothing.
        self._keys = np.append(keys[order], np.uint32(0xFFFFFFFF))
        self._counts = np.pad(
            np.array([in_ham, in_junk], float)[:, owners[order]], ((0, 0), (0, 1))
        )
        self._totals = self._counts.sum(axis=1).tolist()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Starter":
        """Reads `word ham spam` lines, which follow a comment and a blank line."""
        cells = data.replace(b"\r", b"").partition(b"\n\n")[2].decode().split()
        return cls(cells[::3], list(map(int, cells[1::3])), list(map(int, cells[2::3])))

    def score(self, features: Features, *, suspicious: bool) -> Scoring:
        keys = features.words()
        places = self._keys.searchsorted(keys)
        in_ham, in_junk = self._counts.take(places, axis=1) * (self._keys.take(places) == keys)
        weights = bayes.junk_weights(in_junk, self._totals[1], in_ham, self._totals[0]) * GAIN
        if suspicious:
            weights += (in_ham + in_junk == 0) * (STRANGE / (len(keys) + 10))
        return Scoring(float(weights.sum()) - LEAN, keys, weights)


class StarterFit:
    """Shifts the starter by as much as it suspects the user's own good mail."""

    def __init__(self) -> None:
        self._hams, self._excess = 0, 0.0

    def learn_ham(self, starter: Starter, features: Features) -> None:
        if self._hams < HAM_MEASURED:
            self._hams += 1
            self._excess += starter.score(features, suspicious=True).log_odds - USUAL_HAM

    def score(self, starter: Starter, features: Features, *, suspicious: bool) -> Scoring:
        raw = starter.score(features, suspicious=suspicious)
        return replace(raw, log_odds=raw.log_odds - max(self._excess, 0) / max(self._hams, 1))

    def state(self) -> State:
        return {"numbers": np.array([self._hams, self._excess])}

    def restore(self, state: State) -> None:
        hams, self._excess = state["numbers"].tolist()
        self._hams = int(hams)
