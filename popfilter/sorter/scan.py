"""Finds what has come to a mailbox's folders, and what has left them, since the last pass."""

from collections import Counter
from collections.abc import Collection
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from popfilter.remote.imap.connection import CommandRefusedError
from popfilter.remote.imap.folders import FolderState
from popfilter.remote.imap.session import ImapSession
from popfilter.service.home import Home
from popfilter.service.sorting.identity import IDENTIFYING, identity
from popfilter.store import imap_messages
from popfilter.store.imap_folders import DISTRUSTED, TrackedFolder

MAX_IDENTIFIED = 20_000  # of one folder in one pass; older mail is only counted
MAX_COPIES = 100  # of one message, likewise; each is weighed against every other


class Look(Enum):
    USUAL = auto()
    FIRST = auto()
    RENUMBERED = auto()  # it has a new UIDVALIDITY
    DISTRUSTED = auto()  # it was missing, or what we knew of it came from a backup
    MISSING = auto()


class Appearance(Struct, frozen=True, eq=False):
    folder_id: int
    uid: int
    identity: bytes | None = None
    arrived: int = 0
    size: int = 0
    flags: frozenset[bytes] = frozenset()


class Scan(Struct):
    folder: TrackedFolder  # as it is now
    look: Look
    gone: set[int] = set()  # UIDs; unless the look is the usual one, all that were known
    appeared: list[Appearance] = []
    deleted: set[int] = set()  # flagged so, which counts as gone
    first_new_uid: int = 1
    passed_unseen: int = 0  # messages that came and went between two passes
    read: set[int] = set()  # of those whose reading is awaited
    flags: dict[int, frozenset[bytes]] = {}  # of those whose move is in flight


def stored_state(folder: TrackedFolder) -> FolderState:
    return FolderState(folder.uidvalidity or 0, folder.uidnext, folder.count, folder.modseq)


async def scan_folder(
    home: Home, session: ImapSession, folder: TrackedFolder, in_flight: Collection[int]
) -> Scan | None:
    """None when a modseq shows that nothing has changed. `in_flight` are UIDs."""
    state = await _opened(session, folder.name)
    if state and state.modseq and state == stored_state(folder) and not in_flight:
        return None
    if state is None or state.uidvalidity != folder.uidvalidity:
        return await _scan_afresh(home, session, folder, state)
    scan = Scan(folder, Look.USUAL, first_new_uid=folder.uidnext)
    async with home.database.reading() as sql:
        count = await imap_messages.count_in(sql, [folder.id])
        filed = await imap_messages.uids(sql, folder.id, folder.uidnext)  # by us, since then
        unread = await imap_messages.unread(sql, folder.id)
    criteria = ["DELETED", f"UID {folder.uidnext}:*", f"UID {min(unread, default=1)}:* SEEN"]
    found = await session.search(*criteria[: 3 if unread else 2]) if state.count else [set()] * 3
    scan.deleted, scan.read = found[0], found[-1] & unread
    recent = {uid for uid in found[1] if uid >= folder.uidnext}
    unknown = recent - scan.deleted - filed
    async with home.database.reading() as sql:
        flagged = await imap_messages.at(sql, folder.id, scan.deleted)
    # Listing a big folder is costly, so it is spared when the numbers add up.
    if flagged or count + len(unknown) + len(scan.deleted) != state.count or filed - recent:
        present = await _present(session, state)
        async with home.database.reading() as sql:
            known = await imap_messages.uids(sql, folder.id)
        scan.gone, unknown = known - present, present - known
    scan.appeared = await identified(session, folder, unknown)
    seen = {uid for uid in recent | filed | unknown if folder.uidnext <= uid < state.uidnext}
    scan.passed_unseen = max(state.uidnext - folder.uidnext - len(seen), 0)
    scan.flags = {it.uid: it.flags async for it in session.fetch(in_flight)}
    scan.folder = advanced(folder, state, max(recent | unknown, default=0))
    return scan


async def _scan_afresh(
    home: Home, session: ImapSession, folder: TrackedFolder, state: FolderState | None
) -> Scan | None:
    async with home.database.reading() as sql:
        known = await imap_messages.uids(sql, folder.id)
    if state is None:
        if folder.uidvalidity == DISTRUSTED and not known:
            return None
        return Scan(replace(folder, uidvalidity=DISTRUSTED), Look.MISSING, known)
    look = {None: Look.FIRST, DISTRUSTED: Look.DISTRUSTED}.get(folder.uidvalidity, Look.RENUMBERED)
    present = await _present(session, state)
    now = advanced(replace(folder, uidnext=1), state, max(present, default=0))
    return Scan(now, look, known, await identified(session, folder, present))


async def _opened(session: ImapSession, name: str) -> FolderState | None:
    if name not in session.folders and name not in await session.list_folders():
        return None
    try:
        return await session.select(name)
    except CommandRefusedError:
        if name in await session.list_folders():
            raise
        return None


async def _present(session: ImapSession, state: FolderState) -> set[int]:
    return (await session.search("UNDELETED"))[0] if state.count else set()


def advanced(folder: TrackedFolder, state: FolderState, last_uid: int) -> TrackedFolder:
    """Mail may have come after the folder was opened, and some servers give no UIDNEXT."""
    return replace(
        folder,
        uidvalidity=state.uidvalidity,
        uidnext=max(folder.uidnext, state.uidnext, last_uid + 1),
        count=state.count,
        modseq=state.modseq,
    )


async def identified(
    session: ImapSession, folder: TrackedFolder, uids: Collection[int]
) -> list[Appearance]:
    """In the order of their UIDs. One that the server does not describe has no identity."""
    ordered = sorted(uids)
    section = "" if session.is_gmail else IDENTIFYING
    found, copies = {}, Counter[bytes]()
    async for it in session.fetch(ordered[-MAX_IDENTIFIED:], section):
        known_by = identity(it)
        copies[known_by] += 1
        if copies[known_by] <= MAX_COPIES:
            found[it.uid] = Appearance(folder.id, it.uid, known_by, it.arrived, it.size, it.flags)
    return [found.get(uid) or Appearance(folder.id, uid) for uid in ordered]
