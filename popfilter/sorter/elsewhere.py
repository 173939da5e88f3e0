"""Looks into folders that are not watched: Sent, and those that rescued mail may have gone to."""

import contextlib
from collections.abc import AsyncIterator, Collection, Mapping

from msgspec.structs import replace

from popfilter.mail.prefix import HEADER_BYTES
from popfilter.remote.imap.connection import CommandRefusedError
from popfilter.remote.imap.fetched import DELETED
from popfilter.remote.imap.folders import FolderState
from popfilter.service.learning.correspondents import SentAddresses
from popfilter.sorter.context import Context
from popfilter.sorter.scan import MAX_IDENTIFIED, Look, Scan, advanced, identified
from popfilter.special_folders import FolderRole
from popfilter.store import imap_folders
from popfilter.store.imap_folders import TrackedFolder

_ADDRESSES = "[HEADER.FIELDS (FROM SENDER TO CC BCC)]"
_OTHER_ARRIVALS = 200  # that may have come to a folder after the mail that is sought


def unwatched(context: Context, roles: Collection[FolderRole | None]) -> list[str]:
    watched = {folder.name for folder in context.folder_map.watched}
    return [n for n, it in context.session.folders.items() if it.role in roles and n not in watched]


async def read_sent(context: Context, names: list[str], states: Mapping[str, FolderState]) -> None:
    """Notes the people whom the user has written to."""
    sent, folders = SentAddresses(), []
    async for folder, uids in _arrivals(context, names, states):
        with contextlib.suppress(CommandRefusedError):
            async for message in context.session.fetch(uids[-MAX_IDENTIFIED:], _ADDRESSES):
                sent.read(message.content[:HEADER_BYTES])
            folders.append(folder)
    if folders:
        await sent.save(context.home)
        async with context.home.database.writing() as sql:
            await imap_folders.save(sql, folders)


async def seek(context: Context, sought: Collection[bytes]) -> list[Scan]:
    """Finds these identities among what has lately come to other folders than Trash and Sent."""
    session, scans = context.session, []
    names = _destinations(context)
    async for folder, uids in _arrivals(context, names, await session.states(names)):
        with contextlib.suppress(CommandRefusedError):
            found = await identified(session, folder, uids[-len(sought) - _OTHER_ARRIVALS :])
            appeared = [it for it in found if it.identity in sought and DELETED not in it.flags]
            scans.append(Scan(folder, Look.USUAL, appeared=appeared))
    return scans


async def skip_arrivals(context: Context) -> None:
    """Keeps `seek` from finding what those folders hold now."""
    states = await context.session.states(_destinations(context))
    tracked = await _tracked(context, states)
    folders = [advanced(replace(tracked[name], uidnext=1), it, 0) for name, it in states.items()]
    if changed := {it.id: it for it in folders if it != tracked[it.name]}:
        async with context.home.database.writing() as sql:
            await imap_folders.save(sql, changed.values())
        context.folder_map.folders.update(changed)


def _destinations(context: Context) -> list[str]:
    # Gmail's All Mail lacks what is in Spam, and is where archiving puts it.
    all_mail = [FolderRole.ALL] * context.session.is_gmail
    return unwatched(context, [None, FolderRole.ARCHIVE, FolderRole.JUNK, *all_mail])


async def _tracked(context: Context, names: Collection[str]) -> dict[str, TrackedFolder]:
    """All folders by name, after adding those of these that are new to us."""
    folders = context.folder_map.folders
    tracked = {folder.name: folder for folder in folders.values()}
    if untracked := [name for name in names if name not in tracked]:
        async with context.home.database.writing() as sql:
            for name in untracked:
                tracked[name] = folder = await imap_folders.add(sql, context.mailbox, name)
                folders[folder.id] = folder
    return tracked


async def _arrivals(
    context: Context, names: list[str], states: Mapping[str, FolderState]
) -> AsyncIterator[tuple[TrackedFolder, list[int]]]:
    """Opens each folder that has new UIDs. Gives it as it is to be saved, and those UIDs."""
    session, tracked = context.session, await _tracked(context, names)
    for name in names:
        folder, state = tracked[name], states.get(name)
        if state and (state.uidvalidity, state.uidnext) == (folder.uidvalidity, folder.uidnext):
            continue
        try:
            state = await session.select(name)
            if state.uidvalidity != folder.uidvalidity:
                folder.uidnext = 1
            (found,) = await session.search(f"UID {folder.uidnext}:*") if state.count else [set()]
        except CommandRefusedError:
            continue  # such as a shared folder that may be listed but not read
        uids = sorted(uid for uid in found if uid >= folder.uidnext)
        yield advanced(folder, state, max(uids, default=0)), uids
