"""Teaching: giving labels, taking them back, and erasing examples."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from popfilter.models import Bucket, Extract
from popfilter.service.home import Home
from popfilter.service.reports.history import require
from popfilter.service.teaching.buckets import require_bucket
from popfilter.store import buckets, examples, history, imported, labels
from popfilter.store.examples import Example
from popfilter.store.history import Message
from popfilter.store.labels import Label
from popfilter.store.sql import Sql

__all__ = ["Example"]

MAX_EXAMPLES = 20_000


class Change(Struct, frozen=True):
    positions: range  # what `undo` takes; empty when nothing changed
    untrainable: int  # labels that only count, because the message's text is gone


class TrainingReport(Struct):
    """What became of saved messages."""

    learned: int = 0
    known: int = 0
    corrected: int = 0  # records in the history
    dropped: int = 0  # old examples that made room


async def label(home: Home, message_ids: Iterable[int], bucket_id: int) -> Change:
    """File delivered messages. It is on the disk when this returns."""
    async with home.teaching() as sql:
        await require_bucket(sql, bucket_id)
        found = [await require(sql, number) for number in dict.fromkeys(message_ids)]
        return await _give(sql, [await _label(sql, message, bucket_id) for message in found])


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


async def withdraw(home: Home, message_id: int) -> None:
    """Take back every label that a message was given."""
    async with home.teaching() as sql:
        await require(sql, message_id)
        await labels.withdraw(sql, message_id)


async def learn(
    home: Home, extracts: Sequence[Extract], bucket: Bucket, report: TrainingReport
) -> None:
    """Train on saved messages. One that is in the history corrects that record."""
    unique = {extract.key: extract for extract in reversed(extracts)}
    keys = list(dict.fromkeys(extract.key for extract in extracts))
    async with home.teaching() as sql:
        await require_bucket(sql, bucket.id)
        trained = await examples.buckets_of(sql, keys)
        delivered = await history.ids_by_key(sql, keys)
        new: list[Label] = []
        for key in keys:
            records = [await require(sql, number) for number in delivered.get(key, ())]
            taught = trained.get(key) == bucket.id
            new += [
                Label(bucket.id, unique[key], m.id, m.verdict_id != bucket.id)
                for m in records
                if m.label_id != bucket.id or not taught
            ]
            if not (records or taught):
                new.append(Label(bucket.id, unique[key], correction=key in trained))
        await labels.give(sql, new)
        dropped = await examples.trim(sql, MAX_EXAMPLES)
    learned = len({it.key for it in new})
    report.learned += learned
    report.known += len(extracts) - learned
    report.corrected += sum(it.correction for it in new if it.message_id is not None)
    report.dropped += dropped


async def _label(sql: Sql, message: Message, bucket_id: int) -> Label | None:
    """None when it would change nothing."""
    text = await history.extract(sql, message.id) or await examples.of_message(sql, message.id)
    taught = text is None or (await examples.buckets_of(sql, [text.key])).get(text.key) == bucket_id
    if message.label_id == bucket_id and taught:
        return None
    return Label(bucket_id, text, message.id, correction=message.verdict_id != bucket_id)


async def _give(sql: Sql, wanted: Iterable[Label | None]) -> Change:
    new = [it for it in wanted if it]
    positions = await labels.give(sql, new)
    await examples.trim(sql, MAX_EXAMPLES)
    return Change(positions, sum(it.extract is None for it in new))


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
        await imported.replace(sql, {bucket_id: {} for bucket_id in ever})
