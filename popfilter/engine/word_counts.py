"""The buckets that a model has met, and their word counts, trained and imported."""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from popfilter.engine import bayes
from popfilter.engine.features.extraction import Features, Scoring
from popfilter.engine.features.tokens import Hashes
from popfilter.engine.features.vocabulary import popfile_counts, word_keys
from popfilter.engine.junk import graham
from popfilter.engine.results import WordReport
from popfilter.engine.sparse_counts import SparseCounts
from popfilter.engine.state import State, part, within
from popfilter.models import Bucket

Floats = NDArray[np.float64]

IMPORT_GAIN = 20.0
IMPORT_LEAN = 1.5
_WORDS_A_MESSAGE = 200  # POPFile counts no messages
_DISTINCT_WORDS_A_MESSAGE = 100
_ENOUGH = 20


class WordCounts:
    """A bucket's column is its place in the order of meeting, so no score depends on an ID."""

    def __init__(self, *, for_graham: bool, has_import: bool) -> None:
        self._for_graham = for_graham  # otherwise the header's words are not worth their room
        self._trained = SparseCounts(searched_often=for_graham or has_import)
        # Kept apart: POPFile read other words than we do, and whichever bucket was trained next
        # would own all the rest.
        self._import = SparseCounts()
        self.ids: list[int] = []
        self.junk: list[bool] = []
        self.examples: list[int] = []
        self.imported: list[int] = []  # occurrences

    def column(self, bucket_id: int, junk: bool) -> int:
        if bucket_id not in self.ids:
            self.ids.append(bucket_id)
            self.junk.append(junk)
            self.examples.append(0)
            self.imported.append(0)
        return self.ids.index(bucket_id)

    def take_in(self, imported: Mapping[int, Mapping[str, int]], junk: Collection[int]) -> None:
        for bucket_id, words in imported.items():
            keys, counts = popfile_counts(words)
            if total := int(counts.sum()):
                column = self.column(bucket_id, bucket_id in junk)
                self._import.add_counts(keys, counts, column)
                self.imported[column] = total

    def learn(self, features: Features, column: int) -> None:
        self._trained.add(features.tokens() if self._for_graham else features.words(), column)
        self.examples[column] += 1

    def graham(self, features: Features) -> Scoring:
        keys = features.tokens()
        weights = graham.weights(
            *self._by_kind(self._trained.lookup(keys, len(self.ids)), self.examples)
        )
        return Scoring(float(weights.sum()), keys, weights)

    def has_imported(self, *, junk: bool) -> bool:
        return any(n and kind == junk for n, kind in zip(self.imported, self.junk, strict=True))

    def bayes(self, features: Features) -> Scoring:
        """By the imported counts alone."""
        keys = features.tokens()
        counts = self._import.lookup(keys, len(self.ids))
        weights = bayes.junk_weights(*self._by_kind(counts, self.imported)) * IMPORT_GAIN
        return Scoring(float(weights.sum()) - IMPORT_LEAN, keys, weights)

    def bucket_weights(self, features: Features, columns: list[int]) -> tuple[Hashes, Floats]:
        """By the imported counts. A newer bucket joins in with its trained ones."""
        new = [place for place, column in enumerate(columns) if not self.imported[column]]
        keys = features.words() if new else features.tokens()
        counts = self._import.lookup(keys, len(self.ids))[:, columns]
        totals = np.array(self.imported, np.float64)[columns]
        if new:
            theirs = [columns[place] for place in new]
            trained = self._trained.lookup(keys, len(self.ids))
            # A word that POPFile lacks may be one that it ignored, such as "the". It is a newer
            # bucket's own only if enough mail in other buckets has gone without it.
            others = sum(self.examples) - sum(self.examples[column] for column in theirs)
            own = (trained.sum(axis=1) == trained[:, theirs].sum(axis=1)) & (others >= _ENOUGH)
            counts[:, new] = trained[:, theirs] * (own | counts.any(axis=1))[:, np.newaxis]
            totals[new] = np.array(self.examples)[theirs] * _DISTINCT_WORDS_A_MESSAGE
        return keys, bayes.bucket_weights(counts, totals)

    def _by_kind(
        self, counts: Floats, totals: Collection[float]
    ) -> tuple[Floats, float, Floats, float]:
        junk, sizes = np.array(self.junk, np.bool_), np.array(totals, np.float64)
        return (
            counts[:, junk].sum(1),
            sizes[junk].sum(),
            counts[:, ~junk].sum(1),
            sizes[~junk].sum(),
        )

    def report(self, word: str, buckets: Mapping[int, Bucket]) -> WordReport:
        word = word.strip().lower()
        keys = word_keys([word])[0]
        width = len(self.ids)
        rows = self._trained.lookup(keys, width) + self._import.lookup(keys, width)
        # What we read as several words cannot have been seen more often than the rarest.
        found = rows.min(axis=0) if len(keys) else np.zeros(width)
        current = np.array([bucket_id in buckets for bucket_id in self.ids], np.bool_)
        found = found * current
        sizes = np.array(self.examples) + np.array(self.imported) / _WORDS_A_MESSAGE
        rates = found / np.maximum(sizes, 1)
        counts = dict(zip(self.ids, map(int, found), strict=True))
        ratios = dict(zip(self.ids, (rates / (rates.sum() or 1)).tolist(), strict=True))
        ratio = graham.spam_ratio(*self._by_kind(found[np.newaxis], sizes * current))
        return WordReport(
            word,
            counts={bucket_id: counts.get(bucket_id, 0) for bucket_id in buckets},
            ratios={bucket_id: ratios.get(bucket_id, 0.0) for bucket_id in buckets},
            spam_ratio=float(ratio[0]) if found.any() else None,
        )

    def state(self) -> State:
        columns = np.array([self.ids, self.junk, self.examples, self.imported], np.int64)
        return {
            "columns": columns,
            **within("trained", self._trained.state()),
            **within("import", self._import.state()),
        }

    def restore(self, state: State) -> None:
        self.ids, junk, self.examples, self.imported = state["columns"].tolist()
        self.junk = list(map(bool, junk))
        self._trained.restore(part("trained", state))
        self._import.restore(part("import", state))
