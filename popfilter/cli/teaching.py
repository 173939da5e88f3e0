"""Corrections, buckets and magnets."""

from typing import TYPE_CHECKING

import click

from popfilter.cli import sorting
from popfilter.cli.common import Place, command, group, json_option, say, say_json
from popfilter.models import MagnetField, PopfilterError

if TYPE_CHECKING:
    from popfilter.service.home import Home


@command()
@click.argument("message_id", metavar="ID", type=int)
@click.argument("bucket")
def reclassify(place: Place, message_id: int, bucket: str) -> None:
    """Correct the verdict on a delivered message.

    It teaches the filter. On an IMAP account it also moves the message; by POP3 it does not move
    mail that your client has. The bucket `unclassified` withdraws your label.

    Example: popfilter reclassify 4503599627370496 spam
    """
    from popfilter.service.teaching import one_message

    async def work(home: "Home") -> None:
        if filed := await one_message.reclassify(home, message_id, bucket):
            say(f"Message {message_id} is filed under {filed[0].name}.")
            if filed[1].untrainable:
                say("Its text has been purged, so this counts but teaches nothing.")
        else:
            say(f"Message {message_id} has no label now.")
        await sorting.move_labelled_mail(home)
        await _take_effect(home)

    place.in_home(work)


async def _take_effect(home: "Home") -> None:
    from popfilter.service.admin import upkeep
    from popfilter.service.learning.learner import current_judge

    await current_judge(home)
    await upkeep.tidy_without_daemon(home, purging=False)


@group()
@json_option
def buckets(place: Place, as_json: bool) -> None:
    """List, add and remove buckets.

    Example: popfilter buckets add receipts
    """
    _list_buckets(place, as_json)


@command("list", within=buckets)
@json_option
def list_buckets(place: Place, as_json: bool) -> None:
    """List the buckets, with how many examples each has."""
    _list_buckets(place, as_json)


def _list_buckets(place: Place, as_json: bool) -> None:
    from popfilter.service.admin.listings import bucket_records

    for it in place.in_home(bucket_records):
        if as_json:
            say_json(it)
        else:
            say(f"{it['name']:<20} {'junk' if it['junk'] else '':<4} {it['examples']:>7,} examples")


@command("add", within=buckets)
@click.argument("name")
@click.option("--junk", is_flag=True, help="It is junk, as it also is when named junk or spam….")
def add_bucket(place: Place, name: str, junk: bool) -> None:
    """Add a bucket."""
    from popfilter.service.teaching.buckets import create, sounds_like_junk

    made = place.in_home(lambda home: create(home, name, junk or sounds_like_junk(name.strip())))
    say(f"Created the bucket {made.name}, which is {'junk' if made.junk else 'not junk'}.")


@command("remove", within=buckets)
@click.argument("name")
@click.option("--into", metavar="BUCKET", help="This bucket takes over its training and magnets.")
@click.option("--yes", "-y", is_flag=True, help="Erase its training and magnets.")
def remove_bucket(place: Place, name: str, into: str | None, yes: bool) -> None:
    """Remove a bucket. One that has training or magnets needs --into or --yes."""
    from popfilter.service.teaching import buckets as service
    from popfilter.service.teaching.magnets import current

    async def work(home: "Home") -> None:
        bucket = await service.require_named(home, name)
        if into:
            heir = await service.require_named(home, into)
            await service.merge(home, bucket.id, heir.id)
            say(f"Merged {bucket.name} into {heir.name}.")
        else:
            size = (await service.sizes(home))[bucket.id]
            has_magnets = any(it.bucket_id == bucket.id for it in await current(home))
            if (size.examples or size.imported_words or has_magnets) and not yes:
                raise PopfilterError(
                    f"Removing {bucket.name} erases its training and magnets for good; add --yes, "
                    "or keep them with --into BUCKET."
                )
            await service.delete(home, bucket.id)
            say(f"Removed the bucket {bucket.name}.")
        await _take_effect(home)

    place.in_home(work)


@group()
@json_option
def magnets(place: Place, as_json: bool) -> None:
    """List, add and remove magnets.

    Example: popfilter magnets add from "noreply@*" inbox
    """
    _list_magnets(place, as_json)


@command("list", within=magnets)
@json_option
def list_magnets(place: Place, as_json: bool) -> None:
    """List the magnets, with their IDs."""
    _list_magnets(place, as_json)


def _list_magnets(place: Place, as_json: bool) -> None:
    from popfilter.service.admin.listings import magnet_records

    for it in place.in_home(magnet_records):
        if as_json:
            say_json(it)
        else:
            only = f"  (only in {it['account']})" if it["account"] else ""
            say(f"{it['id']:>4}  {it['bucket']:<12} {it['field']:<8} {it['value']}{only}")


@command("add", within=magnets)
@click.argument("field", type=click.Choice([it.value for it in MagnetField], case_sensitive=False))
@click.argument("value")
@click.argument("bucket")
@click.option("--account", metavar="NAME", help="It applies to this account alone.")
def add_magnet(place: Place, field: str, value: str, bucket: str, account: str | None) -> None:
    """Add a magnet. A * in VALUE stands for anything, so quote it."""
    from popfilter.service.teaching import magnets as service
    from popfilter.service.teaching.buckets import require_named

    async def work(home: "Home") -> None:
        chosen = await require_named(home, bucket)
        mailbox = await service.account_named(home, account) if account else ""
        saved = await service.save(home, MagnetField(field), value, chosen.id, None, mailbox)
        say(f"Magnet {saved.id} files {saved.field} {saved.value} under {chosen.name}.")

    place.in_home(work)


@command("remove", within=magnets)
@click.argument("magnet_id", metavar="ID", type=click.IntRange(0, 2**53))
def remove_magnet(place: Place, magnet_id: int) -> None:
    """Remove a magnet."""
    from popfilter.service.teaching.magnets import delete

    if not place.in_home(lambda home: delete(home, magnet_id)):
        raise PopfilterError(f"There is no magnet {magnet_id}; `magnets list` shows the IDs.")
    say(f"Removed magnet {magnet_id}.")
