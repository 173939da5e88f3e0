"""The full-text index of the history. It is filled after a fetch, so that mail never waits."""

import re
from collections.abc import Sequence
from unicodedata import normalize

from popfilter.markup import Markup
from popfilter.spelling import plain_spelling
from popfilter.store import state
from popfilter.store.sql import Sql, rows, value, with_table
from popfilter.text import UNSPACED

_MAX_TERMS = 12
_MIN_PREFIX = 4
_TEXTS = "SELECT seq, sender, subject, text, markup FROM texts JOIN messages USING (seq)"

# Chinese, Japanese, Thai and their neighbours have no spaces, and Korean joins particles to its
# words, so each of their letters is indexed as a word.
_UNSPACED = re.compile(f"([{UNSPACED}\u1000-\u109f\u1780-\u17ff\uac00-\ud7a3])")
# Accents of Latin, Greek and Cyrillic, and the signs that Hebrew and Arabic are typed without.
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670]")
_LATIN = re.compile("[\xe6-\xf6\xf8-\u024f]")
_VARIANTS = tuple(zip("ةىیکٱ", "هييكا", strict=True))


def _folded(text: str) -> str:
    """Removing a message repeats this exactly, so a change takes a migration of the index."""
    if text.isascii():
        return text
    text = normalize("NFC", _MARKS.sub("", normalize("NFD", plain_spelling(text).casefold())))
    for variant, letter in _VARIANTS:
        text = text.replace(variant, letter)
    return " ".join(_UNSPACED.split(_LATIN.sub(_in_ascii, text)))


def _in_ascii(letter: re.Match[str]) -> str:
    """For letters such as ł and ø, whose accent is no mark of its own."""
    from anyascii import anyascii

    return anyascii(letter[0])


def _words(sender: str, subject: str, text: str, markup: str) -> str:
    names = [name for _, name in Markup.parse(markup).attachments]
    return _folded("\n".join([sender, subject, text, *names]))


def match(typed: str) -> str:
    """What the user typed, as a query in which nothing is an operator: all words must occur."""
    terms = [t for t in typed.replace("\0", " ").split() if any(c.isalnum() for c in t)]
    return " ".join(map(_phrase, terms[:_MAX_TERMS])) or '""'


def _phrase(term: str) -> str:
    # Fewer letters begin so many words that looking them all up would be slow.
    is_prefix = len(term) >= _MIN_PREFIX and term[-_MIN_PREFIX:].isalnum()
    return '"' + _folded(term).replace('"', '""') + '"' + "*" * is_prefix


async def is_behind(sql: Sql) -> bool:
    return bool(await value(sql, "SELECT (SELECT max(seq) FROM texts) > indexed_seq FROM state"))


async def extend(sql: Sql, limit: int) -> None:
    query = f"{_TEXTS} WHERE seq > (SELECT indexed_seq FROM state) ORDER BY seq LIMIT ?"
    if fresh := await rows(sql, query, [limit]):
        entries = [(seq, _words(*parts)) for seq, *parts in fresh]
        await with_table(sql, "INSERT INTO search (rowid, words) {table}", entries)
        await state.update(sql, indexed_seq=fresh[-1][0])


async def remove(sql: Sql, seqs: Sequence[tuple[int]]) -> None:
    entries = [("delete", *entry) for entry in await _indexed(sql, seqs)]
    await with_table(sql, "INSERT INTO search (search, rowid, words) {table}", entries)


async def restore(sql: Sql, seqs: Sequence[tuple[int]]) -> None:
    """After `remove` and a change to the text."""
    await with_table(sql, "INSERT INTO search (rowid, words) {table}", await _indexed(sql, seqs))


async def _indexed(sql: Sql, seqs: Sequence[tuple[int]]) -> list[tuple[int, str]]:
    query = _TEXTS + " WHERE seq <= (SELECT indexed_seq FROM state) AND seq IN ({table})"
    return [(seq, _words(*parts)) for seq, *parts in await with_table(sql, query, seqs)]


async def compact(sql: Sql, *, begin: bool) -> bool:
    """Removed words stay in the index until it is merged into one. Returns whether work is left.

    This is FTS5's 'optimize' in short steps, so that a correction never waits for it.
    """
    before = sql.total_changes
    await rows(
        sql, "INSERT INTO search (search, rank) VALUES ('merge', ?)", [-500 if begin else 500]
    )
    return sql.total_changes - before >= 2
