"""Turns what lies in folders, what the user moved and what they read into labels."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

from popfilter.models import Extract, LabelSource
from popfilter.remote.imap.fetched import Fetched
from popfilter.service.sorting.download import download, portions, read
from popfilter.service.teaching import labelling
from popfilter.service.workers import in_pool
from popfilter.sorter.context import Context
from popfilter.store import history, imap_messages, left_alone
from popfilter.store.imap_messages import Task, TrackedMessage
from popfilter.store.sql import Sql

_PORTION = 2000, 60_000_000  # messages and bytes; each portion opens every folder once
_PER_TRANSACTION = 500
_PER_WORKER = 64
_READING_GRACE = 300  # seconds; junk is often opened just before it is moved or deleted


async def learn_corrections(context: Context) -> None:
    home, folder_map = context.home, context.folder_map
    async with home.database.reading() as sql:
        moved = await imap_messages.with_task(sql, context.mailbox, Task.CORRECT)
        recorded = await imap_messages.history_rows(
            sql, filter(None, (m.message_id for m in moved))
        )
    by_bucket = defaultdict(list)
    for message in moved:
        if message.message_id in recorded:
            by_bucket[folder_map.bucket_of(message.folder_id)].append(message)
    for bucket_id, messages in by_bucket.items():
        async with home.teaching() as sql:
            await _done(sql, messages)
            ids = filter(None, (message.message_id for message in messages))
            change = await labelling.file_delivered(sql, ids, bucket_id)
            await imap_messages.settle_labels(sql, change.positions)
        context.report.corrections += len(messages)
    unjudged = [message for message in moved if message.message_id not in recorded]
    context.report.corrections += await _learn(context, unjudged, LabelSource.CORRECTION, True)


async def note_reading(context: Context) -> None:
    """Mail that was read and left in place is evidence for that place."""
    async with context.home.database.reading() as sql:
        found = await imap_messages.with_task(sql, context.mailbox, Task.NOTE_READING)
    before = time.time() - _READING_GRACE
    if read := [
        it for it in found if not (it.target_id or (context.in_daemon and it.since > before))
    ]:
        for message in read:
            message.task = None if message.message_id else Task.LEARN
        async with context.home.teaching() as sql:
            await left_alone.note_read(sql, [it.message_id for it in read if it.message_id])
            await imap_messages.save(sql, read)


async def learn_folders(context: Context) -> None:
    async with context.home.database.reading() as sql:
        found = await imap_messages.with_task(sql, context.mailbox, Task.LEARN, Task.RELEARN)
    for task in (Task.LEARN, Task.RELEARN):
        due = [it for it in found if it.task is task and not it.target_id]
        context.report.learned += await _learn(
            context, due, LabelSource.FOLDER, task is Task.RELEARN
        )


async def _learn(
    context: Context, messages: Sequence[TrackedMessage], source: LabelSource, override: bool
) -> int:
    """In the order given. What cannot be fetched or read is passed over."""
    folder_map, activity, learned = context.folder_map, context.activity, 0
    activity.learned, activity.to_learn = 0, len(messages)
    for portion in portions(messages, *_PORTION):
        extracts = await _extracts(context, portion, source)
        for start in range(0, len(portion), _PER_TRANSACTION):
            part = portion[start : start + _PER_TRANSACTION]
            filed = [
                (extracts[it], folder_map.bucket_of(it.folder_id)) for it in part if it in extracts
            ]
            async with context.home.teaching() as sql:
                if source is LabelSource.FOLDER:  # which never touches the batting average
                    delivered = await history.ids_by_key(sql, [it.key for it, _ in filed])
                    filed = [pair for pair in filed if pair[0].key not in delivered]
                await _done(sql, part)
                change = await labelling.file_extracts(sql, filed, source, override=override)
                await imap_messages.settle_labels(sql, change.positions)
            learned += change.learned
    activity.to_learn = 0
    return learned


async def _extracts(
    context: Context, messages: Sequence[TrackedMessage], source: LabelSource
) -> dict[TrackedMessage, Extract]:
    folders = context.folder_map.folders
    # A folder may have lost its bucket since, and only a rescue counts in one that has none.
    wanted = [
        it for it in messages if folders[it.folder_id].bucket_id or source is LabelSource.CORRECTION
    ]
    order: list[TrackedMessage] = []

    async def batches() -> AsyncIterator[list[Fetched]]:
        batch = []
        async for message, fetched in download(context.session, folders, wanted):
            order.append(message)
            batch.append(fetched)
            context.activity.learned += 1
            if len(batch) == (1 if context.in_daemon else _PER_WORKER):
                yield batch
                batch = []
        if batch:
            yield batch

    texts: list[Extract | None] = []
    if context.in_daemon:  # which must not fork, nor keep the proxy's mail waiting
        async for batch in batches():
            texts += _read_all(batch)
            await asyncio.sleep(0)
    else:
        async with in_pool(_read_all, batches()) as results:
            texts = [text async for result in results for text in result]
    return {message: text for message, text in zip(order, texts, strict=True) if text}


def _read_all(batch: list[Fetched]) -> list[Extract | None]:
    return list(map(read, batch))


async def _done(sql: Sql, messages: Sequence[TrackedMessage]) -> None:
    for message in messages:
        message.task = None
    await imap_messages.save(sql, messages)
