"""Gives a message its verdict: by magnet if one fits, and otherwise by the engine."""

from collections.abc import Container, Iterable, Mapping

from popfilter.config import Classifier
from popfilter.engine.model import Features, Model
from popfilter.engine.policy.magnets import ADDRESS_FIELDS, Magnets
from popfilter.engine.results import Explanation, Judgement, WordReport
from popfilter.mail.headers import addresses, header_fields
from popfilter.models import Bucket, Extract, Magnet, MagnetField, Method, Verdict

NO_SCORE = 0.5


class Judge:
    def __init__(
        self,
        model: Model,
        buckets: Mapping[int, Bucket],
        magnets: Iterable[Magnet],
        config: Classifier,
        correspondents: Container[str] = (),
    ) -> None:
        self.model = model
        self.buckets = buckets
        self.config = config
        self._correspondents = correspondents
        self._magnets = Magnets(m for m in magnets if m.bucket_id in buckets)

    def verdict(self, extract: Extract) -> Verdict:
        return self._ruling(extract) or self.judgement(extract).verdict

    def verdicts(self, extracts: list[Extract]) -> list[Verdict]:
        """A stage at a time, which is a fifth quicker: its code stays in the processor's cache."""
        rulings = list(map(self._ruling, extracts))
        undecided = [e for e, ruling in zip(extracts, rulings, strict=True) if ruling is None]
        judged = map(self._judgement, list(map(self.model.features, undecided)))
        return [ruling or next(judged).verdict for ruling in rulings]

    def _ruling(self, extract: Extract) -> Verdict | None:
        """The verdict, where it is not the engine's to give."""
        if not self.buckets:  # the database could not be read
            return Verdict(None, NO_SCORE, Method.FAILURE)
        if self._magnets.fields and (magnet := self._magnet(extract)):
            bucket = self.buckets[magnet.bucket_id]
            return Verdict(bucket, float(bucket.junk), Method.MAGNET, magnet=magnet)
        if not self.config.enabled:
            return Verdict(None, NO_SCORE, Method.OFF)
        return None

    def judgement(self, extract: Extract) -> Judgement:
        """The engine's own view, whatever the magnets and the switch say."""
        return self._judgement(self.model.features(extract))

    def _judgement(self, features: Features) -> Judgement:
        return self.model.judge(
            features, self.buckets, self.config.ham_cutoff, self.config.spam_cutoff
        )

    def explain(self, extract: Extract) -> Explanation:
        return self.model.explain(extract, self.buckets)

    def word(self, word: str) -> WordReport:
        return self.model.word(word, self.buckets)

    def _magnet(self, extract: Extract) -> Magnet | None:
        return self._magnets.match({f: magnet_texts(extract, f) for f in self._magnets.fields})


def magnet_texts(extract: Extract, field: MagnetField) -> list[str]:
    """What a magnet on this field is compared with."""
    if field in ADDRESS_FIELDS:
        return [address for _, address in addresses(extract.header, field)]
    if field is MagnetField.NAME:
        return [name for name, _ in addresses(extract.header, MagnetField.FROM)]
    if field is MagnetField.SUBJECT:
        return [extract.subject]
    return [value for name, value in header_fields(extract.header) if name.lower() == field]
