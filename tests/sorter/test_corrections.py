"""The user's moves become labels, and the user's labels become moves."""

import sqlite3
from contextlib import closing
from functools import partial

import pytest

from popfilter.service.admin import backup
from popfilter.service.learning.learner import current_judge
from popfilter.service.sorting.sessions import logged_in
from popfilter.service.teaching import buckets, labelling
from popfilter.sorter import reconcile
from popfilter.sorter.context import PassReport
from popfilter.sorter.passes import Sorter
from tests.support.imap_user import DELETED, SEEN
from tests.support.letters import INBOX, SPAM, ham, spam
from tests.support.sorting import DOVECOTS, corrections, history_id, query, sort, subject

every_dovecot = pytest.mark.parametrize("kind", DOVECOTS)


@pytest.fixture
async def junked(home, user):
    user.deliver([spam(1)])
    await sort(home)
    assert user.where(spam(1)) == ["Junk"]
    return spam(1)


async def settled(home):
    await sort(home)
    assert (await sort(home)).summary() == ""


@every_dovecot
async def test_a_move_is_a_correction_and_is_never_undone(home, user, junked):
    for source, target in [("Junk", "INBOX"), ("INBOX", "Lists"), ("Lists", "Junk")]:
        user.move(junked, source, target)
        await settled(home)
        assert user.where(junked) == [target]
    assert [name for _, name in await corrections(home)] == ["inbox", "lists", "spam"]
    assert await query(home, "SELECT verdict, corrected FROM messages") == [("spam", 0)]


async def test_moving_mail_that_was_there_before_corrects_it_with_no_history_row(home, user):
    user.move(ham(1000), "INBOX", "Junk")
    await settled(home)
    assert await corrections(home) == [(subject(ham(1000)), "spam")]
    assert await query(home, "SELECT count(*) FROM labels WHERE trains") == [(40,)]
    assert await query(home, "SELECT * FROM messages") == []


@every_dovecot
@pytest.mark.parametrize("expunged", [True, False])
async def test_a_client_that_copies_and_later_deletes_has_moved_it(home, user, junked, expunged):
    user.copy(junked, "Junk", "INBOX")
    await settled(home)
    assert await corrections(home) == []
    user.delete(junked, "Junk") if expunged else user.flag(junked, "Junk", DELETED)
    await settled(home)
    assert await corrections(home) == [(subject(junked), "inbox")]
    assert user.where(junked) == ["INBOX", "Junk"][: 1 if expunged else 2]


async def test_a_client_that_moves_by_uploading_has_moved_it(home, user, junked):
    user.deliver([junked])
    user.delete(junked, "Junk")
    await settled(home)
    assert (user.where(junked), await corrections(home)) == (
        ["INBOX"],
        [(subject(junked), "inbox")],
    )


async def test_deleting_and_archiving_are_no_corrections(home, user, junked):
    user.client.create_folder("Archive")
    user.deliver([ham(1), ham(2)])
    await sort(home)
    user.move(ham(1), "INBOX", "Archive")
    user.delete(ham(2), "INBOX")
    user.move(junked, "Junk", "Trash")
    await settled(home)
    user.move(ham(1), "Archive", "INBOX")
    await settled(home)
    assert await corrections(home) == []
    assert await query(home, "SELECT learnable FROM messages") == [(1,), (0,), (0,)]


@every_dovecot
@pytest.mark.parametrize("folder", ["Archive", "Family"])
async def test_a_rescue_to_any_folder_of_good_mail_is_a_correction(home, user, junked, folder):
    user.client.create_folder(folder)
    user.move(junked, "Junk", folder)
    user.move(spam(1000), "Junk", folder)
    await settled(home)
    assert await corrections(home) == [(subject(it), "inbox") for it in (junked, spam(1000))]
    assert user.where(junked) == [folder]
    user.move(junked, folder, "INBOX")
    await settled(home)
    assert user.where(junked) == ["INBOX"]


@every_dovecot
async def test_emptying_junk_is_no_rescue_though_a_rule_keeps_copies(home, user):
    user.client.create_folder("Copies")
    for message, folder in [(spam(1), "INBOX"), (spam(2), "Junk")]:
        user.deliver([message], folder)
        user.copy(message, folder, "Copies")
        await sort(home)
        user.delete(message, "Junk")
        await settled(home)
    assert await corrections(home) == []


async def test_a_rescue_by_way_of_trash_is_a_correction(home, user, junked):
    user.move(junked, "Junk", "Trash")
    await sort(home)
    user.move(junked, "Trash", "INBOX")
    await settled(home)
    assert (user.where(junked), await corrections(home)) == (
        ["INBOX"],
        [(subject(junked), "inbox")],
    )


