"""Correcting a verdict."""

from typing import TYPE_CHECKING

import click

from popfilter.cli.common import Place, command, say
from popfilter.models import UNCLASSIFIED

if TYPE_CHECKING:
    from popfilter.service.home import Home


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
