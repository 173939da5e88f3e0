"""Gives outside words, such as POPFile's, the keys that they would have in a message."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from popfilter.engine.features import tokens
from popfilter.engine.features.extraction import Group, keyed
from popfilter.engine.features.tokens import Hashes, Indices

_LONGEST_WORD = 100
_MOST_TIMES = 10**8
_PEOPLE = ("from", "to", "cc")


def word_keys(words: Iterable[str]) -> tuple[Hashes, Indices]:
    """Keys, and for each the index of its word. A word may give none, or several."""
    return _keys(words, Group.WORDS)


def popfile_counts(words: Mapping[str, int]) -> tuple[Hashes, NDArray[np.uint32]]:
    """Keys and occurrences. POPFile's notes on HTML, tricks and encodings have no counterpart."""
    plain: list[tuple[str, int]] = []
    in_fields: list[tuple[str, int]] = []
    for word, times in words.items():
        prefix, colon, rest = word.partition(":")
        if not colon or prefix == "subject":
            plain.append((rest or prefix, times))
        elif prefix in _PEOPLE:
            in_fields.append((rest, times))
    keys, counts = [], []
    for pairs, group in ((plain, Group.WORDS), (in_fields, Group.HEADER_WORDS)):
        found, owners = _keys((word for word, _ in pairs), group)
        keys.append(found)
        counts.append(np.array([min(max(n, 0), _MOST_TIMES) for _, n in pairs], np.uint32)[owners])
    return np.concatenate(keys), np.concatenate(counts)


def _keys(words: Iterable[str], group: Group) -> tuple[Hashes, Indices]:
    text = "".join(["\n" + word[:_LONGEST_WORD].replace("\n", " ") for word in words])
    keys, owners, done = [np.zeros(0, np.uint32)], [np.zeros(0, np.intp)], 0
    for lines in _blocks(tokens.wording(text)):
        hashes, starts, _ = tokens.words(lines)
        breaks = (np.frombuffer(lines, np.uint8) == ord("\n")).nonzero()[0]
        keys.append(keyed(hashes, group))
        owners.append(done + breaks.searchsorted(starts) - 1)
        done += len(breaks)
    return np.concatenate(keys), np.concatenate(owners)


def _blocks(lines: bytes) -> Iterator[bytes]:
    start = 0
    while len(lines) - start > tokens.LONGEST_TEXT:
        end = lines.rindex(b"\n", start, start + tokens.LONGEST_TEXT)
        yield lines[start:end]
        start = end
    yield lines[start:]