@every_dovecot
async def test_a_label_moves_it_and_each_undo_moves_it_back(home, user, junked):
    user.flag(junked, "Junk", SEEN)
    number, lists = await history_id(home, junked), await buckets.require_named(home, "lists")
    changes = []
    for bucket_id, folder in [(INBOX, "INBOX"), (lists.id, "Lists")]:
        changes.append(await labelling.label(home, [number], bucket_id))
        await settled(home)
        assert user.where(junked) == [folder]
    for folder in ("INBOX", "Junk"):
        await labelling.undo(home, changes.pop().positions)
        await settled(home)
        assert user.where(junked) == [folder]
    assert (user.contents()["Junk"][-1], await corrections(home)) == ((junked, {SEEN}), [])


async def test_undo_returns_it_to_where_it_was_and_not_to_its_verdict(home, user):
    user.deliver([spam(1)], flags=[SEEN])
    await sort(home)
    change = await labelling.label(home, [await history_id(home, spam(1))], SPAM)
    await sort(home)
    assert user.where(spam(1)) == ["Junk"]
    await labelling.undo(home, change.positions)
    await sort(home)
    assert user.where(spam(1)) == ["INBOX"]


async def test_the_users_move_outranks_a_label_that_was_not_carried_out(home, user, junked):
    await labelling.label(home, [await history_id(home, junked)], INBOX)
    user.move(junked, "Junk", "Lists")
    await settled(home)
    assert (user.where(junked), (await corrections(home))[-1][1]) == (["Lists"], "lists")


async def test_merging_buckets_moves_no_mail(home, user, junked):
    user.move(junked, "Junk", "Lists")
    await sort(home)
    await buckets.merge(home, (await buckets.require_named(home, "lists")).id, INBOX)
    await settled(home)
    assert user.where(junked) == ["Lists"]


@every_dovecot
async def test_a_new_uidvalidity_makes_no_mail_new_and_skips_none(home, user, junked):
    user.move(junked, "Junk", "INBOX")
    await sort(home)
    user.deliver([spam(2)])
    for folder in ("INBOX", "Junk"):
        user.renumber(folder)
    assert (await sort(home)).summary() == "1 new, 1 moved to Junk"
    user.move(spam(1000), "Junk", "INBOX")
    await settled(home)
    assert await corrections(home) == [(subject(it), "inbox") for it in (junked, spam(1000))]
    assert user.where(junked) == ["INBOX"]


async def test_a_mass_move_is_no_correction(home, user, monkeypatch):
    monkeypatch.setattr(reconcile, "MASS_MOVE", 10)
    for numbers in (range(1000, 1012), [1015]):
        for number in numbers:
            user.move(spam(number), "Junk", "INBOX")
        await settled(home)
    assert len(user.contents()["INBOX"]) == 33
    assert await corrections(home) == [(subject(spam(1015)), "inbox")]


async def test_deleting_what_was_once_moved_is_no_mass_move(home, user, junked, monkeypatch):
    for number in range(1000, 1012):
        user.move(ham(number), "INBOX", "Junk")
    await sort(home)
    async with home.database.writing() as sql:
        await sql.execute("UPDATE imap_messages SET since = since - 3600")
    for number in range(1000, 1012):
        user.delete(ham(number), "Junk")
    await sort(home)
    monkeypatch.setattr(reconcile, "MASS_MOVE", 10)
    user.move(junked, "Junk", "INBOX")
    account = home.settings.current.accounts["home"]
    sorter = Sorter(home, account, partial(current_judge, home), in_daemon=True)
    async with logged_in(home.settings, account) as session:
        await sorter.make_pass(session, PassReport())
    assert (await corrections(home))[-1] == (subject(junked), "inbox")


@pytest.mark.parametrize("kind", ["whole", "scripted MOVE"])
async def test_renaming_the_junk_folder_is_no_rescue(home, user, junked, kind):
    """Dovecot makes a new one, and the other server's mark goes with the folder."""
    user.rename("Junk", "Keep")
    await settled(home)
    user.deliver([spam(2)])
    await settled(home)
    assert (user.where(junked), user.where(spam(2))) == (
        ["Keep"],
        ["Junk" if kind == "whole" else "Keep"],
    )
    assert await corrections(home) == []


async def test_a_restored_backup_does_not_undo_later_rescues(home, user, tmp_path):
    await backup.back_up(home, tmp_path / "backup")
    user.deliver([spam(1)])
    await sort(home)
    user.move(spam(1), "Junk", "INBOX")
    await sort(home)
    await backup.restore(home, tmp_path / "backup")
    await settled(home)
    user.deliver([spam(2)])
    await sort(home)
    assert (user.where(spam(1)), user.where(spam(2))) == (["INBOX"], ["Junk"])


async def test_a_repair_that_loses_a_correction_does_not_undo_the_move(home, user, junked):
    user.move(junked, "Junk", "INBOX")
    await sort(home)
    with closing(sqlite3.connect(home.database.path)) as sql, sql:
        sql.execute("UPDATE labels SET bucket_id = 'damage' WHERE source = 'correction'")
    await home.database.despite_damage(home.database.verify)
    assert await corrections(home) == []
    await settled(home)
    assert user.where(junked) == ["INBOX"]
