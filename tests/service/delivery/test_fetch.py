import sqlite3
import time
from contextlib import closing

from msgspec.structs import replace

from popfilter.config import Account
from popfilter.models import MagnetField
from popfilter.service.delivery.judging import Arrival, judged
from popfilter.service.learning.judge import Judge
from popfilter.service.reports import dashboard, history
from popfilter.service.services import open_services
from popfilter.service.teaching import buckets, labelling, magnets
from popfilter.store import accounts, messages
from tests.support.letters import (
    ACCOUNT,
    INBOX,
    SPAM,
    deliver,
    ham,
    mail,
    notices,
    spam,
    stamp_of,
    teach_both,
)


async def figures(services):
    return await dashboard.overall(services.home, dashboard.Scope())


async def test_the_fields_of_junk_and_of_ham(services):
    await teach_both(services.home)
    bad, good = await deliver(services, [spam(1), ham(1)])
    assert stamp_of(services, bad).fields == (
        ("X-Text-Classification", "spam"),
        ("X-Spam-Flag", "YES"),
        ("X-Popfilter-Score", f"{bad.verdict.score:.4f}"),
        ("X-POPFile-Link", f"http://127.0.0.1:8080/jump_to_message?view={bad.id}"),
    )
    assert [name for name, _ in stamp_of(services, good).fields if "Flag" in name] == []
    assert (stamp_of(services, bad).subject_before, stamp_of(services, bad).quarantine) == ("", "")


async def test_subject_tag_and_quarantine_are_per_bucket(services):
    home = services.home
    await teach_both(home)
    junk = (await buckets.current(home))[SPAM]
    await buckets.change(home, replace(junk, subject_tag=True, quarantine=True))
    bad, good = await deliver(services, [spam(1), ham(1)])
    assert (stamp_of(services, bad).subject_before, stamp_of(services, good).subject_before) == (
        "[spam] ",
        "",
    )
    assert str(bad.id) in stamp_of(services, bad).quarantine


async def test_a_second_fetch_counts_once_and_carries_the_correction(services):
    (first,) = await deliver(services, [ham(1)])
    await labelling.label(services.home, [first.id], SPAM)
    (second,) = await deliver(services, [ham(1)])
    assert (second.id, second.verdict.name, second.verdict.junk) == (first.id, "spam", True)
    record, _ = await history.message(services.home, first.id)
    assert (record.verdict, record.bucket) == (first.verdict.name, "spam")
    assert (await figures(services)).messages == 1


async def test_a_verdict_at_delivery_outlives_retraining(services):
    (first,) = await deliver(services, [spam(1)])
    await teach_both(services.home)
    again, fresh = await deliver(services, [spam(1), spam(2)])
    assert (again.verdict.name, fresh.verdict.name) == (first.verdict.name, "spam")
    assert not first.verdict.junk


async def test_other_content_or_another_account_is_another_message(services):
    await deliver(services, [ham(1), ham(2)])
    await deliver(services, [ham(1)], Account("pop.example.com", "bob"))
    assert (await figures(services)).messages == 3


async def test_judging_ahead_leaves_no_trace(services):
    fetch = services.deliveries.begin(ACCOUNT)
    await fetch.judge([fetch.arrival("1", ham(1))])
    await fetch.finish()
    await services.recorder.close()
    assert (await figures(services)).messages == 0
    async with services.home.database.reading() as sql:
        assert [it.mailbox for it in await accounts.statuses(sql)] == ["pop.example.com:ann"]


async def test_an_account_is_on_record_with_its_mail_though_it_never_quits(services):
    fetch = services.deliveries.begin(ACCOUNT)
    fetch.record(*await fetch.judge([fetch.arrival("1", ham(1))]))
    await services.recorder.close()
    async with services.home.database.reading() as sql:
        assert [it.mailbox for it in await accounts.statuses(sql)] == [ACCOUNT.mailbox]
        assert ACCOUNT.mailbox not in await accounts.owned(sql, services.home.settings.current)


