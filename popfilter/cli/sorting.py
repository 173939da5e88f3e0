"""Sorting IMAP accounts from the command line."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from popfilter.cli.common import Place, command, say, warn
from popfilter.config import Account, Settings
from popfilter.models import PopfilterError

if TYPE_CHECKING:
    from popfilter.service.home import Home
    from popfilter.service.sorting.activity import Activity


@command()
@click.argument("account", required=False)
@click.option("--dry-run", is_flag=True, help="Print the moves, and change nothing.")
def sort(place: Place, account: str | None, dry_run: bool) -> None:
    """Learn from IMAP accounts and file their new mail, once.

    `serve` does this all the time. An account's first pass only learns.

    Example: popfilter sort home --dry-run
    """
    from popfilter.service.admin import upkeep
    from popfilter.service.learning.learner import current_judge

    chosen = _chosen(place.settings(), account)

    async def work(home: "Home") -> bool:
        outcomes = [await _sort(home, name, it, dry_run) for name, it in chosen.items()]
        if not dry_run:
            await current_judge(home)
            await upkeep.tidy_without_daemon(home, purging=True)
        return all(outcomes)

    if not place.in_home(work):
        sys.exit(1)


def _chosen(settings: Settings, name: str | None) -> dict[str, Account]:
    from popfilter.service.sorting.sessions import imap_accounts

    found = imap_accounts(settings.current)
    if not found:
        raise PopfilterError(
            'There is no IMAP account; add one in the web UI, or one with protocol = "imap" to '
            f"{settings.path}."
        )
    if name and name not in found:
        raise PopfilterError(f"There is no IMAP account {name}; choose from {', '.join(found)}.")
    return {name: found[name]} if name else found


async def _sort(home: "Home", name: str, account: Account, dry_run: bool) -> bool:
    """One account's failure does not stop the others."""
    from popfilter.service.sorting.activity import Activity
    from popfilter.sorter.context import PassReport
    from popfilter.sorter.once import rehearse, sort_once

    report, activity, problem = PassReport(), Activity(), None
    try:
        with _bar(activity):
            await (rehearse if dry_run else sort_once)(home, account, report, activity)
    except PopfilterError as error:
        problem = error
    for line in report.planned:
        say(line)
    if dry_run and not problem:
        say(f"{name}: {len(report.planned):,} to move; this was a dry run, and changed nothing.")
    elif not dry_run and (report.summary() or not problem):
        say(f"{name}: {report.summary() or 'nothing new'}.")
    if activity.limitation:
        say(f"{name}: {activity.limitation}")
    if problem:
        warn(f"{name}: {problem}")
    return not problem


async def move_labelled_mail(home: "Home") -> None:
    """After a command has changed a label. If a server is out of reach, its next pass moves it."""
    if all(it.protocol != "imap" for it in home.settings.current.accounts.values()):
        return
    from popfilter.sorter.once import carry_out_labels

    async for name, outcome in carry_out_labels(home):
        if isinstance(outcome, PopfilterError):
            warn(f"{name}: The mail has not been moved yet, and will be later. {outcome}")
        elif summary := outcome.summary():
            say(f"{name}: {summary}.")


@contextmanager
def _bar(activity: "Activity") -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.progress import Progress

    bars = Progress()
    task = bars.add_task("Reading folders", total=None)

    def drawn() -> Progress:
        bars.update(task, total=activity.to_learn or None, completed=activity.learned)
        return bars

    with Live(get_renderable=drawn, console=Console(stderr=True), transient=True):
        yield
