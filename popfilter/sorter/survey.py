"""Brings what we know of a mailbox up to date with the server, in one transaction."""

import asyncio
import itertools
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping

from popfilter.remote.imap.fetched import DELETED
from popfilter.remote.imap.folders import FolderState
from popfilter.service.sorting.download import within_limit
from popfilter.sorter.context import Context
from popfilter.sorter.elsewhere import seek, skip_arrivals
from popfilter.sorter.reconcile import Double, Outcome, Reconciler
from popfilter.sorter.scan import Look, Scan, scan_folder, stored_state
from popfilter.store import imap_folders, imap_messages, left_alone
from popfilter.store.imap_folders import TrackedFolder
from popfilter.store.imap_messages import Task, TrackedMessage

_AT_ONCE = 60  # seconds within which moves count as one, since IDLE shows them piecemeal
_DAY = 86_400
_REMEMBERED = 90 * _DAY  # a message that has gone, in case it comes back
_AWAITED = 30 * _DAY  # the reading of a message


async def survey(context: Context, states: Mapping[str, FolderState]) -> None:
    """A folder is passed over if `states` shows it as it was."""
    home, session, folder_map = context.home, context.session, context.folder_map
    async with home.database.reading() as sql:
        moving = await imap_messages.to_move(sql, context.mailbox)
    in_flight = [message for message in moving if message.in_flight]
    scans = await _scans(context, in_flight, states)
    if not scans:
        return
    known = await _concerned(context, scans.values(), in_flight)
    if sought := _sought(context, scans, known):
        found = await seek(context, sought)
        scans |= {scan.folder.id: scan for scan in found}
    elif any(_has_new_junk(context, scan) for scan in scans.values()):
        # A copy that lies elsewhere already, as by a rule, is no rescue when the junk is emptied.
        await skip_arrivals(context)
    now = time.time()
    async with home.database.reading() as sql:
        recent = await imap_messages.user_moves(sql, context.mailbox, now - _AT_ONCE)
    reconciler = Reconciler(folder_map, scans, now, by_copying=session.moves_by_copying)
    outcome = await asyncio.to_thread(reconciler.run, known, recent if context.in_daemon else 0)
    _limit_learning(outcome.changed)
    # Before the commit, so that after a crash the same facts lead to the same removal.
    if await _remove_surplus(context, scans, outcome.doubles):
        await _commit(context, scans, outcome, now)


async def _scans(
    context: Context, in_flight: list[TrackedMessage], states: Mapping[str, FolderState]
) -> dict[int, Scan]:
    session, watched = context.session, context.folder_map.watched
    scans = {}
    for folder in watched:
        uids = [it.uid for it in in_flight if it.uid and it.folder_id == folder.id]
        changed = uids or states.get(folder.name) != stored_state(folder)
        if changed and (scan := await scan_folder(context.home, session, folder, uids)):
            scans[folder.id] = scan
    quiet = all(_is_quiet(it, context.folder_map.folders[n]) for n, it in scans.items())
    return {} if quiet and not in_flight else scans


def _is_quiet(scan: Scan, before: TrackedFolder) -> bool:
    return scan.folder == before and not (scan.gone or scan.appeared or scan.read)


def _has_new_junk(context: Context, scan: Scan) -> bool:
    before = context.folder_map.folders[scan.folder.id]
    return context.folder_map.is_junk(before.id) and scan.folder.uidnext != before.uidnext


async def _concerned(
    context: Context, scans: Iterable[Scan], in_flight: list[TrackedMessage]
) -> list[TrackedMessage]:
    gone, identities = [], set()
    async with context.home.database.reading() as sql:
        for scan in scans:
            gone += await imap_messages.at(sql, scan.folder.id, scan.gone)
            identities |= {it.identity for it in scan.appeared if it.identity}
        identities |= {it.identity for it in (*gone, *in_flight) if it.identity}
        known = await imap_messages.by_identity(sql, context.folder_map.folders, identities)
    return known + [message for message in gone if not message.identity]


def _sought(context: Context, scans: dict[int, Scan], known: list[TrackedMessage]) -> set[bytes]:
    """What has left a junk folder for no watched one, and what we may have copied."""
    appeared = {it.identity for scan in scans.values() for it in scan.appeared}
    sought = set()
    for message in known:
        scan = scans.get(message.folder_id)
        gone = scan and scan.look is Look.USUAL and message.uid in scan.gone
        rescued = gone and context.folder_map.is_junk(message.folder_id)
        moving = message.in_flight and message.uid
        if (rescued and message.identity not in appeared) or (
            moving and (context.session.moves_by_copying or message.identity not in appeared)
        ):
            sought.add(message.identity)
    return set(filter(None, sought))


def _limit_learning(messages: list[TrackedMessage]) -> None:
    """Each folder's newest message, then each one's second newest, until a limit is reached."""
    folders = defaultdict(list)
    for message in sorted(messages, key=lambda it: (it.arrived, it.uid or 0), reverse=True):
        if message.task is Task.LEARN:
            folders[message.folder_id].append(message)
    in_turn = list(filter(None, itertools.chain(*itertools.zip_longest(*folders.values()))))
    for message in in_turn[len(within_limit(in_turn)) :]:
        message.task = None


async def _remove_surplus(context: Context, scans: dict[int, Scan], doubles: list[Double]) -> bool:
    """False if things have changed since the scans.

    Those are not of one moment, so a message that the user was moving can seem to be there twice.
    Hence each copy that is to stay is seen once more before the other goes.
    """
    session = context.session
    if context.dry_run or "UIDPLUS" not in session.capabilities:
        return True
    routes = defaultdict(list)
    for double in doubles:
        routes[double.kept.folder_id, double.surplus.folder_id].append(double)
    for (keeping, losing), found in routes.items():
        if not await _open(context, scans[keeping].folder):
            return False
        flags = {it.uid: it.flags async for it in session.fetch(it.kept.uid for it in found)}
        if any(DELETED in flags.get(it.kept.uid, {DELETED}) for it in found):
            return False
        for double in found:
            if missing := double.surplus.flags - double.kept.flags:
                await session.add_flags(double.kept.uid, missing)
        if not await _open(context, scans[losing].folder):
            return False
        await session.remove([it.surplus.uid for it in found])
    return True


async def _open(context: Context, folder: TrackedFolder) -> bool:
    state = await context.session.select(folder.name, writable=True)
    return state.uidvalidity == folder.uidvalidity


async def _commit(context: Context, scans: dict[int, Scan], outcome: Outcome, now: float) -> None:
    for scan in scans.values():
        dates = (it.arrived for it in scan.appeared if it.arrived <= now)
        scan.folder.newest = max(scan.folder.newest, max(dates, default=0))
    home = context.home
    async with home.teaching() if outcome.unusable else home.database.writing() as sql:
        await imap_messages.delete(sql, outcome.merged)
        await imap_messages.save(sql, outcome.changed)
        for scan in scans.values():
            await imap_messages.note_read(sql, scan.folder.id, scan.read, now)
        await left_alone.note_unusable(sql, outcome.unusable)
        await imap_folders.save(sql, [scan.folder for scan in scans.values()])
        await imap_messages.forget_gone(sql, now - _REMEMBERED)
        await imap_messages.stop_awaiting(sql, context.mailbox, now - _AWAITED)
    context.folder_map.folders.update({n: scan.folder for n, scan in scans.items()})
