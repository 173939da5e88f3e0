"""Finds and hashes the words and byte grams of a text, a whole array at a time."""

import re
from operator import add

import numpy as np
from numpy.typing import NDArray

from popfilter.scanning import translate
from popfilter.spelling import plain_spelling
from popfilter.text import UNSPACED

Hashes = NDArray[np.uint32]
Indices = NDArray[np.intp]

LONGEST_TEXT = 192 * 1024  # bytes that one call can hash

_BASE = 0x2C9277B5
_GOLDEN = np.array(0x9E3779B1, np.uint32)
_POWERS, _INVERSE_POWERS = (
    np.full(LONGEST_TEXT + 3, base, np.uint32).cumprod(dtype=np.uint32)
    for base in (_BASE, pow(_BASE, -1, 1 << 32))
)

# Between two letters, a joiner keeps a host name, an IP address or "don't" in one piece.
_LETTER, _LENT = 3, 2
_IN_WORDS = bytes(
    _LETTER if byte > 127 or chr(byte).isalnum() or byte == ord("$") else byte in b".-'_"
    for byte in range(256)
)
_IN_CHUNKS = bytes(_LETTER * (byte > 32) for byte in range(256))
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_SYMBOLS = re.compile(
    "[\x80-\xbf\xd7\xf7\u034f\u060c\u061f\u0964\u2000-\u2bff\u3000-\u303f\ufe00-\ufe6f\ufeff"
    "\uff01-\uff0f\uff1a-\uff20\ufffd\U0001f000-\U0001faff]"
)
_BEYOND_ASCII = re.compile(r"[^\0-\x7f][^\0-\x1f!-\x7f]*+")  # the quickest to search for
_UNSPACED = re.compile(f"[{UNSPACED}]+")


def wording(text: str) -> bytes:
    """Text as `words` wants it. Scripts that have no spaces become overlapping letter pairs."""
    return plain_wording(plain_spelling(text))


def plain_wording(text: str) -> bytes:
    """Of text that is in its plain spelling already."""
    if text.isascii():
        return text.encode().lower()
    return _BEYOND_ASCII.sub(_words_apart, text.lower()).encode(errors="replace")


def _words_apart(run: re.Match[str]) -> str:
    return _UNSPACED.sub(_letter_pairs, _SYMBOLS.sub(" ", run[0]))


def _letter_pairs(run: re.Match[str]) -> str:
    return f" {' '.join(map(add, run[0], run[0][1:])) or run[0]} "


def shape(data: bytes) -> bytes:
    """All digits alike, so that the form of a date, a price or an ID can recur."""
    return translate(data, _ZEROS)


def words(data: bytes, chunks_from: int = LONGEST_TEXT) -> tuple[Hashes, Indices, Indices]:
    """Each word's hash, start and end. From `chunks_from` on, only spaces part words."""
    kinds = translate(data[:chunks_from], _IN_WORDS), translate(data[chunks_from:], _IN_CHUNKS)
    kind = np.frombuffer(b"\0\0%b%b\0\0" % kinds, np.uint8)
    # Two letters around it lend a joiner the bit that it lacks.
    inside = (kind[:-2] & kind[2:] & _LENT | kind[1:-1]) == _LETTER
    edges = (inside[1:] != inside[:-1]).nonzero()[0]
    starts = edges[::2]
    # A polynomial hash of any span follows from two running sums.
    terms = np.frombuffer(b" " + data, np.uint8) * _POWERS[: len(data) + 1]
    sums = np.add.accumulate(terms, out=terms, dtype=np.uint32).take(edges)
    return (sums[1::2] - sums[::2]) * _INVERSE_POWERS.take(starts), starts, edges[1::2]


def grams(data: bytes) -> Hashes:
    """Every four bytes in a row."""
    return np.ndarray(max(len(data) - 3, 0), "<u4", data, 0, (1,)).astype(np.uint32)


def pairs(hashes: Hashes) -> Hashes:
    """Of each with the next."""
    return scrambled(hashes[:-1]) + hashes[1:]


def scrambled(hashes: Hashes) -> Hashes:
    """Only the high bits of the result depend on every bit."""
    return hashes * _GOLDEN
