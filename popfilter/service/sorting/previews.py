"""Shows where mail that is already there would go, judged without having learned that mail."""

import asyncio
import time
from collections.abc import Sequence

from msgspec import Struct, field

from popfilter.config import Account, Settings
from popfilter.models import Extract, Verdict
from popfilter.remote.imap.fetched import ANSWERED, FLAGGED
from popfilter.service.accounts import secrets
from popfilter.service.home import Home, open_home
from popfilter.service.jobs import Job
from popfilter.service.learning.learner import judge_without
from popfilter.service.processes import in_process
from popfilter.service.sorting.download import download, read, within_limit
from popfilter.service.sorting.folder_map import FolderMap, map_folders
from popfilter.service.sorting.sessions import logged_in, turn_at
from popfilter.store import imap_messages
from popfilter.store.imap_messages import TrackedMessage

NEWEST = 40
MAX_CLEANED = 5000
_FOLDS = 4  # so that each message is judged by a model that knows three quarters of the others


class Suggestion(Struct, frozen=True):
    id: int  # of its row
    sender: str
    subject: str
    arrived: int
    folder: str
    target: str
    verdict: Verdict


class Preview(Struct, frozen=True):
    examined: int
    suggestions: list[Suggestion]  # newest first
    made_at: int = field(default_factory=time.time_ns)  # tells it from an old tab's

    @property
    def agreed(self) -> int:
        return sum(it.folder == it.target for it in self.suggestions)


def begin(home: Home, account: Account, *, clean_up: bool) -> Job[Preview]:
    """Of the newest mail of all folders, or for a `clean_up` of what would leave the inbox."""

    async def work() -> Preview:
        # Here, so that a keyring need not ask for another process to be let in.
        secret = await asyncio.to_thread(secrets.read, home.settings, account)
        return await in_process(_preview, home.settings, account, secret, clean_up)

    return Job("The preview", work())


async def _preview(settings: Settings, account: Account, secret: str, clean_up: bool) -> Preview:
    async with open_home(settings) as home:
        folder_map, texts = await _read(home, account, secret, clean_up)
        messages = sorted(texts, key=lambda it: (it.arrived, it.uid), reverse=True)
        async with home.database.reading() as sql:
            known = await imap_messages.count_in(sql, [it.id for it in folder_map.watched])
            labelled = await imap_messages.labelled_by_user(sql, (it.key for it in texts.values()))
        if clean_up:
            messages = [it for it in messages if texts[it].key not in labelled]
        folds = _FOLDS if len(messages) * _FOLDS > known else 1
        verdicts = await held_out_verdicts(home, account, [texts[it] for it in messages], folds)
    suggestions = [
        Suggestion(
            message.id or 0,
            texts[message].sender,
            texts[message].subject,
            message.arrived,
            folder_map.folders[message.folder_id].name,
            _target(folder_map, verdict),
            verdict,
        )
        for message, verdict in zip(messages, verdicts, strict=True)
    ]
    return Preview(
        len(messages), [it for it in suggestions if not clean_up or it.target != it.folder]
    )


def _target(folder_map: FolderMap, verdict: Verdict) -> str:
    bucket_id = verdict.bucket.id if verdict.bucket else None
    return folder_map.folders[folder_map.folder_of(bucket_id)].name


async def _read(
    home: Home, account: Account, secret: str, clean_up: bool
) -> tuple[FolderMap, dict[TrackedMessage, Extract]]:
    async with logged_in(home.settings, account, secret) as session:
        async with turn_at(home.settings.data_dir, account.mailbox):
            folder_map = await map_folders(home, account, session)
        folders = [folder_map.inbox_id] if clean_up else [it.id for it in folder_map.watched]
        async with home.database.reading() as sql:
            found = await imap_messages.newest(sql, folders, MAX_CLEANED if clean_up else NEWEST)
        wanted = within_limit(it for it in found if not clean_up or is_untouched(it))
        texts = {}
        async for message, fetched in download(session, folder_map.folders, wanted):
            handled = clean_up and fetched.flags & {FLAGGED, ANSWERED}
            if not handled and (text := read(fetched)):
                texts[message] = text
    return folder_map, texts


def is_untouched(message: TrackedMessage) -> bool:
    """The user has not said where it belongs, and no move of it is under way."""
    placed = message.moved_by_user or message.is_copy or message.latest_label
    return bool(message.uid) and not (placed or message.target_id)


async def held_out_verdicts(
    home: Home, account: Account, texts: Sequence[Extract], folds: int
) -> list[Verdict]:
    verdicts: dict[int, Verdict] = {}
    for fold in range(min(folds, len(texts))):
        held_out = list(texts[fold::folds])
        judge = await judge_without(home, [text.key for text in held_out])
        found = judge.verdicts(held_out, [account.mailbox] * len(held_out))
        verdicts.update(zip(range(fold, len(texts), folds), found, strict=True))
    return [verdicts[number] for number in range(len(texts))]
