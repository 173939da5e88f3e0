"""A model: the fold of the user's examples, and what it makes of new mail."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import reduce
from operator import add
from typing import IO, NamedTuple

import numpy as np
from msgspec import Struct, field

from popfilter.config import EngineName
from popfilter.engine import serialization
from popfilter.engine.buckets.choice import Choice
from popfilter.engine.buckets.softmax import Softmax
from popfilter.engine.examples import Example, digest
from popfilter.engine.features.clues import clues
from popfilter.engine.features.extraction import Batch, Features, features, features_of, sources
from popfilter.engine.junk.margin import Margin
from popfilter.engine.junk.scorer import JunkScorer
from popfilter.engine.junk.starter import Starter
from popfilter.engine.policy.near_duplicates import NearDuplicates
from popfilter.engine.policy.senders import Senders
from popfilter.engine.results import Assessment, Explanation, Scoring, WordReport
from popfilter.engine.word_counts import WordCounts
from popfilter.models import Bucket, Extract, LabelSource, Reason

__all__ = ["MODEL_VERSION", "Example", "Features", "Model", "features", "features_of"]

MODEL_VERSION = 12

NEAR_DUPLICATE = 4.0  # log-odds


class _Learned(Struct):
    engine: EngineName
    counts: WordCounts
    junk: JunkScorer
    learners: tuple[Softmax, Softmax] = field(default_factory=lambda: (Softmax(), Softmax()))
    near_duplicates: NearDuplicates = field(default_factory=NearDuplicates)
    senders: Senders = field(default_factory=Senders)
    left_alone: dict[int, int] = {}  # the column of each, by digest


class _Ruling(NamedTuple):
    """What the user's earlier mail says of a message, beside its words."""

    reason: Reason | None
    like: Bucket | None  # where a near duplicate was filed
    by_likeness: float  # log-odds
    by_sender: float


