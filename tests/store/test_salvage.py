import asyncio
import shutil
import sqlite3
from contextlib import closing, suppress
from random import Random

import pytest

from popfilter.config import Settings
from popfilter.models import MagnetField
from popfilter.service.admin import upkeep
from popfilter.service.home import open_home
from popfilter.service.learning.learner import current_judge
from popfilter.service.services import open_services
from popfilter.service.teaching import labelling, magnets
from popfilter.store import recovery
from popfilter.store.database import check
from popfilter.store.sql import StoreError
from tests.support.letters import INBOX, SPAM, deliver, ham, notices, spam, teach

PADDING = b"confidential " * 60
EXAMPLES = "SELECT * FROM labels JOIN examples USING (position) WHERE position = ?"
IN_SNAPSHOT, TAUGHT = 80, 101


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """Most of the labels are in the snapshot, and the newest are not."""

    async def fill(folder):
        async with open_services(Settings(folder), "http://127.0.0.1") as services:
            home = services.home
            delivered = await deliver(services, [ham(n) + PADDING for n in range(500, 530)])
            await magnets.save(home, MagnetField.SUBJECT, "sale", SPAM)
            for numbers in (range(40), range(40, 50)):
                await teach(home, INBOX, [ham(n) + PADDING for n in numbers])
                await teach(home, SPAM, [spam(n) + PADDING for n in numbers])
                await upkeep.tidy(home)
            await labelling.confirm(home, [delivered[0].id])
        shutil.rmtree(folder / "models", ignore_errors=True)
        return folder

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(upkeep.Upkeep, "run", lambda _: asyncio.sleep(0))
        return asyncio.run(fill(tmp_path_factory.mktemp("prepared")))


@pytest.fixture
def folder(prepared, tmp_path):
    return shutil.copytree(prepared, tmp_path / "data")


def readable(path):
    """The examples that plain SQLite can read, by position."""
    found = {}
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as sql:
        for position in range(1, TAUGHT + 1):
            with suppress(sqlite3.Error, UnicodeDecodeError, TypeError):
                found[position] = tuple(sql.execute(EXAMPLES, [position]).fetchone())
    return found


async def is_whole(folder):
    try:
        await check(folder)
    except StoreError:
        return False
    return True


async def run_daemon(folder):
    """Returns what the user was told."""
    async with open_services(Settings(folder), "http://127.0.0.1") as services:
        database = services.home.database
        await database.despite_damage(database.verify)
        found = await deliver(services, [ham(900), spam(900)])
        assert [it.verdict.name for it in found] == ["inbox", "spam"]
        async with services.home.teaching() as sql:
            await sql.execute("UPDATE state SET scrub_due = 1")
        while not await upkeep.tidy(services.home):
            pass
        return await notices(services.home)


@pytest.mark.parametrize("seed", range(30))
async def test_512_random_bytes_anywhere(seed, folder, prepared, caplog):
    random, path = Random(seed), folder / "popfilter.db"
    with path.open("r+b") as file:
        file.seek(random.randrange(path.stat().st_size - 512))
        file.write(random.randbytes(512))
    truth, left = readable(prepared / "popfilter.db"), readable(path)
    found_by_doctor = not await is_whole(folder)
    assert found_by_doctor or left == truth

    told = await run_daemon(folder)
    assert len(told) == found_by_doctor
    assert await is_whole(folder)
    assert "confidential" not in caplog.text
    for copy in (path, folder / "snapshot.db"):
        kept = readable(copy)
        assert kept.keys() >= left.keys()
        intact = {*range(1, IN_SNAPSHOT + 1), *(n for n in left if left[n] == truth[n])}
        assert {n: kept.get(n) for n in intact} == {n: truth[n] for n in intact}


def flip_a_bit_in_the_newest_spam(folder):
    path = folder / "popfilter.db"
    content = bytearray(path.read_bytes())
    content[content.rindex(spam(49).split(b"\r\n")[-2])] |= 0x80
    path.write_bytes(content)


async def test_one_wrong_bit_loses_no_label_even_with_no_snapshot(folder, caplog):
    flip_a_bit_in_the_newest_spam(folder)
    (folder / "snapshot.db").unlink()
    assert not await is_whole(folder)
    async with open_home(Settings(folder)) as home:
        assert (await current_judge(home)).buckets
        assert len(await labelling.example_page(home, None, 999, 0)) == TAUGHT
        assert "damaged" in (await notices(home))[0]
    assert "confidential" not in caplog.text


async def test_a_repair_that_is_cut_short_starts_again(folder, monkeypatch):
    async def fail(*_):
        raise OSError(28, "No space left on device")

    flip_a_bit_in_the_newest_spam(folder)
    async with open_home(Settings(folder)) as home:
        with monkeypatch.context() as patch:
            patch.setattr(recovery, "salvage", fail)
            with pytest.raises(Exception, match="No space left"):
                await current_judge(home)
        assert len(await labelling.example_page(home, None, 999, 0)) == TAUGHT
    assert len(list(folder.glob("damaged-*.db"))) == 1
