"""Moves mail. The intent is on the disk before the server hears of it."""

import time
from collections import defaultdict
from collections.abc import Sequence

from popfilter.mail.headers import header_fields
from popfilter.remote.imap.connection import CommandRefusedError
from popfilter.remote.imap.fetched import ANSWERED, DELETED, FLAGGED, SEEN, Fetched
from popfilter.service.sorting.identity import IDENTIFYING, identity
from popfilter.sorter.context import Context
from popfilter.store import imap_messages, left_alone
from popfilter.store.imap_folders import TrackedFolder
from popfilter.store.imap_messages import Task, TrackedMessage

_PER_COMMAND = 200
_HANDLED = {SEEN, FLAGGED, ANSWERED}  # the user got to it first


async def move_mail(context: Context) -> bool:
    """Whether a move is left whose outcome a survey must find, or that had to wait for another.

    A refusal is raised only after the other folders have had their turn.
    """
    async with context.home.database.reading() as sql:
        due = await imap_messages.to_move(sql, context.mailbox)
    watched = {folder.id for folder in context.folder_map.watched} if context.sorting else set()
    await _leave(context, [it for it in due if it.target_id not in watched and not it.in_flight])
    # One copy of a message at a time, or a crash would leave no telling which had moved.
    routes, taken, refusal = defaultdict(list), {it.identity for it in due if it.in_flight}, None
    for message in due:
        if message.target_id and not message.in_flight:
            if context.dry_run or message.identity not in taken:
                routes[message.folder_id, message.target_id].append(message)
            taken.add(message.identity)
    for route, messages in routes.items():
        source, target = (context.folder_map.folders[folder_id] for folder_id in route)
        try:
            for start in range(0, len(messages), _PER_COMMAND):
                await _move(context, source, target, messages[start : start + _PER_COMMAND])
        except CommandRefusedError as error:
            refusal = error
    if refusal:
        raise refusal
    return not context.dry_run and any(message.target_id for message in due)


async def _move(
    context: Context, source: TrackedFolder, target: TrackedFolder, due: Sequence[TrackedMessage]
) -> None:
    session = context.session
    if not context.dry_run and target.name not in session.folders:
        await session.create(target.name)
    state = await session.select(source.name, writable=not context.dry_run)
    if state.uidvalidity != source.uidvalidity:
        return
    ready = await _still_to_move(context, due)
    if context.dry_run:
        context.report.planned += [_described(it, source, target) for it in ready.values()]
    if context.dry_run or not ready:
        return
    await _set_in_flight(context, list(ready), True)
    try:
        places = await session.transfer([it.uid for it in ready.values()], target.name)
    except CommandRefusedError:
        if session.moves_by_copying:
            await _set_in_flight(context, list(ready), False)
        await session.list_folders()  # the target may be gone, and is then made next time
        raise
    done = await session.remove(places) if session.moves_by_copying else places.keys()
    for message, fetched in ready.items():
        if fetched.uid in done and places[fetched.uid].uidvalidity == target.uidvalidity:
            message.folder_id, message.uid = target.id, places[fetched.uid].uid
            message.target_id, message.in_flight, message.is_copy = None, False, False
            message.since, message.moved_by_user = time.time(), False
    async with context.home.database.writing() as sql:
        await imap_messages.save(sql, ready)
    context.report.moved[target.name] += len(ready)


async def _still_to_move(
    context: Context, due: Sequence[TrackedMessage]
) -> dict[TrackedMessage, Fetched]:
    """A last look, to see that each UID is the message that we mean, and is still untouched."""
    by_uid = {message.uid: message for message in due if message.uid}
    ready, stay = {}, []
    async for fetched in context.session.fetch(by_uid, IDENTIFYING):
        message = by_uid[fetched.uid]
        handled = fetched.flags & _HANDLED and not message.requested
        if handled or DELETED in fetched.flags or identity(fetched) != message.identity:
            stay.append(message)
        else:
            ready[message] = fetched
    await _leave(context, stay)
    return ready


async def _leave(context: Context, messages: Sequence[TrackedMessage]) -> None:
    """They stay in a place that is not their verdict's, which then teaches nothing."""
    if not messages:
        return
    for message in messages:
        message.target_id, message.cleaned_up = None, False
        message.task = message.task if message.task is Task.CORRECT else None
    async with context.home.teaching() as sql:
        await left_alone.note_unusable(sql, [it.message_id for it in messages if it.message_id])
        await imap_messages.save(sql, messages)


async def _set_in_flight(context: Context, messages: Sequence[TrackedMessage], on: bool) -> None:
    for message in messages:
        message.in_flight = on
    async with context.home.database.writing() as sql:
        await imap_messages.save(sql, messages)


def _described(fetched: Fetched, source: TrackedFolder, target: TrackedFolder) -> str:
    header = fetched.content.replace(b"\r\n", b"\n")
    fields = {name.lower(): value for name, value in reversed(header_fields(header))}
    return f"{source.name} -> {target.name}: {fields.get('from', '')}: {fields.get('subject', '')}"
