"""The first pass, and what becomes of new mail."""

import asyncio
from datetime import timedelta

import pytest
from msgspec.structs import replace

from popfilter.service.sorting import download
from popfilter.service.sorting.check import check
from popfilter.service.sorting.sessions import CANNOT_MOVE
from popfilter.service.teaching import buckets, labelling
from popfilter.sorter import scan
from tests.support import letters
from tests.support.dovecot import SPECIAL_FOLDERS
from tests.support.imap_user import ANSWERED, DELETED, FLAGGED, SEEN
from tests.support.letters import ham, mail, spam
from tests.support.sorting import (
    DOVECOTS,
    configure,
    corrections,
    fill,
    history_id,
    query,
    sort,
    subject,
)

every_dovecot = pytest.mark.parametrize("kind", DOVECOTS)
TRAINED = """SELECT subject, name FROM labels JOIN examples USING (position)
    JOIN buckets ON buckets.id = bucket_id WHERE trains ORDER BY position"""


@every_dovecot
async def test_the_first_pass_learns_folders_in_order_of_arrival_and_moves_nothing(home, new_user):
    new_user.client.create_folder("Drafts")
    fill(new_user, count=3)
    new_user.deliver([spam(1)])
    new_user.deliver([spam(2)], "Trash")
    new_user.deliver([ham(3)], "Drafts")
    configure(home.settings, new_user)
    before = new_user.contents()
    assert (await sort(home)).summary() == "7 learned from folders"
    assert (await sort(home)).summary() == ""
    assert new_user.contents() == before
    assert [name for _, name in await query(home, TRAINED)] == ["inbox", "spam"] * 3 + ["inbox"]
    assert await corrections(home) == await query(home, "SELECT * FROM messages") == []


@every_dovecot
async def test_new_mail_is_filed_unread_and_unchanged(home, user):
    user.deliver([ham(1), spam(1)], flags=[b"$Label1"])
    assert (await sort(home)).summary() == "2 new, 1 moved to Junk"
    assert (await sort(home)).summary() == ""
    assert user.contents()["Junk"][-1] == (spam(1), {b"$Label1"})
    assert user.contents()["INBOX"][20:] == [(ham(1), {b"$Label1"})]
    assert await query(home, "SELECT verdict FROM messages") == [("inbox",), ("spam",)]
    assert await corrections(home) == []


@every_dovecot
async def test_what_another_client_flagged_as_deleted_is_not_destroyed(home, user):
    user.flag(ham(1000), "INBOX", DELETED)
    user.deliver([spam(1)])
    user.deliver([spam(2)], flags=[DELETED])
    await sort(home)
    assert [user.where(it) for it in (ham(1000), spam(1), spam(2))] == [
        ["INBOX"],
        ["Junk"],
        ["INBOX"],
    ]


@pytest.mark.parametrize("flag", [SEEN, FLAGGED, ANSWERED])
async def test_mail_that_the_user_got_to_first_stays(home, user, flag):
    user.deliver([spam(1)], flags=[flag])
    await sort(home)
    assert user.where(spam(1)) == ["INBOX"]
    assert await query(home, "SELECT verdict, learnable FROM messages") == [("spam", 0)]


async def test_unsure_mail_stays(home, user):
    home.settings.update({("classifier", "enabled"): False})
    user.deliver([spam(1)])
    await sort(home)
    assert user.where(spam(1)) == ["INBOX"]
    assert await query(home, "SELECT verdict FROM messages") == [("unclassified",)]


async def test_old_mail_that_is_brought_back_to_the_inbox_is_not_new(home, user):
    user.deliver([spam(1)], "Trash", when=user.clock - timedelta(days=3))
    user.move(spam(1), "Trash", "INBOX")
    assert (await sort(home)).summary() == ""
    assert user.where(spam(1)) == ["INBOX"]


async def test_a_rescue_that_was_over_before_we_looked_is_not_undone(home, user):
    user.deliver([spam(1)], "Junk")
    user.deliver([spam(2)])
    user.move(spam(1), "Junk", "INBOX")
    await sort(home)
    assert (user.where(spam(1)), user.where(spam(2))) == (["INBOX"], ["Junk"])


