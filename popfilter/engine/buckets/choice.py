"""Shares a message out among the buckets of one kind."""

from collections.abc import Mapping

import numpy as np

from popfilter.engine.buckets.softmax import Softmax, softmax
from popfilter.engine.features.clues import Weighed
from popfilter.engine.features.extraction import Features
from popfilter.engine.results import Floats
from popfilter.engine.word_counts import WordCounts
from popfilter.models import Bucket

BALANCE = 0.1  # gives small buckets back some of what large ones claim by their size
# While a kind has fewer examples, its oldest bucket stands for all that is unlike them, even if it
# has none itself. Another bucket must then reach this logit.
YOUNG = 20
YOUNG_LOGIT = 0.7
IMPORT_HALF = 20  # examples at which an imported bucket goes half by them and half by its counts
NEAR_DUPLICATE_SHARE = 0.6


class Choice:
    """Among the buckets of one kind that the user has now."""

    def __init__(
        self, learner: Softmax, counts: WordCounts, buckets: Mapping[int, Bucket], *, junk: bool
    ) -> None:
        self._learner, self._counts = learner, counts
        of_kind = [bucket.id for bucket in buckets.values() if bucket.junk == junk]
        met = {bucket_id: column for column, bucket_id in enumerate(counts.ids)}
        self._columns = sorted(met[bucket_id] for bucket_id in of_kind if bucket_id in met)
        self._ids = [counts.ids[column] for column in self._columns]
        self._examples = [counts.examples[column] for column in self._columns]
        self._imported = [counts.imported[column] > 0 for column in self._columns]
        young = sum(self._examples) < YOUNG and not any(self._imported)
        # Junk is junk whichever bucket it is in, so there a trained bucket always wins.
        if of_kind and of_kind[0] not in met and young and not (junk and self._ids):
            self._ids.append(of_kind[0])

    def chances(self, features: Features, near_duplicate: int | None) -> dict[int, float]:
        """By bucket ID. `near_duplicate` is the bucket of an example that the message follows."""
        if len(self._ids) < 2:
            return dict.fromkeys(self._ids, 1.0)
        chances = self._chances(features)
        if near_duplicate in self._ids:
            chances *= 1 - NEAR_DUPLICATE_SHARE
            chances[self._ids.index(near_duplicate)] += NEAR_DUPLICATE_SHARE
        return dict(zip(self._ids, chances.tolist(), strict=True))

    def _chances(self, features: Features) -> Floats:
        learner = self._learner
        known = dict(zip(learner.buckets, learner.logits(features).tolist(), strict=True))
        logits = np.array([known.get(column, -1e9) for column in self._columns])
        if len(self._ids) > len(self._columns):
            return softmax(np.append(logits, YOUNG_LOGIT))
        learned = softmax(logits - BALANCE * np.log1p(self._examples))
        if not any(self._imported):
            return learned
        # Imported counts keep their share, except as far as a bucket has examples of its own.
        counted = softmax(self._counts.bucket_weights(features, self._columns)[1].sum(axis=0))
        taught = self._taught()
        learned = learned * taught + 1e-30
        mixed: Floats = counted * (1 - taught) + (counted * taught).sum() * learned / learned.sum()
        return mixed

    def _taught(self) -> Floats:
        examples = np.array(self._examples)
        return np.where(self._imported, examples / (examples + IMPORT_HALF), 1.0)

    def contrast(self, features: Features, chosen: int, runner_up: int) -> list[Weighed]:
        """What speaks for one bucket against another, both given by ID."""
        places = [self._ids.index(chosen), self._ids.index(runner_up)]
        if max(places) == len(self._columns):
            return []
        one, other = columns = [self._columns[place] for place in places]
        taught, weighed = float(self._taught()[places].min()), []
        if one in self._learner.buckets and other in self._learner.buckets:
            keys, leads = self._learner.contrast(features, one, other)
            weighed.append((keys, leads * taught))
        if taught < 1:
            keys, weights = self._counts.bucket_weights(features, columns)
            weighed.append((keys, (weights[:, 0] - weights[:, 1]) * (1 - taught)))
        return [(keys, weights.astype(np.float64)) for keys, weights in weighed]
