"""Measures an engine on labelled mail: each message is judged before its label is seen."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct

from popfilter.accuracy import Figures, share
from popfilter.config import Classifier, EngineName
from popfilter.engine.model import Model, features_of
from popfilter.mail.extract import extract
from popfilter.mail.prefix import MAX_PREFIX
from popfilter.models import Bucket, Extract, PopfilterError
from popfilter.service.learning.starter import load_starter
from popfilter.service.reports.replay import INBOX, SPAM, Mail, Outcome, Replay, User, figures_of

Feedback = Literal["full", "corrections", "none"]

WARM_UP = 500  # messages that published figures leave out

_USERS: dict[Feedback, User] = {
    "full": lambda _: True,
    "corrections": lambda outcome: not outcome.right,
    "none": lambda _: False,
}


class Summary(Struct, frozen=True):
    figures: Figures
    unsure: int
    one_minus_roca: float | None  # the per cent of (ham, spam) pairs that are ranked wrongly
    inbox_kept: float | None  # the share of the inbox's mail that went there
    others_filed: float | None  # and of the other good buckets' mail


class Entry(Struct, frozen=True):
    label: str
    path: Path
    where: str


def read_index(index: Path) -> Iterator[tuple[str, Extract]]:
    return read(entries(index))


def entries(index: Path) -> list[Entry]:
    """Of an index of `LABEL PATH` lines."""
    try:
        lines = index.read_text("utf-8-sig", "surrogateescape").splitlines()
    except OSError as error:
        raise PopfilterError(
            f"Cannot read {index} ({error.strerror}); name an index file."
        ) from None
    found = []
    for number, line in enumerate(lines, 1):
        if not (words := line.split(maxsplit=1)):
            continue
        if len(words) < 2 or not (words[0].isprintable() and "\0" not in words[1]):
            raise PopfilterError(f"Line {number} of {index} is not `LABEL PATH`; correct it.")
        found.append(Entry(words[0], index.parent / words[1].rstrip(), f"line {number} of {index}"))
    if not found:
        raise PopfilterError(f"{index} is empty; give it a `LABEL PATH` line for each message.")
    return found


def read(listed: Iterable[Entry]) -> Iterator[tuple[str, Extract]]:
    """The label and the extract of each message."""
    for entry in listed:
        try:
            with entry.path.open("rb") as file:
                message = file.read(MAX_PREFIX)
        except OSError as error:
            raise PopfilterError(
                f"Cannot read {entry.path} ({error.strerror}); correct {entry.where}."
            ) from None
        yield entry.label, extract(message)


def labelled(messages: Iterable[tuple[str, Extract]], engine: EngineName) -> Iterator[Mail]:
    """`spam` is junk, `ham` is the inbox, and any other label is a good bucket."""
    buckets, remaining = {"ham": INBOX, "inbox": INBOX, "spam": SPAM}, iter(messages)
    while some := list(islice(remaining, 32)):
        found = features_of(engine, [message for _, message in some])
        for (label, _), features in zip(some, found, strict=True):
            new = Bucket(len(buckets), label, junk=False)
            yield Mail(features, buckets.setdefault(label.lower(), new))


def begin(config: Classifier) -> Replay:
    return Replay(Model(config.engine, starter=load_starter() if config.starter else None), config)


def evaluate(mail: Iterable[Mail], config: Classifier, feedback: Feedback) -> list[Outcome]:
    replay = begin(config)
    return [outcome for it in mail for outcome in replay.deliver([it], _USERS[feedback])]


def summary(outcomes: Sequence[Outcome]) -> Summary:
    inbox = [it.right for it in outcomes if it.bucket == INBOX]
    others = [it.right for it in outcomes if it.bucket not in (INBOX, SPAM)]
    return Summary(
        figures_of(outcomes),
        unsure=sum(it.verdict.bucket is None for it in outcomes),
        one_minus_roca=one_minus_roca(
            [it.log_odds for it in outcomes if not it.bucket.junk],
            [it.log_odds for it in outcomes if it.bucket.junk],
        ),
        inbox_kept=share(sum(inbox), len(inbox)),
        others_filed=share(sum(others), len(others)),
    )


def one_minus_roca(ham: list[float], spam: list[float]) -> float | None:
    """A tie counts as half wrong."""
    if not (ham and spam):
        return None
    ranked = np.sort(spam)
    twice_wrong = ranked.searchsorted(ham, "left").sum() + ranked.searchsorted(ham, "right").sum()
    return 50 * int(twice_wrong) / (len(ham) * len(spam))