async def test_mail_that_first_appears_in_junk_is_only_evidence(home, user):
    user.deliver([spam(1)], "Junk")
    assert (await sort(home)).summary() == "1 learned from folders"
    assert await corrections(home) == await query(home, "SELECT * FROM messages") == []


@every_dovecot
async def test_repeats_and_mail_with_no_message_id_are_each_filed(home, user):
    bare = spam(2).replace(b"Message-ID", b"X-Other")
    for batch in ([spam(1), spam(1), bare], [spam(1), bare]):
        user.deliver(batch)
        await sort(home)
    user.delete(spam(1), "Junk")
    await sort(home)
    user.deliver([spam(1)])
    await sort(home)
    assert (user.where(spam(1)), user.where(bare)) == (["Junk"] * 3, ["Junk"] * 2)
    assert await corrections(home) == []


async def test_a_huge_message_is_judged_by_its_start(home, user):
    huge = spam(1) + b"winner prize cash\r\n" * 200_000
    user.deliver([huge])
    await sort(home)
    assert user.where(huge) == ["Junk"]


async def test_people_who_were_written_to_are_not_junked_but_the_users_own_address_is(home, user):
    sent = b"From: ann@example.com\r\nTo: user1@offers.test, ann@example.com\r\n\r\nHello\r\n"
    user.deliver([sent], "Sent")
    forged = spam(2).replace(b"user2@offers.test", b"ann@example.com")
    user.deliver([spam(1), forged])
    await sort(home)
    assert (user.where(spam(1)), user.where(forged)) == (["INBOX"], ["Junk"])


@pytest.mark.parametrize(("kind", "modseq"), [("whole", True), ("scripted MOVE CONDSTORE", False)])
async def test_mail_that_was_read_and_left_is_evidence(home, server, user, modseq):
    if not modseq:
        server.keeps_modseq = False
    user.deliver([ham(1), ham(2)])
    await sort(home)
    user.flag(ham(2), "INBOX", SEEN)
    await sort(home)
    read = await query(home, "SELECT message_id FROM read_in_place")
    assert read == [(await history_id(home, ham(2)),)]


@pytest.mark.parametrize("kind", ["scripted MOVE"])
async def test_copies_beyond_the_limit_stay_and_hold_up_nothing(home, user, monkeypatch):
    monkeypatch.setattr(scan, "MAX_COPIES", 3)
    user.deliver([spam(1)] * 5 + [spam(2)])
    await sort(home)
    assert (await sort(home)).summary() == ""
    assert (user.where(spam(1)), user.where(spam(2))) == (["INBOX"] * 2 + ["Junk"] * 3, ["Junk"])


async def test_learning_only_moves_and_creates_nothing_and_still_takes_corrections(home, new_user):
    fill(new_user)
    configure(home.settings, new_user, sort=False, folders={"lists": "Lists"})
    await sort(home)
    new_user.deliver([spam(1), spam(2), ham(1)])
    await sort(home)
    new_user.move(spam(2), "INBOX", "Junk")
    new_user.flag(ham(1), "INBOX", SEEN)
    await sort(home)
    assert "Lists" not in new_user.folders()
    assert (await query(home, TRAINED))[40:] == [
        (subject(spam(2)), "spam"),
        (subject(ham(1)), "inbox"),
    ]
    home.settings.update({("accounts", "home", "sort"): True})
    await sort(home)
    assert new_user.where(spam(1)) == ["INBOX"]
    assert await query(home, "SELECT * FROM messages") == []


@pytest.mark.parametrize("kind", [SPECIAL_FOLDERS + "imap_capability = IMAP4rev1 IDLE\n"], ids=[""])
async def test_a_server_that_cannot_move_safely_is_only_learned_from(home, user):
    user.deliver([spam(1)])
    await sort(home)
    assert user.where(spam(1)) == ["INBOX"]
    assert CANNOT_MOVE in await check(home.settings, home.settings.current.accounts["home"])


@pytest.mark.parametrize("pop3_first", [True, False])
async def test_a_message_that_both_protocols_see_counts_once(services, new_user, pop3_first):
    home = services.home
    fill(new_user)
    configure(home.settings, new_user)
    await sort(home)
    new_user.deliver([spam(1)])
    if not pop3_first:
        await sort(home)
    await letters.deliver(services, [spam(1)])
    await services.recorder.write()
    await sort(home)
    assert new_user.where(spam(1)) == ["Junk"]
    new_user.move(spam(1), "Junk", "INBOX")
    await sort(home)
    assert await query(home, "SELECT verdict, label_id FROM messages") == [("spam", letters.INBOX)]


