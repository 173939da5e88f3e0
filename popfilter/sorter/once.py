"""A single pass for a command, with the daemon up or down."""

import contextlib
import copy
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from popfilter.config import Account
from popfilter.files import make_private_folder
from popfilter.models import PopfilterError
from popfilter.service.home import Home, open_home
from popfilter.service.learning.learner import current_judge
from popfilter.service.sorting.activity import Activity
from popfilter.service.sorting.sessions import imap_accounts, logged_in, turn_at
from popfilter.sorter.context import PassReport
from popfilter.sorter.passes import Sorter
from popfilter.store import imap_messages
from popfilter.store.database import FILE
from popfilter.store.sql import opened


async def sort_once(
    home: Home, account: Account, report: PassReport, activity: Activity, *, new_mail: bool = True
) -> None:
    sorter = Sorter(home, account, partial(current_judge, home), activity)
    try:
        async with logged_in(home.settings, account) as session:
            await sorter.make_pass(session, report, new_mail=new_mail)
    except PopfilterError as error:
        await sorter.note_failure(str(error))
        raise
    await sorter.note_success(report)


async def carry_out_labels(home: Home) -> AsyncIterator[tuple[str, PassReport | PopfilterError]]:
    """Moves the mail whose label has changed, and nothing else. Gives each account's outcome."""
    for name, account in imap_accounts(home.settings.current).items():
        async with home.database.reading() as sql:
            due = account.sort and await imap_messages.relabelled(sql, account.mailbox)
        if due:
            report = PassReport()
            try:
                await sort_once(home, account, report, Activity(), new_mail=False)
                yield name, report
            except PopfilterError as error:
                yield name, error


async def rehearse(home: Home, account: Account, report: PassReport, activity: Activity) -> None:
    """The very same pass on a copy of the database, with no command that changes the mailbox."""
    async with logged_in(home.settings, account) as session, _copy_of(home, account) as scratch:
        sorter = Sorter(scratch, account, partial(current_judge, scratch), activity, dry_run=True)
        await sorter.make_pass(session, report)


@asynccontextmanager
async def _copy_of(home: Home, account: Account) -> AsyncIterator[Home]:
    data_dir, settings = home.settings.data_dir, copy.copy(home.settings)
    folder = settings.data_dir = data_dir / "dry-run"
    async with turn_at(data_dir, folder.name):
        try:
            shutil.rmtree(folder, ignore_errors=True)  # of a run that was killed
            make_private_folder(folder)
            (folder / FILE).touch(0o600)
            async with (
                turn_at(data_dir, account.mailbox),
                home.database.guarded(),
                opened(home.database.path) as source,
                opened(folder / FILE) as target,
            ):
                await source.backup(target)
            with contextlib.suppress(OSError):  # a cache, which spares learning everything again
                shutil.copytree(data_dir / "models", folder / "models")
            async with open_home(settings) as scratch:
                yield scratch
        finally:
            shutil.rmtree(folder, ignore_errors=True)
