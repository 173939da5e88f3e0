"""Teaching the filter: train and reclassify."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from popfilter.cli.common import Place, command, say
from popfilter.cli.reading import paths_argument, reading
from popfilter.mail.mailboxes import Saved
from popfilter.models import UNCLASSIFIED, Bucket, PopfilterError

if TYPE_CHECKING:
    from popfilter.service.home import Home
    from popfilter.service.teaching.labelling import TrainingReport


@command()
@click.argument("bucket")
@paths_argument
@click.option("--junk", is_flag=True, help="A new bucket is junk.")
def train(place: Place, bucket: str, paths: Sequence[Path], junk: bool) -> None:
    """Learn from message files, mbox files, Maildirs and folders of these.

    A missing bucket is created. It is junk with --junk, or when named junk or spam…. Inside a
    folder, Junk, Trash, Sent and Drafts are skipped. Ctrl-C keeps what was learned.

    Example: popfilter train spam ~/Mail/Junk
    """

    async def work(home: "Home") -> None:
        with reading(paths, skip_special=True, bar=True) as mail:
            # A mistyped path must not leave a new bucket behind.
            if first := next(mail, None):
                await _train(home, await _find_or_create(home, bucket, junk), chain([first], mail))

    place.in_home(work)


async def _train(home: "Home", bucket: Bucket, mail: Iterable[Saved]) -> None:
    from popfilter.service.admin import upkeep
    from popfilter.service.learning.learner import current_judge
    from popfilter.service.teaching import labelling, saved_mail

    report = labelling.TrainingReport()
    try:
        await saved_mail.train(home, bucket, mail, report, parallel=True)
    finally:
        _report(report, bucket)
    wanted = (await current_judge(home)).model.ham_wanted
    if wanted and bucket.junk:
        say(f"Train on more good mail, at least {wanted}; until then it is slow to call junk.")
    await upkeep.stand_in(home, purging=False)


async def _find_or_create(home: "Home", name: str, junk: bool) -> Bucket:
    from popfilter.service.teaching import buckets

    bucket, created = await buckets.find_or_create(home, name, junk)
    if created:
        say(f"Created the bucket {bucket.name}, which is {'junk' if bucket.junk else 'not junk'}.")
    elif junk and not bucket.junk:
        raise PopfilterError(
            f"The bucket {bucket.name} is not junk; leave out --junk, or change it in the web UI."
        )
    return bucket


def _report(report: "TrainingReport", bucket: Bucket) -> None:
    from popfilter.service.teaching.labelling import MAX_EXAMPLES

    say(f"Learned {report.learned:,} message{'s' * (report.learned != 1)} as {bucket.name}.")
    if report.known:
        say(f"Already known: {report.known:,}.")
    if report.corrected:
        say(f"Corrected in the history: {report.corrected:,}.")
    if report.dropped:
        say(f"At most {MAX_EXAMPLES:,} examples are kept, so {report.dropped:,} old ones went.")


@command()
@click.argument("message_id", metavar="ID", type=int)
@click.argument("bucket")
def reclassify(place: Place, message_id: int, bucket: str) -> None:
    """Correct the verdict on a delivered message.

    It teaches the filter, and does not move mail that your client has. The bucket `unclassified`
    withdraws your label.

    Example: popfilter reclassify 4503599627370496 spam
    """
    from popfilter.service.admin import upkeep
    from popfilter.service.learning.learner import current_judge
    from popfilter.service.teaching import buckets, labelling

    async def work(home: "Home") -> None:
        if bucket.lower() == UNCLASSIFIED:
            await labelling.withdraw(home, message_id)
            say(f"Message {message_id} has no label now.")
        else:
            chosen = await buckets.require_named(home, bucket)
            change = await labelling.label(home, [message_id], chosen.id)
            say(f"Message {message_id} is filed under {chosen.name}.")
            if change.untrainable:
                say("Its text has been purged, so this counts but teaches nothing.")
        await current_judge(home)
        await upkeep.stand_in(home, purging=False)

    place.in_home(work)
