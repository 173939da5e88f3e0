"""Which folder of a mailbox stands for which bucket."""

import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from popfilter.config import Account
from popfilter.models import Bucket
from popfilter.remote.imap.connection import CommandRefusedError
from popfilter.remote.imap.folders import INBOX, ServerFolder
from popfilter.remote.imap.session import ImapSession
from popfilter.service.home import Home
from popfilter.service.teaching import buckets
from popfilter.special_folders import FolderRole
from popfilter.store import imap_folders
from popfilter.store.imap_folders import TrackedFolder

NEVER_LEARNED = (FolderRole.TRASH, FolderRole.DRAFTS)
_DEFAULT_IDS = {"inbox": 1, "spam": 2}  # which find these buckets under any name


@dataclass(frozen=True)
class FolderMap:
    folders: dict[int, TrackedFolder]  # by ID: every one that the sorter has looked at
    targets: dict[int, int]  # a folder's ID, by its bucket's
    buckets: dict[int, Bucket]
    inbox_id: int
    junk_id: int | None
    untaught: frozenset[str]  # the names of Trash, Drafts, and junk folders that have no bucket
    refusal: CommandRefusedError | None  # to create a folder, whose bucket then has none

    @property
    def watched(self) -> list[TrackedFolder]:
        """The inbox comes last."""
        found = (it for it in self.folders.values() if it.bucket_id is not None)
        return sorted(found, key=lambda it: it.id == self.inbox_id)

    def folder_of(self, bucket_id: int | None) -> int:
        """Unsure mail belongs in the inbox, and so does good mail whose bucket has no folder."""
        bucket = self.buckets.get(bucket_id or 0)
        if bucket is None:
            return self.inbox_id
        return self.targets.get(bucket.id) or (bucket.junk and self.junk_id) or self.inbox_id

    def bucket_of(self, folder_id: int) -> int:
        """A folder that is not watched holds ordinary good mail, as the inbox does."""
        return self.folders[folder_id].bucket_id or self.folders[self.inbox_id].bucket_id or 0

    def teaches(self, folder_id: int) -> bool:
        return self.folders[folder_id].name not in self.untaught

    def is_junk(self, folder_id: int) -> bool:
        bucket = self.buckets.get(self.folders[folder_id].bucket_id or 0)
        return bucket is not None and bucket.junk


def find_folder(typed: str, names: Collection[str]) -> str | None:
    """As typed, or else in any letter case, with "/" between levels, and below INBOX or not."""
    wanted = unicodedata.normalize("NFC", typed)
    if wanted in names:
        return wanted
    return next((name for name in sorted(names) if _loosely(name) == _loosely(wanted)), None)


def _loosely(name: str) -> str:
    return name.strip().casefold().replace(".", "/").removeprefix("inbox/")


def junk_folder(listed: Mapping[str, ServerFolder], in_use: Collection[str] = ()) -> str | None:
    """By its mark, or else by its name. "Spam" is likelier than "Old spam" or "Work/Spam"."""
    found = (it for it in listed.values() if it.role is FolderRole.JUNK)
    best = min(
        found,
        key=lambda it: (not it.marked, it.name not in in_use, len(it.levels), len(it.name)),
        default=None,
    )
    return best.name if best else None


async def map_folders(
    home: Home, account: Account, session: ImapSession, *, dry_run: bool = False
) -> FolderMap:
    """Creates the buckets, and for sorting the folders, that are named and have never existed."""
    async with home.database.reading() as sql:
        tracked = await imap_folders.of_mailbox(sql, account.mailbox)
    current, named = await _named_buckets(home, account)
    in_use = [name for name, folder in tracked.items() if folder.bucket_id]
    places, refusal = await _places(account, session, named, in_use, dry_run)
    watched = {name: bucket_id for bucket_id, name in reversed(places.items())}
    watched.setdefault(
        INBOX, named.get("inbox") or min(b.id for b in current.values() if not b.junk)
    )
    await _track(home, account.mailbox, tracked, watched)
    targets = {bucket_id: tracked[name].id for bucket_id, name in places.items()}
    junk_ids = [
        targets[n] for n in (named.get("spam"), *targets) if n in targets and current[n].junk
    ]
    untaught = (
        name
        for name, it in session.folders.items()
        if it.role in NEVER_LEARNED or (it.role is FolderRole.JUNK and name not in watched)
    )
    return FolderMap(
        {folder.id: folder for folder in tracked.values()},
        targets,
        current,
        tracked[INBOX].id,
        junk_ids[0] if junk_ids else None,
        frozenset(untaught),
        refusal,
    )


async def _places(
    account: Account,
    session: ImapSession,
    named: Mapping[str, int],
    in_use: Collection[str],
    dry_run: bool,
) -> tuple[dict[int, str], CommandRefusedError | None]:
    """The server's name for each bucket's folder."""
    junk = junk_folder(session.folders, in_use) or "Junk"
    table = {name.strip().lower(): folder for name, folder in account.folders.items()}
    table |= {name: it for name, it in (("inbox", INBOX), ("spam", junk)) if name not in table}
    places: dict[int, str] = {}
    refusal = None
    for name, typed in table.items():
        if name in named:
            known = find_folder(typed, session.folders) or find_folder(typed, in_use)
            if not known and account.sort and session.can_move:
                try:
                    known = typed if dry_run else await _create(session, typed)
                except CommandRefusedError as error:
                    refusal = error
            if known:
                places.setdefault(named[name], known)
    return places, refusal


async def _create(session: ImapSession, typed: str) -> str | None:
    if not find_folder(typed, await session.list_folders()):  # another process may have
        await session.create(typed)
    return find_folder(typed, session.folders)


async def _named_buckets(home: Home, account: Account) -> tuple[dict[int, Bucket], dict[str, int]]:
    """A name follows its bucket through a rename, and does not bring back one that was deleted."""
    async with home.database.reading() as sql:
        before = await imap_folders.named_buckets(sql, account.mailbox)
    current, ids = await buckets.current(home), {}
    for name in [*account.folders, *_DEFAULT_IDS]:
        key = name.strip().lower()
        bucket = buckets.named(current.values(), name)
        if not (bucket or key in before or key in _DEFAULT_IDS):
            bucket, _ = await buckets.find_or_create(home, name, junk=False)
            current[bucket.id] = bucket
        ids[key] = bucket.id if bucket else before.get(key) or _DEFAULT_IDS[key]
    if ids != before:
        async with home.database.writing() as sql:
            await imap_folders.name_buckets(sql, account.mailbox, ids)
    return current, {name: bucket_id for name, bucket_id in ids.items() if bucket_id in current}


async def _track(
    home: Home, mailbox: str, tracked: dict[str, TrackedFolder], watched: Mapping[str, int]
) -> None:
    """A folder that gets a bucket, or another one, is looked at as if for the first time."""
    if {name: it.bucket_id for name, it in tracked.items() if it.bucket_id} == watched:
        return
    async with home.database.writing() as sql:
        for name in watched.keys() - tracked.keys():
            tracked[name] = await imap_folders.add(sql, mailbox, name)
        for name, folder in tracked.items():
            if folder.bucket_id != watched.get(name):
                folder.bucket_id, folder.uidvalidity = watched.get(name), None
        await imap_folders.save(sql, tracked.values())
