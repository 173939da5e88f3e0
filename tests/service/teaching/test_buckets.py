import pytest
from msgspec.structs import replace

from popfilter.models import MagnetField, PopfilterError
from popfilter.service.reports import dashboard, history
from popfilter.service.teaching import buckets, labelling, magnets
from tests.support.letters import INBOX, SPAM, deliver, ham, mail, spam, teach, teach_both


@pytest.mark.parametrize(
    "name", ["", "a\r\nX-Evil: 1", "<b>", "Unclassified", "INBOX", "é", "a" * 65]
)
async def test_bad_names_are_refused(home, name):
    with pytest.raises(PopfilterError):
        await buckets.create(home, name, junk=False)


async def test_renaming_keeps_training_and_the_delivered_verdict(services):
    home = services.home
    await teach_both(home)
    (old,) = await deliver(services, [spam(1)])
    await buckets.change(home, replace((await buckets.current(home))[SPAM], name="rubbish"))
    (new,) = await deliver(services, [spam(2)])
    record, _ = await history.message(home, old.id)
    assert (new.verdict.name, record.verdict, record.bucket) == ("rubbish", "spam", "rubbish")


async def test_merging_moves_training_and_magnets_and_flatters_nothing(services):
    home = services.home
    await teach_both(home)
    work = await buckets.create(home, "work", junk=False)
    await magnets.save(home, MagnetField.FROM, "work.example", work.id)
    (delivery,) = await deliver(services, [ham(1)])
    await labelling.label(home, [delivery.id], work.id)
    before = await dashboard.overall(home, dashboard.Scope())
    await buckets.merge(home, work.id, INBOX)
    assert await dashboard.overall(home, dashboard.Scope()) == before
    assert [size.examples for size in (await buckets.sizes(home)).values()] == [21, 20]
    assert [magnet.bucket_id for magnet in await magnets.current(home)] == [INBOX]


async def test_deleting_keeps_other_training_and_the_counters(services):
    home = services.home
    await teach_both(home)
    work = await buckets.create(home, "work", junk=False)
    await teach(home, work.id, [mail("Budget")])
    await magnets.save(home, MagnetField.SUBJECT, "budget", work.id)
    await deliver(services, [mail("Budget")])
    await buckets.delete(home, work.id)
    found = await deliver(services, [spam(1), ham(1)])
    assert [delivery.verdict.name for delivery in found] == ["spam", "inbox"]
    assert (
        await magnets.current(home),
        (await dashboard.overall(home, dashboard.Scope())).messages,
    ) == ([], 3)
    assert (await buckets.create(home, "work", junk=True)).id != work.id


async def test_one_bucket_for_good_mail_always_stays(home):
    inbox = (await buckets.current(home))[INBOX]
    for change in (
        buckets.delete(home, INBOX),
        buckets.merge(home, INBOX, SPAM),
        buckets.change(home, replace(inbox, junk=True)),
    ):
        with pytest.raises(PopfilterError, match="not junk"):
            await change
