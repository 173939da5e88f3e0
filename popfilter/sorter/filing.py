"""Decides where mail is to go: new mail by its verdict, and other mail by its label."""

import time
from collections.abc import Sequence

from popfilter.models import Delivery
from popfilter.remote.imap.fetched import Fetched
from popfilter.service.delivery.identity import message_id
from popfilter.service.delivery.judging import Arrival, judged
from popfilter.service.sorting.download import download, portions, prefix
from popfilter.sorter.context import Context
from popfilter.store import history, imap_messages, messages
from popfilter.store.imap_messages import Task, TrackedMessage
from popfilter.store.sql import Sql

_PORTION = 100, 8_000_000  # messages and bytes
_COPY_GRACE = 30  # seconds for a client that moves by uploading to delete the original
_GIVE_UP = 3600  # seconds after which a message that the server does not send is left


async def judge_new_mail(context: Context) -> None:
    """Each verdict and the move that it calls for reach the disk together."""
    async with context.home.database.reading() as sql:
        new = await imap_messages.with_task(sql, context.mailbox, Task.JUDGE)
    now = time.time()
    if context.in_daemon:
        new = [it for it in new if not (it.is_copy and it.since > now - _COPY_GRACE)]
    if new and not context.sorting:
        for message in new:
            message.task = Task.AWAIT_READING
        async with context.home.database.writing() as sql:
            await imap_messages.save(sql, new)
        return
    for portion in portions(new, *_PORTION):
        folders = context.folder_map.folders
        fetched = {
            m: it async for m, it in download(context.session, folders, portion) if it.content
        }
        arrivals = [_arrival(context, message, it) for message, it in fetched.items()]
        deliveries = judged(await context.judge(), arrivals)
        for message in portion:
            message.task = None if message.since < now - _GIVE_UP else message.task
        async with context.home.database.writing() as sql:
            await _record(sql, context, list(fetched), deliveries)
            await imap_messages.save(sql, portion)
        context.report.judged += len(deliveries)


def _arrival(context: Context, message: TrackedMessage, fetched: Fetched) -> Arrival:
    start, folder = prefix(fetched), context.folder_map.folders[message.folder_id]
    number = message_id(context.mailbox, f"{folder.uidvalidity}:{message.uid}", start)
    return Arrival(number, context.mailbox, time.time(), start)


async def _record(
    sql: Sql, context: Context, new: Sequence[TrackedMessage], deliveries: Sequence[Delivery]
) -> None:
    """A message that was fetched by POP3 first keeps that row, and the bucket that it has there."""
    keys = [it.extract.key if it.extract else b"" for it in deliveries]
    same = await history.ids_by_key(sql, keys)
    rows = await imap_messages.history_rows(sql, (n for ids in same.values() for n in ids))
    fresh = []
    for message, delivery, key in zip(new, deliveries, keys, strict=True):
        by_pop3 = next((n for n in same.get(key, ()) if not rows[n][0].startswith("imap://")), None)
        if by_pop3:
            message.message_id, (_, bucket_id, message.label_position) = by_pop3, rows[by_pop3]
        else:
            fresh.append(delivery)
            bucket = delivery.verdict.bucket
            message.message_id, bucket_id = delivery.id, bucket.id if bucket else None
        message.task, message.is_copy = Task.AWAIT_READING, False
        message.aim(context.folder_map.folder_of(bucket_id), requested=False)
    await messages.add(sql, fresh)


async def follow_labels(context: Context) -> None:
    """Filing a message in the UI or by command moves it, and taking that back moves it back."""
    folder_map = context.folder_map
    async with context.home.database.reading() as sql:
        found = await imap_messages.relabelled(sql, context.mailbox)
        relabelled = [it for it in found if not it.in_flight and it.task is not Task.CORRECT]
        buckets = await imap_messages.label_buckets(sql, [it.latest_label for it in relabelled])
    if not relabelled:
        return
    watched = {folder.id for folder in folder_map.watched}
    for message in relabelled:
        if message.label_position == 0:
            message.unlabelled_folder_id = message.target_id or message.folder_id
        if bucket_id := buckets.get(message.latest_label):
            target_id = folder_map.folder_of(bucket_id)
        elif (target_id := message.unlabelled_folder_id or 0) not in watched:
            target_id = folder_map.inbox_id
        message.label_position, message.cleaned_up = message.latest_label, False
        message.aim(target_id, requested=True)
    async with context.home.database.writing() as sql:
        await imap_messages.save(sql, relabelled)
