"""Reading the history."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

from msgspec import Struct

from popfilter.models import UNCLASSIFIED, Extract, Method, Reason
from popfilter.store import search
from popfilter.store.sql import Sql, rows, value, values, with_table

Sort = Literal["date", "sender", "subject", "score"]

_SELECT = f"""SELECT id, seq, at, account, method, verdict, verdict_id, junk, score, doubt,
    reason, magnet_id, magnet_field, magnet_value, label_id, corrected,
    ifnull((SELECT name FROM buckets WHERE id = ifnull(label_id, verdict_id)), '{UNCLASSIFIED}'),
    sender, subject FROM messages"""
# The indexes spell these in the same way, and are used only as long as they do.
_ORDER = {
    "sender": """ltrim(replace(sender, '"', ''), '< ') COLLATE NOCASE""",
    "subject": "subject COLLATE NOCASE",
    "score": "score",
}
_TO_REVIEW = "label_id IS NULL AND subject IS NOT NULL"
_DOUBTFUL = 0.01
_JUNK_BUCKETS = "(SELECT id FROM buckets WHERE junk)"
_REVIEW_ORDER = f"(junk AND doubt >= {_DOUBTFUL}) DESC, doubt DESC, seq DESC"


class Message(Struct, frozen=True):
    id: int
    seq: int  # the order of arrival
    at: float
    account: str
    method: Method
    verdict: str  # the name that the client got
    verdict_id: int | None
    junk: bool
    score: float
    doubt: float
    reason: Reason
    magnet_id: int | None
    magnet_field: str | None  # these two are the magnet as it was, until the text is purged
    magnet_value: str | None
    label_id: int | None
    corrected: bool
    bucket: str  # where it belongs now
    sender: str | None  # these two are None once the text is purged
    subject: str | None

    @property
    def may_be_struck_ham(self) -> bool:
        return self.junk and self.doubt >= _DOUBTFUL


class Filter(Struct, frozen=True, kw_only=True):
    text: str = ""
    bucket_id: int | None = None
    account: str | None = None
    since: date | None = None
    until: date | None = None
    unsure: bool = False
    corrected: bool = False
    unreviewed_junk: bool = False
    purged_too: bool = False
    before_seq: int | None = None


def _fitting(chosen: Filter, sort: Sort) -> tuple[str, list[object]]:
    """FROM and WHERE, written so that rows come in order and are never sorted."""
    words = chosen.text.strip() and search.match(chosen.text)
    source, has_words = "messages", "+seq IN (SELECT rowid FROM search(?))"
    if sort == "date" and words:
        source, has_words = "search CROSS JOIN messages ON seq = search.rowid", "search MATCH ?"
    tests: dict[str, object] = {
        has_words: words,
        "ifnull(label_id, verdict_id) = ?": chosen.bucket_id,
        "account = ?": chosen.account,
        "+day >= ?": chosen.since and chosen.since.toordinal(),
        "+day <= ?": chosen.until and chosen.until.toordinal(),
        "(ifnull(label_id, verdict_id) IS NULL) = ?": chosen.unsure,
        "corrected = ?": chosen.corrected,
        f"(label_id IS NULL AND verdict_id IN {_JUNK_BUCKETS}) = ?": chosen.unreviewed_junk,
        "seq < ?": chosen.before_seq,
    }
    used = {test: wanted for test, wanted in tests.items() if wanted}
    kept = "1" if chosen.purged_too else "subject IS NOT NULL"
    return f"FROM {source} WHERE {' AND '.join([kept, *used])}", [*used.values()]


async def find(
    sql: Sql, chosen: Filter, limit: int, offset: int = 0, sort: Sort = "date", down: bool = True
) -> list[Message]:
    fitting, parameters = _fitting(chosen, sort)
    arrival = "search.rowid" if chosen.text.strip() else "seq"
    columns = [arrival] if sort == "date" else [_ORDER[sort], "seq"]
    order = ", ".join(f"{column} {'DESC' if down else 'ASC'}" for column in columns)
    query = f"SELECT seq {fitting} ORDER BY {order} LIMIT ? OFFSET ?"
    page = await rows(sql, query, [*parameters, limit, offset])
    return await some(sql, "seq", [seq for (seq,) in page])


async def count(sql: Sql, chosen: Filter) -> int:
    fitting, parameters = _fitting(chosen, "date")
    if chosen.text.strip() and chosen == Filter(text=chosen.text):
        fitting = "FROM search(?)"  # it holds no purged message
    return int(await value(sql, f"SELECT count(*) {fitting}", parameters))


def _to_review(ignored: Sequence[str]) -> str:
    # A test of the account reads every row, so there is none unless it is needed.
    return _TO_REVIEW + " AND account != ?" * len(ignored)


async def to_review(sql: Sql, ignored: Sequence[str], *, unsure: bool, limit: int) -> list[Message]:
    """Junk verdicts that may have struck ham come first, and then the rest by doubt."""
    page = f"""SELECT seq FROM messages WHERE {_to_review(ignored)} AND (verdict_id IS NULL) = ?
        ORDER BY {_REVIEW_ORDER} LIMIT ?"""
    query = f"{_SELECT} WHERE seq IN ({page}) ORDER BY {_REVIEW_ORDER}"
    return await values(sql, Message, query, [*ignored, unsure, limit])


async def waiting(sql: Sql, ignored: Sequence[str]) -> int:
    """How many messages can still be reviewed, but for those of the ignored accounts."""
    query = f"SELECT count(*) FROM messages WHERE {_to_review(ignored)}"
    return int(await value(sql, query, ignored))


async def has_mail(sql: Sql) -> bool:
    return bool(await value(sql, "SELECT EXISTS (SELECT 1 FROM messages)"))


async def some(sql: Sql, column: Literal["id", "seq"], wanted: Sequence[int]) -> list[Message]:
    """In the order asked for, without those that do not exist."""
    query = f"{_SELECT} WHERE {column} IN ({','.join('?' * len(wanted))})"
    found = {getattr(it, column): it for it in await values(sql, Message, query, wanted)}
    return [found[number] for number in dict.fromkeys(wanted) if number in found]


async def extract(sql: Sql, message_id: int) -> Extract | None:
    query = """SELECT key, header, sender, subject, text, markup
        FROM messages JOIN texts USING (seq) WHERE id = ?"""
    found = await rows(sql, query, [message_id])
    return Extract(*found[0]) if found else None


async def ids_by_key(sql: Sql, keys: Sequence[bytes]) -> dict[bytes, list[int]]:
    found: dict[bytes, list[int]] = {}
    query = "SELECT key, id FROM messages WHERE key IN ({table}) ORDER BY seq"
    for key, message_id in await with_table(sql, query, [(key,) for key in keys]):
        found.setdefault(key, []).append(message_id)
    return found
