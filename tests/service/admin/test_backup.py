import asyncio
import sqlite3
import sys
from contextlib import closing

import pytest

from popfilter.config import Settings
from popfilter.models import MagnetField, PopfilterError
from popfilter.service.admin import access
from popfilter.service.admin.backup import back_up, restore
from popfilter.service.home import open_home
from popfilter.service.reports import dashboard, history
from popfilter.service.teaching import buckets, labelling, magnets
from popfilter.store import copies
from popfilter.store.database import check
from tests.support.letters import INBOX, SPAM, deliver, ham, spam, teach, teach_both


async def content(home):
    return (
        await buckets.sizes(home),
        await magnets.current(home),
        await dashboard.overall(home, dashboard.Scope()),
        Settings(home.settings.data_dir).current,
    )


async def test_a_backup_moves_everything_but_secrets(services, tmp_path):
    home, file = services.home, tmp_path / "saved"
    await teach_both(home)
    await magnets.save(home, MagnetField.SUBJECT, "sale", SPAM)
    await labelling.label(home, [(await deliver(services, [ham(1)]))[0].id], SPAM)
    home.settings.update({("history", "days"): 7})
    token = access.new_link(home.settings.data_dir, "http://x").rpartition("=")[2]
    await back_up(home, file)
    assert token.encode() not in file.read_bytes()
    assert sys.platform == "win32" or file.stat().st_mode & 0o077 == 0
    async with open_home(Settings(tmp_path / "elsewhere")) as elsewhere:
        await restore(elsewhere, file)
        assert await content(elsewhere) == await content(home)


async def test_restoring_under_the_daemon_takes_effect_and_can_be_undone(services, tmp_path):
    home, file = services.home, tmp_path / "saved"
    await back_up(home, file)
    await teach_both(home)
    assert (await deliver(services, [spam(1)]))[0].verdict.junk
    before = await content(home)
    async with open_home(home.settings) as other:
        kept = await restore(other, file)
        assert not (await deliver(services, [spam(2)]))[0].verdict.junk
        await restore(other, kept)
    assert await content(home) == before


def cut_short(file):
    file.write_bytes(file.read_bytes()[:-5000])


def altered(statement):
    def alter(file):
        with closing(sqlite3.connect(file, isolation_level=None)) as sql:
            sql.execute(statement)

    return alter


@pytest.mark.parametrize(
    "spoil",
    [
        cut_short,
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(ham(1)),
        lambda file: file.unlink(),
        altered("PRAGMA user_version = 999"),
        altered("UPDATE backup SET config = 'nonsense'"),
    ],
)
async def test_a_bad_backup_changes_nothing(home, tmp_path, spoil):
    file = tmp_path / "saved"
    await back_up(home, file)
    await teach(home, INBOX, [ham(1)])
    before = await content(home)
    spoil(file)
    with pytest.raises(PopfilterError):
        await restore(home, file)
    assert await content(home) == before


async def test_only_a_backup_is_overwritten(home, tmp_path):
    await back_up(home, tmp_path / "saved")
    await back_up(home, tmp_path / "saved")
    (tmp_path / "Inbox").write_bytes(ham(1))
    for precious in (tmp_path / "Inbox", home.database.path, tmp_path):
        with pytest.raises(PopfilterError, match="is not a backup"):
            await back_up(home, precious)


async def test_a_correction_during_a_restore_is_kept_somewhere(services, tmp_path, monkeypatch):
    home, file = services.home, tmp_path / "saved"
    (delivery,) = await deliver(services, [ham(1)])
    await back_up(home, file)
    write, corrections = copies.write, []

    async def write_and_correct(database, target, config=None):
        await write(database, target, config)
        if config is not None:
            corrections.append(asyncio.create_task(labelling.label(home, [delivery.id], SPAM)))
            await asyncio.wait(corrections, timeout=0.3)  # it finishes now only if nothing stops it

    monkeypatch.setattr(copies, "write", write_and_correct)
    async with open_home(home.settings) as other:
        await restore(other, file)
    await corrections[0]
    assert (await history.message(home, delivery.id))[0].label_id == SPAM


async def test_a_backup_can_be_restored_over_a_damaged_database(home, tmp_path):
    await teach(home, INBOX, [ham(1)])
    await back_up(home, tmp_path / "saved")
    async with home.database.writing() as sql:
        await sql.execute("UPDATE examples SET text = CAST(x'ff' AS TEXT)")
    await restore(home, tmp_path / "saved")
    await check(home.settings.data_dir)
    assert (await buckets.sizes(home))[INBOX].examples == 1
