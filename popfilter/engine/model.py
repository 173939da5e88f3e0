"""A model: the fold of the user's examples, and the verdicts that follow from it."""

import io
import math
import zipfile
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from popfilter.config import EngineName
from popfilter.engine.buckets.choice import Chooser
from popfilter.engine.features.clues import clues
from popfilter.engine.features.extraction import Features, Scoring, features, sources
from popfilter.engine.junk.starter import Starter, StarterFit
from popfilter.engine.junk.trainer import Trainer
from popfilter.engine.policy.holding_back import HoldingBack
from popfilter.engine.policy.near_duplicates import NearDuplicates
from popfilter.engine.results import Explanation, Judgement, WordReport
from popfilter.engine.state import State, Stateful, part, within
from popfilter.engine.word_counts import WordCounts
from popfilter.models import Bucket, Extract, LabelSource, Verdict

__all__ = ["MODEL_VERSION", "Example", "Features", "Model", "features"]

MODEL_VERSION = 8

# Both go by the examples of the scarcer kind, since one kind alone teaches nothing of the boundary.
STARTER_GONE = 150
IMPORT_HALF = 50
YOUNG = 20
PRECEDENT = 4.0  # log-odds
BEFORE_JUNK = -1.2  # stands in for the engine's own lean towards ham
NO_JUNK_BUCKET = -20.0


