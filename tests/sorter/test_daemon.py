"""The daemon's sorters: waking, reconnecting, and not locking the user out."""

import asyncio
import logging

import pytest

from popfilter.service.accounts import account_list, editing
from popfilter.service.sorting.sessions import logged_in
from popfilter.service.teaching import labelling
from popfilter.sorter import account_loop
from popfilter.sorter.watcher import watching
from tests.support.dovecot import PASSWORD
from tests.support.letters import INBOX, ham, spam
from tests.support.sorting import configure, corrections, fill, history_id, query, sort, subject

scripted = pytest.mark.parametrize("kind", ["scripted MOVE UIDPLUS IDLE"])


async def until(condition):
    async with asyncio.timeout(30):
        while not await asyncio.to_thread(condition):
            await asyncio.sleep(0.02)


@pytest.fixture
def home(services):
    return services.home


@pytest.fixture
async def start(services, new_user, monkeypatch):
    """Starts the sorter, and waits for the end of its first pass."""
    monkeypatch.setattr(account_loop, "FIRST_RETRY", 0.01)
    monkeypatch.setattr(account_loop, "SECRET_LOOK_EVERY", 0.01)
    monkeypatch.setattr(account_loop, "THOROUGH_EVERY", 3600)
    monkeypatch.setattr(account_loop, "POLL_WITH_IDLE_EVERY", 3600)
    fill(new_user)

    async def started(**more):
        configure(services.home.settings, new_user, **more)
        await services.changed()
        mailbox = services.home.settings.current.accounts["home"].mailbox
        await until(lambda: services.sorting.activity[mailbox].passes)
        return services.sorting.activity[mailbox]

    async with watching(services):
        yield started


async def state(home):
    (entry,) = (await account_list.read(home)).values()
    return entry.failing and entry.status.error


@pytest.mark.parametrize("kind", ["whole", "no-move"])
async def test_idle_brings_new_mail_and_rescues_at_once(home, new_user, start):
    activity = await start()
    new_user.deliver([spam(1)])
    await until(lambda: new_user.where(spam(1)) == ["Junk"])
    new_user.move(spam(1), "Junk", "INBOX")
    async with asyncio.timeout(30):
        while not await corrections(home):
            await asyncio.sleep(0.02)
    assert await corrections(home) == [(subject(spam(1)), "inbox")]
    assert new_user.where(spam(1)) == ["INBOX"]
    assert not activity.limitation


@pytest.mark.parametrize("kind", ["move-alone"])
async def test_without_idle_it_polls(new_user, start, monkeypatch):
    monkeypatch.setattr(account_loop, "POLL_EVERY", 0.05)
    await start()
    new_user.deliver([spam(1)])
    await until(lambda: new_user.where(spam(1)) == ["Junk"])


@scripted
async def test_an_idle_that_has_died_in_silence_is_renewed(server, new_user, start, monkeypatch):
    monkeypatch.setattr(account_loop, "POLL_WITH_IDLE_EVERY", 0.3)
    server.silent = True
    await start()
    await until(lambda: "IDLE" in server.commands)
    new_user.deliver([spam(1)])
    await until(lambda: new_user.where(spam(1)) == ["Junk"])


@scripted
async def test_a_count_that_is_only_repeated_is_no_news(home, server, new_user):
    server.repeats_count = True
    configure(home.settings, new_user)
    async with logged_in(home.settings, home.settings.current.accounts["home"]) as session:
        await session.select("INBOX")
        assert not await session.idle(asyncio.Event(), 0.2)
        new_user.deliver([spam(1)])
        assert await session.idle(asyncio.Event(), 30)


async def test_another_process_labels_it_and_the_daemon_moves_it(home, new_user, start):
    await start()
    new_user.deliver([spam(1)])
    await until(lambda: new_user.where(spam(1)) == ["Junk"])
    change = await labelling.label(home, [await history_id(home, spam(1))], INBOX)
    await until(lambda: new_user.where(spam(1)) == ["INBOX"])
    await labelling.undo(home, change.positions)
    await until(lambda: new_user.where(spam(1)) == ["Junk"])


async def test_sort_beside_the_daemon_files_once(home, new_user, start):
    await start()
    for number in range(4):
        new_user.deliver([spam(number), ham(number)])
        await sort(home)
    assert len(new_user.contents()["Junk"]) == 24
    assert await query(home, "SELECT count(*), sum(corrected) FROM messages") == [(8, 0)]


@scripted
async def test_an_ended_session_is_no_error_and_a_passing_refusal_passes(
    home, server, new_user, start
):
    activity = await start()
    server.epoch += 1
    await until(lambda: server.logins == 2)
    assert await query(home, "SELECT error FROM accounts") == [(None,)]
    server.refusals = ["User is authenticated but not connected."] * 2
    server.epoch += 1
    new_user.deliver([spam(1)])
    await until(lambda: server.logins == 5 and new_user.where(spam(1)) == ["Junk"])
    passes = activity.passes
    activity.check_now()
    await until(lambda: activity.passes > passes)
    assert not await state(home)


@scripted
async def test_a_refused_password_waits_for_a_new_one_and_is_never_logged(
    home, server, start, caplog
):
    caplog.set_level(logging.DEBUG, "popfilter")
    activity = await start(password="hunter2")
    assert "refused the login" in await state(home)
    assert "hunter2" not in await state(home)
    await asyncio.sleep(0.3)  # thirty times the first retry's delay
    assert server.logins == 1
    (home.settings.data_dir / "secret").write_text(PASSWORD)
    await until(lambda: activity.passes > 1)
    assert (server.logins, await state(home)) == (2, False)
    assert "hunter2" not in caplog.text
    assert PASSWORD not in caplog.text


@scripted
async def test_a_full_mailbox_is_not_hammered(home, server, new_user, start):
    activity = await start()
    server.full = True
    new_user.deliver([spam(1)])
    await until(lambda: "UID_MOVE" in server.commands and server.commands[-1] == "IDLE")
    assert "the mailbox is full" in await state(home)
    server.full = False
    activity.check_now()
    await until(lambda: new_user.where(spam(1)) == ["Junk"])
    assert (server.logins, server.commands.count("UID_MOVE")) == (1, 2)


@scripted
async def test_a_removed_account_is_logged_out_and_forgotten(services, home, server, start):
    await start()
    await editing.remove(home, home.settings.current.accounts["home"].mailbox, "home")
    await services.changed()
    async with asyncio.timeout(30):
        while await query(home, "SELECT * FROM imap_messages"):
            await asyncio.sleep(0.02)
    assert await query(home, "SELECT count(*) FROM labels") == [(40,)]
