"""Moves mail that was in the inbox already, as its preview showed, and moves it back.

Only the wish is recorded here. The sorter makes the moves, with all its usual care.
"""

from collections.abc import Iterable

from popfilter.config import Account
from popfilter.models import PopfilterError
from popfilter.remote.imap.folders import INBOX
from popfilter.service.home import Home
from popfilter.service.sorting.previews import Suggestion, is_untouched
from popfilter.service.sorting.sessions import turn_at
from popfilter.store import imap_folders, imap_messages
from popfilter.store.imap_messages import Task, TrackedMessage

_PATIENCE = 20.0  # seconds that a page waits for a pass to end


async def accept(home: Home, account: Account, suggestions: Iterable[Suggestion]) -> int:
    """Gives how many will move. What the user has dealt with since the preview stays."""
    _require_sorting(account)
    targets = {it.id: it.target for it in suggestions}
    async with (
        turn_at(home.settings.data_dir, account.mailbox, _PATIENCE),
        home.database.writing() as sql,
    ):
        folders = await imap_folders.of_mailbox(sql, account.mailbox)
        inbox_id = folders[INBOX].id if INBOX in folders else None
        found = await imap_messages.by_id(sql, targets)
        due = [it for it in found if it.folder_id == inbox_id and is_untouched(it)]
        for message in due:
            _send(message, folders[targets[message.id or 0]].id)
            message.cleaned_up = True
        if due:
            await imap_messages.forget_clean_up(sql, account.mailbox)
            await imap_messages.save(sql, due)
    return len(due)


async def undo(home: Home, account: Account) -> int:
    """Gives how many go back. What the user has moved or filed since stays where they put it."""
    _require_sorting(account)
    async with (
        turn_at(home.settings.data_dir, account.mailbox, _PATIENCE),
        home.database.writing() as sql,
    ):
        folders = await imap_folders.of_mailbox(sql, account.mailbox)
        due = [
            it for it in await imap_messages.cleaned_up(sql, account.mailbox) if not it.in_flight
        ]
        for message in due:
            _send(message, folders[INBOX].id)
            message.cleaned_up = False
        await imap_messages.save(sql, due)
    return len(due)


async def progress(home: Home, account: Account) -> tuple[int, int]:
    """How many the last clean-up could take back, and how many moves are still to be made."""
    async with home.database.reading() as sql:
        cleaned = await imap_messages.cleaned_up(sql, account.mailbox)
        return len(cleaned), len(await imap_messages.to_move(sql, account.mailbox))


def _send(message: TrackedMessage, folder_id: int) -> None:
    message.aim(folder_id, requested=True)
    message.task = Task.RELEARN


def _require_sorting(account: Account) -> None:
    if not account.sort:
        raise PopfilterError("Sorting is off, so nothing is moved; turn it on first.")
