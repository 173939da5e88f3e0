"""Gives a message its verdict: by magnet if one fits, and otherwise by the engine."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import repeat

from popfilter.addresses import canonical
from popfilter.config import Classifier
from popfilter.domains import sender_address
from popfilter.engine.model import Model, features_of
from popfilter.engine.policy.decision import judgement
from popfilter.engine.results import Explanation, Judgement, WordReport
from popfilter.models import Bucket, Extract, Magnet, Method, Verdict
from popfilter.service.learning.magnet_matching import MagnetMatcher

NO_SCORE = 0.5

_AT_ONCE = 32  # the arrays of a larger batch no longer fit the processor's cache


class Judge:
    def __init__(
        self,
        model: Model,
        buckets: Mapping[int, Bucket],
        magnets: Iterable[Magnet],
        config: Classifier,
        correspondents: Collection[str] = (),
    ) -> None:
        """`correspondents` are the addresses that the user has written to, in canonical form."""
        self.model = model
        self.buckets = buckets
        self.config = config
        self._correspondents = correspondents
        self._magnets = MagnetMatcher(magnets, buckets)

    def verdict(self, extract: Extract, account: str = "") -> Verdict:
        return self.verdicts([extract], [account])[0]

    def verdicts(
        self, extracts: Sequence[Extract], accounts: list[str] | None = None
    ) -> list[Verdict]:
        """`accounts` has the one that each message came to, if they came to any."""
        rulings = list(map(self._ruling, extracts, accounts or repeat("")))
        rest = [e for e, ruling in zip(extracts, rulings, strict=True) if ruling is None]
        judged = iter(self._judgements(rest))
        return [ruling or next(judged).verdict for ruling in rulings]

    def _ruling(self, extract: Extract, account: str) -> Verdict | None:
        """The verdict, where it is not the engine's to give."""
        if not self.buckets:  # the database could not be read
            return Verdict(None, NO_SCORE, Method.FAILURE)
        if magnet := self._magnets.match(extract, account):
            bucket = self.buckets[magnet.bucket_id]
            return Verdict(bucket, float(bucket.junk), Method.MAGNET, magnet=magnet)
        if not self.config.enabled:
            return Verdict(None, NO_SCORE, Method.OFF)
        return None

    def judgement(self, extract: Extract) -> Judgement:
        """The engine's own view, whatever the magnets and the switch say."""
        return self._judgements([extract])[0]

    def _judgements(self, extracts: Sequence[Extract]) -> list[Judgement]:
        parts = [extracts[start : start + _AT_ONCE] for start in range(0, len(extracts), _AT_ONCE)]
        # All features come first, so that the model's table then stays in the processor's cache.
        batches = [features_of(self.model.engine, part) for part in parts]
        found = []
        for part, batch in zip(parts, batches, strict=True):
            written_to = list(map(self._written_to, part)) if self._correspondents else []
            found += self.model.assess(batch, self.buckets, written_to)
        return [judgement(it, self.buckets, self.config) for it in found]

    def _written_to(self, extract: Extract) -> bool:
        return canonical(sender_address(extract.sender)) in self._correspondents

    def explain(self, extract: Extract) -> Explanation:
        return self.model.explain(extract, self.buckets)

    def word(self, word: str) -> WordReport:
        return self.model.word(word, self.buckets)
