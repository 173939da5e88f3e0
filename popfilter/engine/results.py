"""What a model answers."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from popfilter.models import Reason, Verdict

Floats = NDArray[np.floating[Any]]


class Scoring(NamedTuple):
    """One scorer's log-odds of junk for a batch, and the part that each feature has in them."""

    log_odds: Floats
    keys: NDArray[np.uint32]
    weights: Callable[[], Floats]  # only an explanation needs them


class Assessment(Struct, frozen=True):
    """All that a model makes of a message. No cut-off has had a say."""

    log_odds: float  # of junk
    reason: Reason
    good: dict[int, float]  # each good bucket's chance if the message is good, by bucket id
    junk: dict[int, float]


class Judgement(Struct, frozen=True):
    verdict: Verdict
    log_odds: float  # of junk
    shares: dict[int, float]  # probability by bucket id


class Place(StrEnum):
    BODY = "body"  # a word of the text
    SUBJECT = "subject"  # a word of the subject
    FIELD = "field"  # a whole header field, by its name
    MARKUP = "markup"  # a word of a link target or of an attachment's name
    EVIDENCE = "evidence"  # a fact about the message, in plain words


class Clue(Struct, frozen=True):
    text: str  # in lower case
    place: Place
    weight: float  # in log-odds


class Explanation(Struct, frozen=True):
    """The weights of `clues` and the values of `remainder` add up to `log_odds`."""

    log_odds: float
    clues: list[Clue]  # strongest first; a positive weight is for junk
    remainder: dict[str, float]  # what no word carries, by a name fit to show
    # Where several buckets of the likelier kind compete: their ids, and what told them apart.
    chosen: int | None = None
    runner_up: int | None = None
    bucket_clues: list[Clue] = []  # strongest first; a positive weight is for `chosen`


class WordReport(Struct, frozen=True):
    word: str
    counts: dict[int, int]  # by bucket id: trained messages that hold it, plus imported occurrences
    ratios: dict[int, float]  # by bucket id; they add up to 1, or are all 0 for an unknown word
    spam_ratio: float | None  # None for an unknown word
