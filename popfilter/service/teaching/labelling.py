"""Teaching: giving labels, taking them back, and erasing examples."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from popfilter.models import Extract, LabelSource
from popfilter.service.home import Home
from popfilter.service.reports.history import require
from popfilter.service.teaching.buckets import require_bucket
from popfilter.store import (
    buckets,
    correspondents,
    examples,
    history,
    imported,
    labels,
    left_alone,
    status,
)
from popfilter.store.examples import Example
from popfilter.store.history import Message
from popfilter.store.labels import Label
from popfilter.store.sql import Sql

__all__ = ["Example"]

MAX_EXAMPLES = 20_000

Filed = tuple[Extract, int]  # a message, and the ID of its bucket


class Change(Struct, frozen=True):
    positions: range  # what `undo` takes; empty when nothing changed
    untrainable: int  # labels that only count, because the message's text is gone
    by_bucket: Counter[int]  # the messages that were learned
    corrected: int  # records in the history
    dropped: int  # old examples that made room

    @property
    def learned(self) -> int:
        return self.by_bucket.total()


class TrainingReport(Struct):
    """What became of saved messages."""

    learned: int = 0
    known: int = 0
    corrected: int = 0
    dropped: int = 0
    by_bucket: dict[int, int] = {}  # what was learned

    def add(self, change: Change, offered: int) -> None:
        self.learned += change.learned
        self.by_bucket = Counter(self.by_bucket) + change.by_bucket
        self.known += offered - change.learned
        self.corrected += change.corrected
        self.dropped += change.dropped


async def label(home: Home, message_ids: Iterable[int], bucket_id: int) -> Change:
    """File delivered messages. It is on the disk when this returns."""
    async with home.teaching() as sql:
        return await file_delivered(sql, message_ids, bucket_id)


async def confirm(home: Home, message_ids: Iterable[int]) -> Change:
    """Agree with the verdicts on those messages that have one, and no label yet."""
    async with home.teaching() as sql:
        current = await buckets.current(sql)
        found = [await require(sql, number) for number in dict.fromkeys(message_ids)]
        agreed = [m for m in found if m.label_id is None]
        return await _give(
            sql, [await _label(sql, m, m.verdict_id) for m in agreed if m.verdict_id in current]
        )


async def undo(home: Home, positions: range) -> list[int]:
    """Take back one change, as if it had never been made. Returns the messages it touched."""
    async with home.teaching() as sql:
        return await labels.undo(sql, positions)


async def undo_latest(home: Home, message_ids: Iterable[int]) -> list[int]:
    """Take back the latest change to each message. Returns those that had one."""
    async with home.teaching() as sql:
        return [n for it in dict.fromkeys(message_ids) for n in await labels.undo_latest(sql, it)]


async def withdraw(home: Home, message_id: int) -> None:
    """Take back every label that a message was given."""
    async with home.teaching() as sql:
        await require(sql, message_id)
        await labels.withdraw(sql, message_id)


async def learn_saved(home: Home, filed: Sequence[Filed], report: TrainingReport) -> Change:
    """Train on saved messages, in this order. One that is in the history corrects that record."""
    async with home.teaching() as sql:
        change = await file_extracts(sql, filed, LabelSource.FOLDER, override=True)
    report.add(change, len(filed))
    return change


async def file_delivered(sql: Sql, message_ids: Iterable[int], bucket_id: int) -> Change:
    await require_bucket(sql, bucket_id)
    found = [await require(sql, number) for number in dict.fromkeys(message_ids)]
    return await _give(sql, [await _label(sql, message, bucket_id) for message in found])


async def file_extracts(
    sql: Sql, filed: Sequence[Filed], source: LabelSource, *, override: bool
) -> Change:
    """Without `override`, only mail that the filter has never met. A repeat's first place wins."""
    first: dict[bytes, Filed] = {}
    for pair in filed:
        first.setdefault(pair[0].key, pair)
    for bucket_id in {bucket_id for _, bucket_id in filed}:
        await require_bucket(sql, bucket_id)
    trained = await examples.buckets_of(sql, [*first])
    delivered = await history.ids_by_key(sql, [*first])
    new = []
    for key, (extract, bucket_id) in first.items():
        if not override and (key in trained or key in delivered):
            continue
        taught = trained.get(key) == bucket_id
        for message in await history.some(sql, "id", delivered[key]) if key in delivered else ():
            if message.label_id != bucket_id or not taught:
                new.append(_of_message(message, bucket_id, extract))
        if not (taught or key in delivered):
            new.append(Label(bucket_id, extract, source))
    return await _give(sql, new)


async def _label(sql: Sql, message: Message, bucket_id: int) -> Label | None:
    """None when it would change nothing."""
    text = await history.extract(sql, message.id) or await examples.of_message(sql, message.id)
    taught = text is None or (await examples.buckets_of(sql, [text.key])).get(text.key) == bucket_id
    if message.label_id == bucket_id and taught:
        return None
    return _of_message(message, bucket_id, text)


def _of_message(message: Message, bucket_id: int, text: Extract | None) -> Label:
    agrees = message.verdict_id == bucket_id
    source = LabelSource.CONFIRMATION if agrees else LabelSource.CORRECTION
    return Label(bucket_id, text, source, message.id)


async def _give(sql: Sql, wanted: Iterable[Label | None]) -> Change:
    new = [it for it in wanted if it]
    positions = await labels.give(sql, new)
    dropped = await examples.trim(sql, MAX_EXAMPLES)
    if dropped:
        await _tell_of_limit(sql)
    return Change(
        positions,
        untrainable=sum(it.extract is None for it in new),
        by_bucket=Counter({it.key: it.bucket_id for it in new if it.extract}.values()),
        corrected=sum(it.source is LabelSource.CORRECTION and bool(it.message_id) for it in new),
        dropped=dropped,
    )


async def _tell_of_limit(sql: Sql) -> None:
    news = (
        f"At most {MAX_EXAMPLES:,} examples are kept, so old ones from the fullest buckets were "
        "dropped. Corrections go last."
    )
    if all(notice.text != news for notice in await status.notices(sql)):
        await status.add_notice(sql, news)


async def example_page(home: Home, bucket_id: int | None, limit: int, offset: int) -> list[Example]:
    async with home.database.reading() as sql:
        return await examples.page(sql, bucket_id, limit, offset)


async def erase(home: Home, positions: Sequence[int]) -> None:
    """Forget examples and their text. The counters keep the labels."""
    async with home.teaching() as sql:
        await examples.erase(sql, positions)


async def start_afresh(home: Home) -> None:
    """Forget all training. Buckets, magnets, the history and the counters stay."""
    async with home.teaching() as sql:
        ever = await buckets.ever(sql)
        for bucket_id in ever:
            await examples.erase_bucket(sql, bucket_id)
            await left_alone.forget(sql, bucket_id, unsure_too=True)
        await correspondents.forget(sql)
        await imported.replace(sql, {bucket_id: {} for bucket_id in ever})
