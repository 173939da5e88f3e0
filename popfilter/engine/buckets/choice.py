"""Shares a message out among the buckets of one kind."""

from collections.abc import Mapping

import numpy as np

from popfilter.engine.buckets.softmax import Floats, Softmax, softmax
from popfilter.engine.features.clues import Weighed
from popfilter.engine.features.extraction import Features
from popfilter.engine.state import State, part, within
from popfilter.engine.word_counts import WordCounts
from popfilter.models import Bucket

IMPORT_HALF = 20  # examples at which an imported bucket goes half by them and half by its counts
PRECEDENT_SHARE = 0.6


class Chooser:
    def __init__(self, word_counts: WordCounts) -> None:
        self._word_counts = word_counts
        self._learners = (Softmax(), Softmax())  # of ham and of junk

    def learn(self, features: Features, column: int) -> None:
        self._learners[self._word_counts.junk[column]].learn(features, column)

    def chances(
        self,
        features: Features,
        buckets: Mapping[int, Bucket],
        junk: bool,
        precedent: Bucket | None,
    ) -> dict[int, float]:
        """By ID, for the trained buckets of the kind, or else for its oldest."""
        word_counts = self._word_counts
        columns = [
            column
            for column, bucket_id in enumerate(word_counts.ids)
            if bucket_id in buckets and buckets[bucket_id].junk == junk
        ]
        ids = [word_counts.ids[column] for column in columns]
        if len(ids) < 2:
            return dict.fromkeys(ids or [b.id for b in buckets.values() if b.junk == junk][:1], 1.0)
        chances = self._chances(features, columns, self._learners[junk])
        if precedent and precedent.id in ids:
            chances *= 1 - PRECEDENT_SHARE
            chances[ids.index(precedent.id)] += PRECEDENT_SHARE
        return dict(zip(ids, chances.tolist(), strict=True))

    def _chances(self, features: Features, columns: list[int], learner: Softmax) -> Floats:
        known = dict(zip(learner.buckets, learner.logits(features).tolist(), strict=True))
        learned = softmax(np.array([known.get(column, -1e9) for column in columns], np.float32))
        if not any(self._word_counts.imported[column] for column in columns):
            return learned
        # Imported counts keep their share, except as far as a bucket has examples of its own.
        weights = self._word_counts.bucket_weights(features, columns)[1]
        counted = softmax(weights.sum(axis=0).astype(np.float32))
        taught = np.array([self._taught(column) for column in columns], np.float32)
        learned = learned * taught + np.float32(1e-30)
        mixed: Floats = counted * (1 - taught) + (counted * taught).sum() * learned / learned.sum()
        return mixed

    def _taught(self, column: int) -> float:
        examples = self._word_counts.examples[column]
        return examples / (examples + IMPORT_HALF) if self._word_counts.imported[column] else 1.0

    def contrast(self, features: Features, chosen: int, runner_up: int) -> list[Weighed]:
        """What speaks for one bucket against another, both given by ID."""
        one, other = columns = [self._word_counts.ids.index(i) for i in (chosen, runner_up)]
        learner, taught = (
            self._learners[self._word_counts.junk[one]],
            min(map(self._taught, columns)),
        )
        weighed = []
        if one in learner.buckets and other in learner.buckets:
            keys, leads = learner.contrast(features, one, other)
            weighed.append((keys, leads * taught))
        if taught < 1:
            keys, weights = self._word_counts.bucket_weights(features, columns)
            weighed.append((keys, (weights[:, 0] - weights[:, 1]) * (1 - taught)))
        return weighed

    def state(self) -> State:
        return {
            **within("ham", self._learners[0].state()),
            **within("junk", self._learners[1].state()),
        }

    def restore(self, state: State) -> None:
        self._learners[0].restore(part("ham", state))
        self._learners[1].restore(part("junk", state))
