"""Plays labelled mail through a model, with a simulated user who corrects some of the verdicts."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from popfilter.accuracy import Figures, figures
from popfilter.config import Classifier
from popfilter.engine.features.extraction import Batch
from popfilter.engine.model import Example, Features, Model
from popfilter.engine.policy.decision import judgement
from popfilter.engine.policy.left_alone import Delivered, Labelled, LeftAlone
from popfilter.models import Bucket, LabelSource, Method, Tally, Verdict

INBOX, SPAM = Bucket(1, "inbox", junk=False), Bucket(2, "spam", junk=True)


class Mail(NamedTuple):
    features: Features
    bucket: Bucket  # where it belongs


class Outcome(NamedTuple):
    bucket: Bucket  # where it belongs
    verdict: Verdict
    log_odds: float

    @property
    def right(self) -> bool:
        return self.verdict.bucket == self.bucket


User = Callable[[Outcome], bool]  # says whether they label the message


class Replay:
    def __init__(
        self, model: Model, config: Classifier, buckets: Iterable[Bucket] = (INBOX, SPAM)
    ) -> None:
        self._model, self._config = model, config
        self._buckets = {bucket.id: bucket for bucket in buckets}
        self._inbox = next(bucket for bucket in self._buckets.values() if not bucket.junk)
        self._rule = LeftAlone()
        self._delivered: list[Features] = []

    def train(self, examples: Sequence[Example]) -> None:
        self._buckets |= {it.bucket.id: it.bucket for it in examples}
        self._model.train(examples)

    def judge(self, mail: Sequence[Mail]) -> list[Outcome]:
        assessed = self._model.assess(Batch.of([it.features for it in mail]), self._buckets)
        judged = [judgement(it, self._buckets, self._config) for it in assessed]
        return [Outcome(m.bucket, j.verdict, j.log_odds) for m, j in zip(mail, judged, strict=True)]

    def deliver(self, mail: Sequence[Mail], user: User) -> list[Outcome]:
        """All of it arrives, and then the user goes through it, one message at a time."""
        first, outcomes = len(self._delivered), self.judge(mail)
        self._delivered += [it.features for it in mail]
        for number, it in enumerate(outcomes, first):
            self._rule.deliver(Delivered(number, 0, (it.verdict.bucket or self._inbox).id))
        for number, it in enumerate(outcomes, first):
            if user(it):
                self._label(number, it)
        return outcomes

    def _label(self, number: int, outcome: Outcome) -> None:
        source = LabelSource.CONFIRMATION if outcome.right else LabelSource.CORRECTION
        vouched = self._rule.label([Labelled(0, 0, number, correction=not outcome.right)])
        left_alone = [
            Example(self._delivered[message], self._buckets[bucket_id], LabelSource.LEFT_ALONE)
            for message, _, bucket_id in vouched
            if self._config.learn_left_alone
        ]
        self.train([Example(self._delivered[number], outcome.bucket, source), *left_alone])


def figures_of(outcomes: Iterable[Outcome]) -> Figures:
    """Every verdict counts as reviewed."""
    return figures(map(_tally, outcomes))


def _tally(it: Outcome) -> Tally:
    verdict_id = it.verdict.bucket.id if it.verdict.bucket else None
    return Tally(
        Method.ENGINE, verdict_id, it.verdict.junk, it.bucket.id, it.bucket.junk, not it.right, 1
    )
