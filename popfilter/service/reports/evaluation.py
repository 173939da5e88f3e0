"""Measures an engine on labelled mail: each message is judged before its label is seen."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct

from popfilter.accuracy import Figures, figures
from popfilter.config import Classifier
from popfilter.engine.model import Model
from popfilter.mail.extract import extract
from popfilter.mail.prefix import MAX_PREFIX
from popfilter.models import Bucket, Extract, Method, PopfilterError, Tally, Verdict
from popfilter.service.learning.starter import load_starter

Feedback = Literal["full", "corrections", "none"]

WARM_UP = 500  # messages that published figures leave out


class Outcome(Struct, frozen=True):
    label: str
    bucket: Bucket  # the label's
    verdict: Verdict
    log_odds: float

    @property
    def right(self) -> bool:
        return self.verdict.bucket == self.bucket


class Summary(Struct, frozen=True):
    figures: Figures
    unsure: int
    one_minus_roca: float | None  # the per cent of (ham, spam) pairs that are ranked wrongly


def read_index(index: Path) -> Iterator[tuple[str, Extract]]:
    """The label and the extract of each message in an index of `LABEL PATH` lines."""
    try:
        lines = index.read_text("utf-8-sig", "surrogateescape").splitlines()
    except OSError as error:
        raise PopfilterError(
            f"Cannot read {index} ({error.strerror}); name an index file."
        ) from None
    entries = [(n, line.split(maxsplit=1)) for n, line in enumerate(lines, 1) if line.strip()]
    if not entries:
        raise PopfilterError(f"{index} is empty; give it a `LABEL PATH` line for each message.")
    for number, entry in entries:
        if len(entry) < 2 or not (entry[0].isprintable() and "\0" not in entry[1]):
            raise PopfilterError(f"Line {number} of {index} is not `LABEL PATH`; correct it.")
    for number, (label, name) in entries:
        path = index.parent / name.rstrip()
        try:
            with path.open("rb") as file:
                message = file.read(MAX_PREFIX)
        except OSError as error:
            raise PopfilterError(
                f"Cannot read {path} ({error.strerror}); correct line {number} of {index}."
            ) from None
        yield label, extract(message)


def evaluate(
    mail: Iterable[tuple[str, Extract]], config: Classifier, feedback: Feedback
) -> Iterator[Outcome]:
    model = Model(config.engine, starter=load_starter() if config.starter else None)
    inbox, spam = Bucket(1, "inbox", junk=False), Bucket(2, "spam", junk=True)
    labels, buckets = {"ham": inbox, "inbox": inbox, "spam": spam}, {1: inbox, 2: spam}
    for label, message in mail:
        features = model.features(message)
        judged = model.judge(features, buckets, config.ham_cutoff, config.spam_cutoff)
        bucket = labels.setdefault(label.lower(), Bucket(len(buckets) + 1, label, junk=False))
        buckets[bucket.id] = bucket
        outcome = Outcome(label, bucket, judged.verdict, judged.log_odds)
        if feedback == "full" or (feedback == "corrections" and not outcome.right):
            model.learn(features, bucket)
        yield outcome


def summary(outcomes: list[Outcome]) -> Summary:
    return Summary(
        figures(tally_of(it.verdict, it.bucket) for it in outcomes),
        unsure=sum(it.verdict.bucket is None for it in outcomes),
        one_minus_roca=one_minus_roca(
            [it.log_odds for it in outcomes if not it.bucket.junk],
            [it.log_odds for it in outcomes if it.bucket.junk],
        ),
    )


def tally_of(verdict: Verdict, label: Bucket) -> Tally:
    """One verdict, reviewed."""
    verdict_id = verdict.bucket.id if verdict.bucket else None
    corrected = verdict_id != label.id
    return Tally(Method.ENGINE, verdict_id, verdict.junk, label.id, label.junk, corrected, 1)


def one_minus_roca(ham: list[float], spam: list[float]) -> float | None:
    """A tie counts as half wrong."""
    if not (ham and spam):
        return None
    ranked = np.sort(spam)
    twice_wrong = ranked.searchsorted(ham, "left").sum() + ranked.searchsorted(ham, "right").sum()
    return 50 * int(twice_wrong) / (len(ham) * len(spam))
