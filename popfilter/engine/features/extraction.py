"""The features of a message: hashed words and byte grams, in groups."""

import re
import zlib
from enum import IntEnum

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from popfilter.config import EngineName
from popfilter.engine.features import tokens
from popfilter.engine.features.tokens import Hashes, Indices
from popfilter.engine.results import Place
from popfilter.models import Extract

# Signatures and routing records grow without end, and say what they have to say at once. The end
# of the header is what the sender wrote.
FIELD_READ = 200
HEADER_READ = 3000
TEXT_WORDS_READ = 6000
TEXT_GRAMS_READ = 700  # twice as many rank no better, and neither do grams of the header
MARKUP_READ = 1000

_GROUP_SHIFT = 28
_PEOPLE = re.compile(rb"\n(?:from|to|cc|list-id):.*")


class Group(IntEnum):
    """Ordered so that each learner reads one stretch of a message's sorted keys."""

    HEADER_PAIRS = 0  # neighbouring chunks of the header, which show the software that wrote it
    FIELD_ORDER = 1  # field names, and their pairs
    HEADER_WORDS = 2
    MARKUP = 3
    WORDS = 4  # of the subject and the text
    TEXT_GRAMS = 5
    TITLE_GRAMS = 6  # of the sender and the subject
    SUBJECT = 7  # words, and their pairs
    PEOPLE_GRAMS = 8


_GROUP_KEYS = np.array([group << _GROUP_SHIFT for group in range(len(Group) + 1)], np.uint32)


class Features(Struct, frozen=True):
    keys: Hashes  # sorted and distinct; the group is in the top bits
    edges: list[int]  # where each group starts, and where the last one ends
    sender: int = 0  # a hash of the address

    @classmethod
    def from_keys(cls, keys: Hashes, sender: int = 0) -> "Features":
        return cls(keys, keys.searchsorted(_GROUP_KEYS).tolist(), sender)

    def words(self) -> Hashes:
        return self.keys[self.edges[Group.WORDS] : self.edges[Group.TEXT_GRAMS]]

    def tokens(self) -> Hashes:
        """The words of the header and the links too."""
        return self.keys[self.edges[Group.HEADER_WORDS] : self.edges[Group.TEXT_GRAMS]]


class Scoring(Struct, frozen=True):
    """Log-odds, and on request the part that each feature has in them."""

    log_odds: float
    keys: Hashes | None = None
    weights: NDArray[np.float64] | None = None


class Source(Struct, frozen=True):
    """Features before they lose their place in the message, which explanations need."""

    group: Group
    hashes: Hashes
    place: Place
    data: bytes
    starts: Indices | None = None  # None for grams, which start at every byte


def features(engine: EngineName, extract: Extract) -> Features:
    keys = keys_of(sources(engine, extract))
    keys.sort()
    distinct = np.concatenate((keys[:1], keys[1:].compress(keys[1:] != keys[:-1])))
    # The last address, since a display name may look like one.
    address = extract.sender.rpartition("<")[2].partition(">")[0].partition("(")[0]
    return Features.from_keys(distinct, zlib.crc32(address.strip().lower().encode()))


def keys_of(found: list[Source]) -> Hashes:
    groups = np.array([source.group << _GROUP_SHIFT for source in found], np.uint32)
    hashes = [source.hashes for source in found]
    return _keyed(np.concatenate(hashes), groups.repeat([*map(len, hashes)]))


def keyed(hashes: Hashes, group: Group) -> Hashes:
    return _keyed(hashes, _GROUP_KEYS[group : group + 1])


def _keyed(hashes: Hashes, group_keys: Hashes) -> Hashes:
    keys = tokens.scrambled(hashes)
    keys >>= 32 - _GROUP_SHIFT
    keys |= group_keys
    return keys


def slots(keys: Hashes, bits: int) -> Indices:
    """Rows in a table of 2 ** bits."""
    rows = tokens.scrambled(keys)
    rows >>= 32 - bits
    return rows.astype(np.intp)


def sources(engine: EngineName, extract: Extract) -> list[Source]:
    header = b"\n".join([field[:FIELD_READ] for field in (b"\n" + extract.header).split(b"\n")])
    if len(header) > HEADER_READ:
        header = header[header.index(b"\n", -HEADER_READ) :]
    subject = tokens.wording(extract.subject)[:FIELD_READ]
    text = tokens.wording(extract.text[:TEXT_WORDS_READ])[:TEXT_WORDS_READ]
    markup = tokens.wording(extract.markup[:MARKUP_READ])[:MARKUP_READ]

    # A call into NumPy costs as much as a thousand bytes, so all parts share one pass.
    form = tokens.shape(header) if engine == "margin" else b""
    data = b"%b %b %b %b%b" % (header.lower(), subject, text, markup, form)
    text_at, form_at = len(header) + len(subject) + 1, len(data) - len(form)
    hashes, starts, _ = tokens.words(data, chunks_from=form_at)
    a, b, c, d = starts.searchsorted(
        (len(header), text_at, form_at - len(markup), form_at)
    ).tolist()
    found = [
        Source(Group.HEADER_WORDS, hashes[:a], Place.FIELD, data, starts[:a]),
        Source(Group.WORDS, hashes[a:b], Place.SUBJECT, data, starts[a:b]),
        Source(Group.WORDS, hashes[b:c], Place.BODY, data, starts[b:c]),
        Source(Group.MARKUP, hashes[c:d], Place.MARKUP, data, starts[c:d]),
    ]
    if engine == "graham":
        return found

    pairs, chunks = tokens.pairs(hashes), starts[d:]
    is_name = np.frombuffer(data, np.uint8).take(chunks - 1) == ord("\n")
    names, name_starts = hashes[d:].compress(is_name), chunks.compress(is_name)
    people = b"".join(_PEOPLE.findall(data, 0, len(header)))
    sender = f"\nfrom: {extract.sender[:FIELD_READ]}".encode()
    title = f" {extract.subject[:FIELD_READ]}   ".encode()
    opening = extract.text[:TEXT_GRAMS_READ].encode()[:TEXT_GRAMS_READ]
    return [
        *found,
        Source(Group.HEADER_PAIRS, pairs[d:], Place.FIELD, data, chunks[1:]),
        Source(Group.FIELD_ORDER, names, Place.FIELD, data, name_starts),
        Source(Group.FIELD_ORDER, tokens.pairs(names), Place.FIELD, data, name_starts[1:]),
        Source(Group.TEXT_GRAMS, tokens.grams(tokens.shape(title)), Place.SUBJECT, title),
        Source(Group.TEXT_GRAMS, tokens.grams(tokens.shape(opening)), Place.BODY, opening),
        Source(Group.TITLE_GRAMS, tokens.grams(sender), Place.FIELD, sender),
        Source(Group.TITLE_GRAMS, tokens.grams(title), Place.SUBJECT, title),
        Source(Group.SUBJECT, hashes[a:b], Place.SUBJECT, data, starts[a:b]),
        Source(Group.SUBJECT, pairs[a : max(b - 1, a)], Place.SUBJECT, data, starts[a + 1 : b]),
        Source(Group.PEOPLE_GRAMS, tokens.grams(people), Place.FIELD, people),
    ]
