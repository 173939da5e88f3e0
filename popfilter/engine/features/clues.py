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
