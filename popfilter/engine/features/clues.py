"""Traces the weights of hashed features back to the words and fields that a person can read."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from popfilter.engine.features import tokens
from popfilter.engine.features.extraction import Source, keys_of
from popfilter.engine.features.tokens import Hashes
from popfilter.engine.results import Clue, Place

Weighed = tuple[Hashes, NDArray[np.float64]]
Labels = list[str]

_FIELD_NAME = re.compile(rb"\n([^:\s]*)")
_CHUNK = re.compile(rb"\S+")

_PLACES = {Place.SUBJECT: "in the subject", Place.MARKUP: "in a link, a file name or hidden text"}
_FIELDS = {
    "from": "the sender's name and address",
    "to": "whom it is addressed to",
    "cc": "who gets a copy",
    "subject": "the form of the subject",
    "date": "how and when it is dated",
    "received": "the servers that it came through",
    "message-id": "how its message ID is made",
    "reply-to": "where replies go",
    "return-path": "where bounces go",
    "sender": "who sent it for its author",
    "delivered-to": "the address that it was delivered to",
    "list-id": "its mailing list",
    "list-unsubscribe": "how to unsubscribe",
    "content-type": "its format",
    "content-transfer-encoding": "how its text is encoded",
    "mime-version": "how it declares its format",
    "x-mailer": "the program that wrote it",
    "user-agent": "the program that wrote it",
    "in-reply-to": "the message that it answers",
    "references": "the messages before it",
    "dkim-signature": "how it is signed",
    "authentication-results": "the report on its sender",
    "received-spf": "the report on the server that sent it",
}


def in_words(clue: Clue) -> tuple[str, str]:
    """What to call a clue, and where it stands if that needs saying."""
    if clue.place != Place.FIELD:
        return clue.text, _PLACES.get(clue.place, "")
    if clue.text in _FIELDS:
        return _FIELDS[clue.text], ""
    return f"what its {clue.text.title()} header says", ""


def clues(sources: list[Source], weighed: Iterable[Weighed]) -> tuple[list[Clue], float]:
    """The clues, strongest first, and the weight that falls on no word."""
    weights: defaultdict[int, float] = defaultdict(float)
    for keys, values in weighed:
        for key, value in zip(keys.tolist(), values.tolist(), strict=True):
            weights[key] += value
    occurrences = keys_of(sources).tolist()
    times = Counter(occurrences)
    places = [(source.place, labels) for source in sources for labels in _labels(source)]
    totals: defaultdict[tuple[str, Place], float] = defaultdict(float)
    wordless = 0.0
    for key, (place, labels) in zip(occurrences, places, strict=True):
        share = weights[key] / times[key]
        for label in labels:
            totals[label, place] += share / len(labels)
        if not labels:
            wordless += share
    found = [Clue(text, place, weight) for (text, place), weight in totals.items() if weight]
    return sorted(found, key=lambda clue: -abs(clue.weight)), wordless


def _labels(source: Source) -> Iterator[Labels]:
    """What to call each of a source's features."""
    ((first, end),) = source.spans
    if source.names is not None:
        yield from ([name] for name in source.names)
        return
    if source.starts is None:
        positions = list(range(first + 2, end + 2))  # a gram belongs where its middle is
    else:
        positions = source.starts[first:end].tolist()
    if source.place == Place.FIELD:
        regions = [
            (name.start(), [name[1].decode(errors="replace").lower()] if name[1] else [])
            for name in _FIELD_NAME.finditer(source.data)
        ]
    elif source.starts is None:
        regions = [
            (
                chunk.start(),
                [w for _, w in _words(tokens.wording(chunk[0].decode(errors="ignore")))],
            )
            for chunk in _CHUNK.finditer(source.data)
        ]
    else:
        regions = [(start, [word]) for start, word in _words(source.data)]
    starts = [start for start, _ in regions]
    for position in positions:
        index = bisect_right(starts, position)
        yield regions[index - 1][1] if index else []


def _words(data: bytes) -> list[tuple[int, str]]:
    _, starts, ends = tokens.words(data)
    return [
        (start, data[start:end].decode(errors="ignore"))
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
    ]
