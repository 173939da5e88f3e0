"""The commands that go through saved mail: train and classify."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from popfilter.cli.common import Place, command, json_option, say
from popfilter.cli.paths import PATTERN, expanded
from popfilter.cli.reading import progress_bar, reading
from popfilter.models import PopfilterError
from popfilter.text import printable

if TYPE_CHECKING:
    from popfilter.service.home import Home
    from popfilter.service.learning.judge import Judge
    from popfilter.service.teaching.folder_choice import Choice, Planned
    from popfilter.service.teaching.saved_mail import Classified, SavedMail


@command()
@click.argument("words", metavar="BUCKET PATH...", type=PATTERN, nargs=-1)
@click.option("--junk", is_flag=True, help="A new bucket is junk.")
@click.option("--all-folders", is_flag=True, help="Leave out no folder, whatever its name.")
@click.option("--by-folder", is_flag=True, help="Make a bucket of each folder. Give no BUCKET.")
@click.option("--skip", multiple=True, metavar="FOLDER", help="With --by-folder. Repeatable.")
@click.option("--dry-run", is_flag=True, help="With --by-folder, only show the plan.")
@click.option("--yes", "-y", is_flag=True, help="With --by-folder, do not ask.")
def train(
    place: Place,
    words: Sequence[str],
    junk: bool,
    all_folders: bool,
    by_folder: bool,
    skip: Sequence[str],
    dry_run: bool,
    yes: bool,
) -> None:
    """Learn from message files, mbox files, Maildirs, folders of these and zip exports.

    A missing bucket is created. It is junk with --junk, or when named junk or spam…. Unless you
    name a folder by itself, Trash, Sent and Drafts are left out, and Junk goes only into a junk
    bucket. Ctrl-C keeps what was learned.

    \b
    Examples:
      popfilter train spam ~/Mail/Junk
      popfilter train --by-folder takeout.zip
    """
    if by_folder and (junk or all_folders):
        raise click.UsageError("--junk and --all-folders do not go with --by-folder")
    if not by_folder and (skip or dry_run):
        raise click.UsageError("--skip and --dry-run need --by-folder")
    if not (paths := expanded(words if by_folder else words[1:])):
        raise click.UsageError("Give a bucket and a path, or --by-folder and a path")

    async def into_one_bucket(home: "Home", mail: "SavedMail") -> None:
        from popfilter.service.teaching import folder_training
        from popfilter.service.teaching.folder_choice import OneBucket

        target = await folder_training.target(home, words[0], junk=junk)
        await _train(home, mail, OneBucket.among(mail.files, target, all_folders))

    with reading(paths) as mail:
        if not by_folder:
            place.in_home(lambda home: into_one_bucket(home, mail))
        elif (choice := _planned(place, mail, skip)) and not dry_run:
            if not yes and sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
                click.confirm("Learn these?", default=True, abort=True)
            place.in_home(lambda home: _train(home, mail, choice, folders=False))


def _planned(place: Place, mail: "SavedMail", skip: Sequence[str]) -> "Choice | None":
    from popfilter.service.teaching import folder_choice, folder_training

    if not all(file.size or Path(file.path).is_file() for file in mail.files):
        raise PopfilterError("--by-folder reads the mail twice, so name a file and not a pipe.")
    with progress_bar(mail, "Looking for folders"):
        plan = place.in_home(lambda home: folder_training.plan(home, mail))
    if not plan:
        return None
    plan = folder_choice.without(plan, skip)
    width = min(max(len(row.folder.title) for row in plan), 50)
    say(f"{'Folder':<{width}}  Messages  Bucket")
    for row in plan:
        say(f"{row.folder.title or '-':<{max(width, 6)}}  {row.count:>8,}  {_fate(row)}")
    return folder_choice.ByFolder.of(plan)


def _fate(row: "Planned") -> str:
    if row.target is None:
        return f"left out ({row.reason})"
    traits = ", ".join(["new"] * row.new + ["junk"] * row.target.junk)
    return f"{row.target.name} ({traits})" if traits else row.target.name


async def _train(
    home: "Home", mail: "SavedMail", choice: "Choice", *, folders: bool = True
) -> None:
    from popfilter.service.admin import upkeep
    from popfilter.service.teaching.folder_training import Training

    training = Training(home, choice)
    try:
        with progress_bar(mail, "Learning"):
            await training.run(mail)
    finally:
        for sentence in training.sentences(folders=folders) if mail.found else ():
            say(sentence)
    await upkeep.tidy_without_daemon(home, purging=False)
    if mail.found and not (training.report.learned or training.report.known or training.written_to):
        advice = "name one by itself, or add --all-folders" if folders else "name a bucket instead"
        raise PopfilterError(f"Every folder was left out; {advice}.")


@command()
@click.argument("paths", metavar="PATH...", type=PATTERN, nargs=-1, required=True)
@json_option
def classify(place: Place, paths: Sequence[str], as_json: bool) -> None:
    """Give a verdict on each saved message. Stores nothing.

    Example: popfilter classify ~/Mail/Inbox --json
    """

    def line(it: "Classified") -> str:
        if as_json:
            return json.dumps(it._asdict())
        return printable(f"{it.bucket:<12} {it.score:.4f}  {it.path}:{it.number}  {it.subject}")

    async def work(judge: "Judge") -> None:
        async for batch in saved_mail.classify(judge, mail):
            sys.stdout.write("".join(f"{line(it)}\n" for it in batch))

    with reading(expanded(paths)) as mail:
        import asyncio

        from popfilter.service.learning.learner import current_judge
        from popfilter.service.teaching import saved_mail

        judge = place.in_home(current_judge)
        with progress_bar(mail, "Reading mail", wanted=not sys.stdout.isatty()):
            asyncio.run(work(judge))
