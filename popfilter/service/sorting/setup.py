"""Setting up an IMAP account: the test login, its folders, and which become buckets."""

import asyncio
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from popfilter.config import Account, Settings
from popfilter.models import FieldError, PopfilterError
from popfilter.remote.imap.folders import INBOX, ServerFolder
from popfilter.service.accounts import editing, secrets
from popfilter.service.accounts.logins import OAuthFlow
from popfilter.service.home import Home
from popfilter.service.sorting.folder_map import find_folder, junk_folder
from popfilter.service.sorting.sessions import logged_in
from popfilter.service.teaching import buckets
from popfilter.special_folders import FolderRole, bucket_name
from popfilter.store import imap_folders

MAX_LISTED = 200  # folders, the fullest first
_PROPOSED = 8
_ENOUGH = 10  # messages, for a folder to be proposed as a bucket
_REACHING = ("host", "user", "port", "tls", "ca_file", "oauth_client_id", "oauth_authority")


class Choice(Struct, frozen=True):
    folder: str
    count: int | None  # None if it does not exist yet
    bucket: str
    chosen: bool


class FolderPlan(Struct, frozen=True):
    inbox: int  # messages
    junk: str
    junk_choices: dict[str, int | None]  # with their counts
    choices: list[Choice]
    sent: list[str]
    unlisted: int
    can_move: bool


class Draft(Struct):
    """An account on its way through the guide. Nothing is learned or saved until it is accepted."""

    account: Account
    old_name: str = ""
    secret: str = ""  # a new password, or OAuth key; without one, the stored one stays
    allow_file: bool = False
    flow: OAuthFlow | None = None
    plan: FolderPlan | None = None

    def __repr__(self) -> str:
        return "Draft(***)"


def keeps_secret(old: Account | None, new: Account) -> bool:
    """A stored password is never sent anywhere but where it was given for."""
    return old is not None and all(getattr(old, it) == getattr(new, it) for it in _REACHING)


async def require_place_for_secret(allow_file: bool) -> None:
    if not (allow_file or await asyncio.to_thread(secrets.has_keyring)):
        raise FieldError(
            "This computer has no keyring, so sorting needs that file. Tick the box to allow it.",
            "allow_file",
        )


async def read_folders(home: Home, draft: Draft) -> None:
    """Logs in, and proposes a plan. A saved account's own plan is proposed as it stands."""
    async with logged_in(home.settings, draft.account, draft.secret) as session:
        listed = session.folders
        counts = {name: it.count for name, it in (await session.states(listed)).items()}
    async with home.database.reading() as sql:
        tracked = await imap_folders.of_mailbox(sql, draft.account.mailbox)
    current, table = await buckets.current(home), {}
    for bucket, typed in draft.account.folders.items():
        folder = find_folder(typed, listed) or typed
        in_use = current.get(tracked[folder].bucket_id or 0) if folder in tracked else None
        table[folder] = in_use.name if in_use and bucket.lower() != "spam" else bucket
    junk = next((name for name, bucket in table.items() if bucket.lower() == "spam"), None)
    junk = junk or junk_folder(listed, [n for n, it in tracked.items() if it.bucket_id]) or "Junk"
    choices = _choices(listed, counts, table, junk, propose=not draft.old_name)
    for_junk = (n for n, it in listed.items() if it.role in (None, FolderRole.JUNK))
    draft.plan = FolderPlan(
        counts.get(INBOX, 0),
        junk,
        {name: counts.get(name) for name in (junk, *sorted(for_junk))},
        sorted(choices[:MAX_LISTED], key=lambda it: it.folder.casefold()),
        [name for name, it in listed.items() if it.role is FolderRole.SENT],
        len(choices[MAX_LISTED:]),
        session.can_move,
    )


def _choices(
    listed: Mapping[str, ServerFolder],
    counts: Mapping[str, int],
    table: Mapping[str, str],
    junk: str,
    *,
    propose: bool,
) -> list[Choice]:
    choices = [
        Choice(name, counts.get(name), it, True) for name, it in table.items() if name != junk
    ]
    taken = {"inbox", "spam", *(bucket.lower() for bucket in table.values())}
    for name in sorted(counts.keys() - {*table, junk}, key=lambda it: (-counts[it], it)):
        folder = listed[name]
        if folder.role in (None, FolderRole.ARCHIVE):
            bucket = plain = bucket_name(folder.levels)
            for number in range(2, len(taken) + 3):
                bucket = f"{plain[:59]} {number}" if bucket in taken else bucket
            taken.add(bucket)
            room = propose and sum(it.chosen for it in choices) < _PROPOSED
            chosen = room and not folder.role and counts[name] >= _ENOUGH
            choices.append(Choice(name, counts[name], bucket, chosen))
    return choices


def folder_table(plan: FolderPlan, junk: str, chosen: Mapping[str, str]) -> dict[str, str]:
    """The account's `folders`, from the junk folder and the bucket typed for each other one."""
    if junk not in plan.junk_choices:
        raise FieldError("Choose a folder from the list.", "junk")
    table = {"spam": junk}
    for folder, typed in chosen.items():
        try:
            name = buckets.valid_name(typed)
        except PopfilterError as error:
            raise PopfilterError(f"For {folder}: {error}") from None
        if folder != junk and name.lower() in map(str.lower, table):
            raise PopfilterError(f"A bucket has one folder, so give {folder} another than {name}.")
        if folder != junk:
            table[name] = folder
    return table


async def save(home: Home, name: str, draft: Draft, **changes: object) -> None:
    settings = home.settings
    settings.refresh()
    account = draft.account
    editing.check_name(settings.current, name, account, draft.old_name)
    if saved := settings.current.accounts.get(draft.old_name or name):
        if not (draft.secret or keeps_secret(saved, account)):
            raise PopfilterError("The account has been changed meanwhile; open it again.")
        account = replace(account, sort=saved.sort, folders=saved.folders)
    if draft.secret:
        account = await asyncio.to_thread(_with_secret, settings, account, draft)
    await editing.save(home, name, replace(account, **changes), draft.old_name)


def _with_secret(settings: Settings, account: Account, draft: Draft) -> Account:
    try:
        return secrets.keep(settings, account, draft.secret, allow_file=draft.allow_file)
    except secrets.NoKeyringError:
        raise PopfilterError(
            "The keyring did not take the password. Unlock it, or go back and allow a private "
            "file under “More options”."
        ) from None
