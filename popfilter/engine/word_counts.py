"""The buckets that a model has met, and their word counts, trained and imported."""

from collections.abc import Collection, Mapping
from itertools import compress, pairwise

import numpy as np
from msgspec import Struct, field

from popfilter.engine import bayes
from popfilter.engine.features.extraction import Batch, Features, Group
from popfilter.engine.features.tokens import Hashes
from popfilter.engine.features.vocabulary import popfile_counts, word_keys
from popfilter.engine.junk import graham
from popfilter.engine.results import Floats, Scoring, WordReport
from popfilter.engine.sparse_counts import SparseCounts
from popfilter.models import Bucket

IMPORT_GAIN = 20.0
IMPORT_LEAN = 1.5
_WORDS_A_MESSAGE = 200  # POPFile counts no messages
_DISTINCT_WORDS_A_MESSAGE = 100
_ENOUGH = 20


class WordCounts(Struct):
    """A bucket's column is its place in the order of meeting, so no score depends on an ID."""

    for_graham: bool  # otherwise the header's words are not worth their room
    added: SparseCounts
    taken_back: SparseCounts
    # Kept apart: POPFile read other words than we do, and whichever bucket was trained next would
    # own all the rest.
    from_import: SparseCounts = field(default_factory=SparseCounts)
    ids: list[int] = []
    junk: list[bool] = []
    examples: list[int] = []
    imported: list[int] = []  # occurrences

    @classmethod
    def of_import(
        cls, imported: Mapping[int, Mapping[str, int]], junk: Collection[int], *, for_graham: bool
    ) -> "WordCounts":
        often = for_graham or bool(imported)
        made = cls(for_graham, SparseCounts(often), SparseCounts(often))
        for bucket_id, words in imported.items():
            keys, counts = popfile_counts(words)
            if total := int(counts.sum()):
                column = made.column(bucket_id, bucket_id in junk)
                made.from_import.add_counts(keys, counts, column)
                made.imported[column] = total
        return made

    @property
    def imported_both(self) -> bool:
        """An import of one kind alone says nothing of the boundary."""
        return len(set(compress(self.junk, self.imported))) == 2

    def column(self, bucket_id: int, junk: bool) -> int:
        if bucket_id not in self.ids:
            self.ids.append(bucket_id)
            self.junk.append(junk)
            self.examples.append(0)
            self.imported.append(0)
        return self.ids.index(bucket_id)

    def count(self, features: Features, column: int, change: int) -> None:
        counts = self.added if change > 0 else self.taken_back
        counts.add(features.tokens() if self.for_graham else features.words(), column)
        self.examples[column] += change

    def _trained(self, keys: Hashes) -> Floats:
        width = len(self.ids)
        return self.added.lookup(keys, width) - self.taken_back.lookup(keys, width)

    def graham(self, batch: Batch) -> Scoring:
        keys, owners = bayes.words_of(batch, Group.HEADER_WORDS)
        weights = np.zeros(len(keys))
        for start, end in pairwise(owners.searchsorted(range(len(batch) + 1))):
            counts = self._by_kind(self._trained(keys[start:end]), self.examples)
            weights[start:end] = graham.weights(*counts)
        log_odds = np.bincount(owners, weights, len(batch)).astype(float)
        return Scoring(log_odds, keys, lambda: weights)

    def bayes(self, batch: Batch) -> Scoring:
        """By the imported counts alone."""
        keys, owners = bayes.words_of(batch, Group.HEADER_WORDS)
        counts = self._by_kind(self.from_import.lookup(keys, len(self.ids)), self.imported)
        weights = bayes.junk_weights(bayes.log_ratios(*counts), owners) * IMPORT_GAIN
        log_odds = np.bincount(owners, weights, len(batch)) - IMPORT_LEAN
        return Scoring(log_odds, keys, lambda: weights)

    def bucket_weights(self, features: Features, columns: list[int]) -> tuple[Hashes, Floats]:
        """By the imported counts. A newer bucket joins in with its trained ones."""
        new = [place for place, column in enumerate(columns) if not self.imported[column]]
        keys = features.words() if new else features.tokens()
        counts = self.from_import.lookup(keys, len(self.ids))[:, columns]
        totals = np.array(self.imported, np.float64)[columns]
        if new:
            theirs = [columns[place] for place in new]
            trained = self._trained(keys)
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
        rows = self._trained(keys) + self.from_import.lookup(keys, width)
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
