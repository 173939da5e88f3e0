"""The features of messages: hashed words, byte grams and facts, in groups.

A call into NumPy costs as much as a thousand bytes, so a whole batch shares each pass.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import accumulate, chain, pairwise
from zlib import crc32

import numpy as np
from msgspec import Struct

from popfilter.config import EngineName
from popfilter.engine.features import tokens
from popfilter.engine.features.passages import Passages, passages
from popfilter.engine.features.tokens import Hashes, Indices
from popfilter.engine.results import Place
from popfilter.models import Extract

_GROUP_SHIFT = 28


class Group(IntEnum):
    HEADER_PAIRS = 0  # neighbouring chunks of the header, which show the software that wrote it
    FIELD_ORDER = 1  # field names, and their pairs
    HEADER_WORDS = 2
    EVIDENCE = 3  # facts about the sender, the links and disguises
    MARKUP = 4
    WORDS = 5  # of the subject and the text
    TEXT_GRAMS = 6
    TITLE_GRAMS = 7  # of the sender and the subject
    SUBJECT = 8  # words, and their pairs
    PEOPLE_GRAMS = 9
    THREAD = 10  # message IDs, and the subject without its "Re:"


_GROUP_KEYS = np.array([group << _GROUP_SHIFT for group in range(len(Group) + 1)], np.uint32)


class Features(Struct, frozen=True):
    keys: Hashes  # sorted and distinct; the group is in the top bits
    edges: list[int]  # where each group starts, and where the last one ends
    sender: int = 0  # a hash of the address
    authenticated: bool | None = None  # whether the From domain sent it, if the provider says

    def words(self) -> Hashes:
        return self.keys[self.edges[Group.WORDS] : self.edges[Group.TEXT_GRAMS]]

    def tokens(self) -> Hashes:
        """The words of the header and the links too, and the evidence."""
        return self.keys[self.edges[Group.HEADER_WORDS] : self.edges[Group.TEXT_GRAMS]]


class Batch(Struct, frozen=True):
    """The features of several messages, end to end."""

    keys: Hashes
    edges: Indices  # a row for each message, of places in `keys`
    senders: list[int]
    authenticated: list[bool | None]

    @classmethod
    def of(cls, each: Iterable[Features]) -> "Batch":
        return cls.joined(
            [cls(it.keys, np.array([it.edges]), [it.sender], [it.authenticated]) for it in each]
        )

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        if len(batches) < 2:
            return batches[0] if batches else _NO_MESSAGES
        offsets = accumulate((len(it.keys) for it in batches), initial=0)
        return cls(
            np.concatenate([it.keys for it in batches]),
            np.concatenate([it.edges + at for it, at in zip(batches, offsets, strict=False)]),
            [sender for it in batches for sender in it.senders],
            [proof for it in batches for proof in it.authenticated],
        )

    def __len__(self) -> int:
        return len(self.senders)

    def __iter__(self) -> Iterator[Features]:
        """Each has a copy of its keys, so that keeping one message does not keep the batch."""
        starts = self.edges[:, :1]
        edges = (self.edges - starts).tolist()
        places = zip(starts.ravel().tolist(), edges, strict=True)
        keys = [self.keys[start : start + own[-1]].copy() for start, own in places]
        return map(Features, keys, edges, self.senders, self.authenticated)


_NO_MESSAGES = Batch(_GROUP_KEYS[:0], np.zeros((0, len(_GROUP_KEYS)), np.intp), [], [])

Spans = list[tuple[int, int]]


class Source(Struct, frozen=True):
    """Features before they lose their place in the message, which explanations need."""

    group: Group
    place: Place
    hashes: Hashes
    spans: Spans  # the stretch of `hashes` that each message has
    data: bytes = b""
    starts: Indices | None = None  # of each hash in `data`; None for grams, one at every byte
    names: list[str] | None = None  # of each hash, in place of `data`


def features(engine: EngineName, extract: Extract) -> Features:
    (found,) = features_of(engine, [extract])
    return found


def features_of(engine: EngineName, extracts: Sequence[Extract]) -> Batch:
    return Batch.joined([_features(engine, some) for some in _in_passes(extracts)])


def _in_passes(extracts: Sequence[Extract]) -> Iterator[list[Passages]]:
    """As many at a time as one pass can hash."""
    some: list[Passages] = []
    room = tokens.LONGEST_TEXT
    for it in map(passages, extracts):
        size = 2 * len(it.header) + len(it.subject) + len(it.text) + len(it.markup) + 10
        if size > room:
            yield some
            some, room = [], tokens.LONGEST_TEXT
        some.append(it)
        room -= size
    if some:
        yield some


def _features(engine: EngineName, some: list[Passages]) -> Batch:
    found = _sources(engine, some)
    keys, starts = _keys(found)
    of_messages = starts[:: len(found)]
    for start, end in pairwise(of_messages):
        keys[start:end].sort()
    is_new = np.empty(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=is_new[1:-1])
    is_new[of_messages] = True
    kept = is_new[:-1].nonzero()[0]
    # The sources are in the order of their groups, so sorting has left each group where it was.
    groups = [source.group for source in found]
    firsts = [bisect_left(groups, group) for group in range(len(_GROUP_KEYS))]
    places = np.arange(0, len(starts) - 1, len(found))[:, np.newaxis] + firsts
    return Batch(
        keys.take(kept),
        kept.searchsorted(np.array(starts).take(places)),
        [it.sender for it in some],
        [it.authenticated for it in some],
    )


def keys_of(found: list[Source]) -> Hashes:
    return _keys(found)[0]


def _keys(found: list[Source]) -> tuple[Hashes, list[int]]:
    """Message by message and source by source, with where each stretch starts and the last ends."""
    views = [(source.hashes.data, source.spans) for source in found]  # quicker to slice
    by_source = [[view[start:end] for start, end in spans] for view, spans in views]
    stretches = list(chain.from_iterable(zip(*by_source, strict=True)))
    sizes = list(map(len, stretches))
    groups = [source.group << _GROUP_SHIFT for source in found] * len(found[0].spans)
    hashes = np.frombuffer(b"".join(stretches), np.uint32)
    return _keyed(hashes, np.array(groups, np.uint32).repeat(sizes)), [0, *accumulate(sizes)]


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
    return _sources(engine, [passages(extract)])


def _sources(engine: EngineName, some: list[Passages]) -> list[Source]:
    """In the order of their groups."""
    count = len(some)
    headers = [it.header for it in some]
    pieces = [header.lower() for header in headers] + [it.subject for it in some]
    pieces += [it.text for it in some] + [it.markup for it in some]
    pieces += map(tokens.shape, headers) if engine == "margin" else []
    data = b" ".join(pieces)
    offsets = [0, *accumulate([len(piece) + 1 for piece in pieces])]
    hashes, starts, _ = tokens.words(data, chunks_from=offsets[4 * count])
    edges = starts.searchsorted(offsets)
    spans = list(pairwise(edges.tolist()))
    header, subject, text, markup, chunks = (spans[n * count : (n + 1) * count] for n in range(5))
    found = [
        Source(Group.HEADER_WORDS, Place.FIELD, hashes, header, data, starts),
        _named(Group.EVIDENCE, [it.facts for it in some]),
        Source(Group.MARKUP, Place.MARKUP, hashes, markup, data, starts),
        Source(Group.WORDS, Place.SUBJECT, hashes, subject, data, starts),
        Source(Group.WORDS, Place.BODY, hashes, text, data, starts),
    ]
    if engine == "graham":
        return found

    pairs, first_chunk = tokens.pairs(hashes), chunks[0][0]
    before = np.frombuffer(data, np.uint8).take(starts[first_chunk:] - 1)
    at = (before == ord("\n")).nonzero()[0] + first_chunk
    names, name_starts = hashes.take(at), starts.take(at)
    fields = list(pairwise(at.searchsorted(edges[4 * count :]).tolist()))
    name_pairs = tokens.pairs(names)
    titles = [it.title for it in some]
    return [
        Source(Group.HEADER_PAIRS, Place.FIELD, pairs, _paired(chunks), data, starts[1:]),
        Source(Group.FIELD_ORDER, Place.FIELD, names, fields, data, name_starts),
        Source(Group.FIELD_ORDER, Place.FIELD, name_pairs, _paired(fields), data, name_starts[1:]),
        *found,
        _grams(Group.TEXT_GRAMS, Place.SUBJECT, titles, shaped=True),
        _grams(Group.TEXT_GRAMS, Place.BODY, [it.opening for it in some], shaped=True),
        _grams(Group.TITLE_GRAMS, Place.FIELD, [it.from_field for it in some]),
        _grams(Group.TITLE_GRAMS, Place.SUBJECT, titles),
        Source(Group.SUBJECT, Place.SUBJECT, hashes, subject, data, starts),
        Source(Group.SUBJECT, Place.SUBJECT, pairs, _paired(subject), data, starts[1:]),
        _grams(Group.PEOPLE_GRAMS, Place.FIELD, [it.people for it in some]),
        _named(Group.THREAD, [it.thread for it in some], "the conversation that it belongs to"),
    ]


def _paired(spans: Spans) -> Spans:
    return [(start, end - 1 if end > start else end) for start, end in spans]


def _spans(pieces: Sequence[Sequence[object]]) -> Spans:
    return list(pairwise([0, *accumulate(map(len, pieces))]))


def _grams(group: Group, place: Place, pieces: list[bytes], *, shaped: bool = False) -> Source:
    data = b"".join(pieces)
    spans = [(start, end - 3 if end > start + 3 else start) for start, end in _spans(pieces)]
    return Source(group, place, tokens.grams(tokens.shape(data) if shaped else data), spans, data)


def _named(group: Group, lists: list[list[str]], name: str = "") -> Source:
    texts = list(chain.from_iterable(lists))
    hashes = np.fromiter(map(crc32, map(str.encode, texts)), np.uint32, len(texts))
    names = [name] * len(texts) if name else texts
    return Source(group, Place.EVIDENCE, hashes, _spans(lists), names=names)