class Example(NamedTuple):
    features: Features
    bucket: Bucket
    source: LabelSource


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
        self._start(engine, starter, has_import=bool(imported))
        self._word_counts.take_in(imported or {}, junk)

    def _start(self, engine: EngineName, starter: Starter | None, *, has_import: bool) -> None:
        self.engine, self._has_import = engine, has_import
        self._starter = None if has_import else starter
        self._word_counts = WordCounts(for_graham=engine == "graham", has_import=has_import)
        self._trainer = Trainer() if engine == "margin" else None
        self._chooser = Chooser(self._word_counts)
        self._near_duplicates = NearDuplicates()
        self._holding_back = HoldingBack()
        self._fit = StarterFit()
        self.left_alone = 0

    @property
    def on_starter(self) -> bool:
        """It calls nothing junk, because the user has confirmed none."""
        return self._starter is not None and not self._holding_back.junks

    @property
    def ham_wanted(self) -> int:
        """How many more good messages it should be shown. Until then it is slow to call junk."""
        return 0 if self._imported_both else self._holding_back.ham_wanted

    @property
    def _imported_both(self) -> bool:
        """An import of one kind alone says nothing of the boundary."""
        return self._word_counts.has_imported(junk=False) and self._word_counts.has_imported(
            junk=True
        )

    def features(self, extract: Extract) -> Features:
        return features(self.engine, extract)

    @property
    def holding_back(self) -> bool:
        """It has too few examples to call anything junk."""
        return not self._imported_both and self._holds_back(math.inf, 1)

    def train(self, examples: Iterable[Example]) -> None:
        for example in examples:
            self.learn(example.features, example.bucket)
            self.left_alone += example.source is LabelSource.LEFT_ALONE

    def dump(self) -> bytes:
        file = io.BytesIO()
        np.savez(file, engine=self.engine, allow_pickle=False, **self.state())
        return file.getvalue()

    @classmethod
    def load(cls, data: bytes, starter: Starter | None) -> "Model":
        """Raises ValueError if the data is damaged."""
        try:
            state = dict(np.load(io.BytesIO(data)))
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile) as error:
            raise ValueError(error) from None
        return cls.restore(state["engine"].item(), state, starter)

    def learn(self, features: Features, bucket: Bucket) -> None:
        column = self._word_counts.column(bucket.id, bucket.junk)
        junk = self._word_counts.junk[column]
        self._word_counts.learn(features, column)
        if self._trainer:
            self._trainer.learn(features, junk)
        self._chooser.learn(features, column)
        self._near_duplicates.add(features, column)
        self._holding_back.learn(junk)
        if self._starter and not junk:
            self._fit.learn_ham(self._starter, features)

    def judge(
        self,
        features: Features,
        buckets: Mapping[int, Bucket],
        ham_cutoff: float,
        spam_cutoff: float,
    ) -> Judgement:
        """`buckets` is all of the user's, oldest first. A learned one that is absent is ignored."""
        learned = sum(share * s.log_odds for share, s in self._scorings(features, weigh=False))
        precedent = self._precedent(features, buckets, learned)
        log_odds = _settled(learned, precedent, buckets)
        score = _probability(log_odds)
        is_junk = score >= spam_cutoff and log_odds > NO_JUNK_BUCKET
        if is_junk and not precedent and self._holds_back(log_odds, spam_cutoff):
            is_junk, score = False, _just_below(ham_cutoff, spam_cutoff)
        shares = dict.fromkeys(buckets, 0.0)
        likeliest = {}
        for junk, chance in ((False, 1 - score), (True, score)):
            if chances := self._chooser.chances(features, buckets, junk, precedent):
                likeliest[junk] = max(chances, key=chances.__getitem__)
                shares.update({bucket_id: chance * share for bucket_id, share in chances.items()})
        if not is_junk and score > ham_cutoff and True in likeliest:
            return Judgement(Verdict(None, score, doubt=1.0), log_odds, shares)
        chosen = likeliest[is_junk]
        verdict = Verdict(buckets[chosen], score, doubt=1 - shares[chosen])
        return Judgement(verdict, log_odds, shares)

    def _scorings(self, features: Features, *, weigh: bool) -> list[tuple[float, Scoring]]:
        """What has a say in the log-odds, each with its share."""
        trainer, fewer = self._trainer, self._holding_back.fewer
        if self._starter and self.on_starter:
            # Ham alone makes everything look like ham, and would drown the starter's doubts.
            starter = self._fit.score(self._starter, features, suspicious=False)
            return [(1, Scoring(BEFORE_JUNK)), (1, starter)]
        own = (
            trainer.score(features, weigh=weigh) if trainer else self._word_counts.graham(features)
        )
        if self._imported_both:
            share = fewer / (fewer + IMPORT_HALF)
            return [(share, own), (1 - share, self._word_counts.bayes(features))]
        if self._starter and (left := self._starter_share()):
            return [(1, own), (left, self._fit.score(self._starter, features, suspicious=True))]
        return [(1, own)]

    def _starter_share(self) -> float:
        return max(1 - self._holding_back.fewer / STARTER_GONE, 0) if self._starter else 0

    def _precedent(
        self, features: Features, buckets: Mapping[int, Bucket], learned: float
    ) -> Bucket | None:
        kinds, junk = self._word_counts.junk, learned > 0
        sure = abs(learned) >= PRECEDENT and kinds.count(junk) == 1
        sure = sure and not (junk and self._holding_back.extra_proof(behind_starter=True))
        column = self._near_duplicates.find(
            features,
            strangers=self._holding_back.fewer < YOUNG,
            moot=kinds.index(junk) if sure else None,
        )
        return None if column is None else buckets.get(self._word_counts.ids[column])

    def _holds_back(self, log_odds: float, spam_cutoff: float) -> bool:
        if self._imported_both:
            return False
        proof = self._holding_back.extra_proof(behind_starter=self._starter_share() > 0)
        return proof == math.inf or _probability(log_odds - proof) < spam_cutoff

    def explain(self, extract: Extract, buckets: Mapping[int, Bucket]) -> Explanation:
        found, origins = self.features(extract), sources(self.engine, extract)
        scorings = self._scorings(found, weigh=True)
        learned = sum(share * scoring.log_odds for share, scoring in scorings)
        precedent = self._precedent(found, buckets, learned)
        log_odds = _settled(learned, precedent, buckets)
        weighed = [
            (scoring.keys, scoring.weights * share)
            for share, scoring in scorings
            if scoring.keys is not None and scoring.weights is not None
        ]
        words, wordless = clues(origins, weighed)
        ruling = "a message like it that you filed" if precedent else "having no junk bucket"
        remainder = {
            "punctuation and layout": wordless,
            "the odds before reading": learned - wordless - sum(clue.weight for clue in words),
            ruling: log_odds - learned,
        }
        remainder = {name: weight for name, weight in remainder.items() if weight}
        chances = self._chooser.chances(found, buckets, log_odds > 0, precedent)
        if len(chances) < 2:
            return Explanation(log_odds, words, remainder)
        chosen, runner_up = sorted(chances, key=chances.__getitem__, reverse=True)[:2]
        contrast = clues(origins, self._chooser.contrast(found, chosen, runner_up))[0]
        return Explanation(log_odds, words, remainder, chosen, runner_up, contrast)

    def word(self, word: str, buckets: Mapping[int, Bucket]) -> WordReport:
        return self._word_counts.report(word, buckets)

    def _parts(self) -> dict[str, Stateful]:
        return {
            "word_counts": self._word_counts,
            "chooser": self._chooser,
            "near-duplicates": self._near_duplicates,
            "holding-back": self._holding_back,
            "fit": self._fit,
            **({"trainer": self._trainer} if self._trainer else {}),
        }

    def state(self) -> dict[str, NDArray[Any]]:
        """To be saved at once: it shares the model's memory, as a restored model shares it."""
        state = {"has-import": np.array(self._has_import)}
        for name, holder in self._parts().items():
            state |= within(name, holder.state())
        return state

    @classmethod
    def restore(cls, engine: EngineName, state: State, starter: Starter | None) -> "Model":
        model = cls.__new__(cls)
        model._start(engine, starter, has_import=bool(state["has-import"]))
        for name, holder in model._parts().items():
            holder.restore(part(name, state))
        return model


def _settled(log_odds: float, precedent: Bucket | None, buckets: Mapping[int, Bucket]) -> float:
    if precedent:
        return max(log_odds, PRECEDENT) if precedent.junk else min(log_odds, -PRECEDENT)
    if not any(bucket.junk for bucket in buckets.values()):
        return min(log_odds, NO_JUNK_BUCKET)
    return log_odds


def _probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(min(-log_odds, 700)))


def _just_below(ham_cutoff: float, spam_cutoff: float) -> float:
    """Far enough below the spam cut-off to show in two digits."""
    middle = (ham_cutoff + spam_cutoff) / 2
    return min(max(spam_cutoff - 0.01, middle), math.nextafter(spam_cutoff, 0))