async def test_mail_that_imap_has_sorted_counts_once(services):
    (first,) = judged(
        services.classifier.judge, [Arrival(7, "imap://host:ann", time.time(), ham(1))]
    )
    async with services.home.database.writing() as sql:
        await messages.add(sql, [first])
    await labelling.label(services.home, [7], SPAM)
    (again,) = await deliver(services, [ham(1)])
    assert (again.id, again.verdict.name, (await figures(services)).messages) == (7, "spam", 1)


async def test_the_magnet_is_kept_as_it_was_at_delivery(services):
    await magnets.save(services.home, MagnetField.FROM, "offers.test", SPAM)
    (delivery,) = await deliver(services, [spam(1)])
    await magnets.delete(services.home, delivery.verdict.magnet.id)
    record, _ = await history.message(services.home, delivery.id)
    assert (record.magnet_field, record.magnet_value) == ("from", "offers.test")


async def test_a_failure_to_classify_delivers_unclassified(services, monkeypatch, caplog):
    def fail(*_):
        raise ValueError("secret text")

    monkeypatch.setattr(Judge, "verdicts", fail)
    (delivery,) = await deliver(services, [ham(1)])
    assert (delivery.verdict.name, (await figures(services)).by_failure) == ("unclassified", 1)
    assert "ValueError" in caplog.text
    assert "secret text" not in caplog.text


async def test_magnets_go_on_while_classifying_is_off(services):
    await magnets.save(services.home, MagnetField.FROM, "offers.test", SPAM)
    services.home.settings.update({("classifier", "enabled"): False})
    found = await deliver(services, [spam(1), ham(1)])
    assert [delivery.verdict.name for delivery in found] == ["spam", "unclassified"]
    counted = await figures(services)
    assert (counted.by_magnet, counted.while_off, counted.spam, counted.unsure) == (1, 1, 0, 0)


async def test_a_locked_database_delays_only_the_history(services):
    await teach_both(services.home)
    with closing(sqlite3.connect(services.home.database.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        (delivery,) = await deliver(services, [spam(1)])
        assert (delivery.verdict.name, (await figures(services)).messages) == ("spam", 0)
    await services.recorder.flush(delivery.id)
    assert (await figures(services)).messages == 1


async def test_a_full_disk_is_reported_and_the_history_catches_up(services):
    async def limit_pages(count):
        async with services.home.database.exclusive() as sql:
            await sql.execute_fetchall(f"PRAGMA max_page_count = {count}")

    await limit_pages(1)
    delivered = await deliver(services, [mail(str(n), "word " * 1000) for n in range(20)])
    assert "free some disk space" in services.problems()[0]
    await limit_pages(100_000)
    await deliver(services, [ham(1)])
    await services.recorder.close()
    assert ((await figures(services)).messages, services.problems()) == (21, [])
    await labelling.label(services.home, [delivered[0].id], INBOX)


async def test_a_bad_edit_to_the_configuration_keeps_the_last_good_one(services):
    services.home.settings.path.write_text("[clasifier]\n")
    (delivery,) = await deliver(services, [ham(1)])
    assert delivery.verdict.method == "engine"
    assert "the nearest is 'classifier'" in services.problems()[0]


async def test_a_true_copy_is_kept_and_the_server_remembered(services):
    await deliver(services, [])
    assert services.deliveries.may_read_ahead(ACCOUNT)
    await services.deliveries.keep_true_copy(ACCOUNT, ham(1))
    (rescued,) = (services.home.settings.data_dir / "rescued").iterdir()
    (notice,) = await notices(services.home)
    assert (rescued.read_bytes(), str(rescued) in notice) == (ham(1), True)
    assert not services.deliveries.may_read_ahead(ACCOUNT)
    async with open_services(services.home.settings, "http://127.0.0.1") as restarted:
        await deliver(restarted, [])
        assert not restarted.deliveries.may_read_ahead(ACCOUNT)