async def test_two_sorters_at_once_file_once(home, user):
    user.deliver([spam(number) for number in range(5)])
    reports = await asyncio.gather(sort(home), sort(home), sort(home))
    assert sorted(report.judged for report in reports) == [0, 0, 5]
    assert len(user.contents()["Junk"]) == 25


async def test_a_dry_run_names_the_moves_and_changes_nothing(home, user):
    user.deliver([spam(1), ham(1)])
    user.move(ham(1000), "INBOX", "Lists")
    home.settings.update({("accounts", "home", "folders", "bills"): "Bills"})
    tables = [
        name
        for (name,) in await query(
            home, "SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'search'"
        )
    ]

    async def everything():
        return user.contents(), [await query(home, f"SELECT * FROM {name}") for name in tables]

    before = await everything()
    planned = (await sort(home, dry_run=True)).planned
    assert planned == [f"INBOX -> Junk: user1@offers.test: {subject(spam(1))}"]
    assert await everything() == before
    assert not (home.settings.data_dir / "dry-run").exists()


DOTTED = "namespace inbox {\n prefix = INBOX.\n separator = .\n}\n"


@pytest.mark.parametrize(
    ("kind", "junk", "made"),
    [(DOTTED, "INBOX.Courrier indésirable", "INBOX.Büro.R&D"), ("", "Spam", "Büro.R&D")],
    ids=["prefixed", "plain"],
)
async def test_folders_are_found_and_made_whatever_their_spelling(home, new_user, junk, made):
    for name in (junk, f"{junk} 2019", "INBOX.2024"):
        new_user.client.create_folder(name)
    fill(new_user, junk)
    new_user.deliver([mail("Old")], "INBOX.2024")
    configure(home.settings, new_user, folders={"Work": "Büro/R&D", "old": "2024"})
    assert (await sort(home)).learned == 41
    new_user.deliver([spam(1), ham(1)])
    await sort(home)
    work = await buckets.require_named(home, "work")
    await labelling.label(home, [await history_id(home, ham(1))], work.id)
    await sort(home)
    assert (new_user.where(spam(1)), new_user.where(ham(1))) == ([junk], [made])
    assert made in [name for *_, name in new_user.client.list_sub_folders()]


async def test_a_renamed_bucket_keeps_its_folder_and_a_deleted_one_stays_deleted(home, user):
    lists = await buckets.require_named(home, "lists")
    await buckets.change(home, replace(lists, name="groups"))
    user.move(ham(1000), "INBOX", "Lists")
    await sort(home)
    assert await corrections(home) == [(subject(ham(1000)), "groups")]
    await buckets.delete(home, lists.id)
    await sort(home)
    assert [it.name for it in (await buckets.current(home)).values()] == ["inbox", "spam"]


async def test_trash_may_be_filed_into_but_teaches_nothing(home, new_user):
    await letters.teach_both(home)
    new_user.deliver([ham(1), ham(2)], "Trash")
    configure(home.settings, new_user, folders={"spam": "Trash"})
    await sort(home)
    new_user.deliver([spam(1), ham(3)])
    await sort(home)
    new_user.move(ham(3), "INBOX", "Trash")
    await sort(home)
    assert new_user.where(spam(1)) == ["Trash"]
    assert len(await query(home, TRAINED)) == 40


async def test_only_the_newest_of_each_big_folder_is_learned(home, new_user, monkeypatch):
    monkeypatch.setattr(download, "MAX_MESSAGES", 4)
    monkeypatch.setattr(scan, "MAX_IDENTIFIED", 5)
    new_user.deliver([spam(1)], "Junk")
    new_user.deliver(map(ham, range(8)))
    configure(home.settings, new_user)
    await sort(home)
    learned = [name for name, _ in await query(home, TRAINED)]
    assert learned == list(map(subject, [spam(1), ham(5), ham(6), ham(7)]))
    new_user.renumber("INBOX")
    assert (await sort(home)).summary() == ""