class Model:
    def __init__(
        self,
        engine: EngineName,
        *,
        starter: Starter | None = None,
        imported: Mapping[int, Mapping[str, int]] | None = None,
        junk: Collection[int] = (),
    ) -> None:
        """`imported` is POPFile's word occurrences by bucket ID; `junk` names its junk buckets."""
        counts = WordCounts.of_import(imported or {}, junk, for_graham=engine == "graham")
        self._it = _Learned(engine, counts, JunkScorer(Margin() if engine == "margin" else None))
        self._starter = None if imported else starter

    def dump(self, file: IO[bytes]) -> None:
        serialization.dump(self._it, file)

    @classmethod
    def load(cls, file: IO[bytes], starter: Starter | None) -> "Model":
        """Raises ValueError if the file is damaged."""
        model = cls.__new__(cls)
        model._it = serialization.load(file, _Learned)
        model._starter = None if any(model._it.counts.imported) else starter
        return model

    @property
    def engine(self) -> EngineName:
        return self._it.engine

    @property
    def on_starter(self) -> bool:
        """It calls nothing junk, because the user has confirmed none."""
        return self._starter is not None and not self._it.junk.seen[True]

    @property
    def holding_back(self) -> bool:
        """It has too few examples to call anything junk by its score."""
        return self._proof == math.inf

    @property
    def _proof(self) -> float:
        return -math.inf if self._it.counts.imported_both else self._it.junk.proof

    @property
    def left_alone(self) -> int:
        """How many messages it has learned without a label."""
        return len(self._it.left_alone)

    def train(self, examples: Iterable[Example]) -> None:
        it = self._it
        for example in examples:
            column = it.counts.column(example.bucket.id, example.bucket.junk)
            junk, message = it.counts.junk[column], digest(example.features)
            if message in it.left_alone:
                self._take_back(example.features, it.left_alone.pop(message))
            if labelled := example.source is not LabelSource.LEFT_ALONE:
                it.near_duplicates.add(example, column)
            elif self._is_forged(example.features):
                continue
            else:
                it.left_alone[message] = column
            it.senders.learn(example.features, junk=junk, labelled=labelled)
            it.counts.count(example.features, column, 1)
            it.junk.learn(example, junk, self._starter)
            it.learners[junk].learn(example, column)

    def stop_learning(self) -> None:
        """Frees what only learning needs. It judges as before, but must not learn or be saved."""
        if self._it.junk.margin:
            self._it.junk.margin.stop_learning()
        for learner in self._it.learners:
            learner.stop_learning()

    def _is_forged(self, message: Features) -> bool:
        reason = self._it.senders.weigh(message)[1]
        return reason is Reason.FORGED and message.authenticated is False

    def _take_back(self, message: Features, column: int) -> None:
        it = self._it
        it.counts.count(message, column, -1)
        it.junk.take_back(message, it.counts.junk[column], self._starter)
        it.learners[it.counts.junk[column]].take_back(message, column)

    def assess(
        self, batch: Batch, buckets: Mapping[int, Bucket], written_to: Sequence[bool] = ()
    ) -> list[Assessment]:
        """`buckets` is all of the user's, oldest first. A learned one that is absent is ignored.

        `written_to` says of each message whether the user has written to its sender.
        """
        learned = reduce(add, [it.log_odds for it in self._scorings(batch)]).tolist()
        good, junk = self._choice(buckets, junk=False), self._choice(buckets, junk=True)
        found, proof = [], self._proof
        for place, message in enumerate(batch):
            ruling = self._ruling(message, buckets, bool(written_to and written_to[place]))
            log_odds = learned[place] + ruling.by_likeness + ruling.by_sender
            like = ruling.like.id if ruling.like else None
            in_junk = junk.chances(message, like)
            usual = Reason.UNTRAINED if log_odds < proof else Reason.SCORE
            reason = (ruling.reason or usual) if in_junk else Reason.NO_JUNK_BUCKET
            found.append(Assessment(log_odds, reason, good.chances(message, like), in_junk))
        return found

    def _scorings(self, batch: Batch) -> list[Scoring]:
        return self._it.junk.scorings(batch, self._it.counts, self._starter)

    def _choice(self, buckets: Mapping[int, Bucket], *, junk: bool) -> Choice:
        return Choice(self._it.learners[junk], self._it.counts, buckets, junk=junk)

    def _ruling(
        self, message: Features, buckets: Mapping[int, Bucket], written_to: bool
    ) -> _Ruling:
        by_sender, reason = self._it.senders.weigh(message)
        column = self._it.near_duplicates.find(
            message, from_anyone=self.holding_back and not reason
        )
        like = None if column is None else buckets.get(self._it.counts.ids[column])
        if written_to and message.authenticated is not False:
            reason = Reason.CORRESPONDENT
        elif like:
            reason = Reason.LIKE_JUNK if like.junk else Reason.LIKE_GOOD
        by_likeness = 0.0 if like is None else NEAR_DUPLICATE if like.junk else -NEAR_DUPLICATE
        return _Ruling(reason, like, by_likeness, by_sender)

    def explain(self, extract: Extract, buckets: Mapping[int, Bucket]) -> Explanation:
        batch, origins = features_of(self.engine, [extract]), sources(self.engine, extract)
        (it,), (message,) = self.assess(batch, buckets), batch
        ruling = self._ruling(message, buckets, False)
        weighed = [(s.keys, s.weights().astype(np.float64)) for s in self._scorings(batch)]
        words, wordless = clues(origins, weighed)
        sender = "a forged sender" if ruling.by_sender > 0 else "a proven sender of good mail"
        remainder = {
            "punctuation and layout": wordless,
            "a message like it that you filed": ruling.by_likeness,
            sender: ruling.by_sender,
        }
        explained = sum(clue.weight for clue in words) + sum(remainder.values())
        remainder["the odds before reading"] = it.log_odds - explained
        remainder = {name: weight for name, weight in remainder.items() if weight}
        is_junk = ruling.like.junk if ruling.like else it.log_odds > 0
        chances = it.junk if is_junk else it.good
        if len(chances) < 2:
            return Explanation(it.log_odds, words, remainder)
        chosen, runner_up = sorted(chances, key=chances.__getitem__, reverse=True)[:2]
        contrast = self._choice(buckets, junk=is_junk).contrast(message, chosen, runner_up)
        bucket_clues = clues(origins, contrast)[0]
        return Explanation(it.log_odds, words, remainder, chosen, runner_up, bucket_clues)

    def word(self, word: str, buckets: Mapping[int, Bucket]) -> WordReport:
        return self._it.counts.report(word, buckets)
