import sqlite3
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from popfilter.config import Settings
from popfilter.service.admin import upkeep
from popfilter.service.home import open_home
from popfilter.service.services import open_services
from popfilter.service.teaching import buckets, labelling
from popfilter.store import schema
from popfilter.store.database import check
from popfilter.store.sql import StoreError, file_uri
from tests.support.letters import INBOX, deliver, ham, notices, teach
from tests.support.programs import posix_only


@pytest.fixture
async def settings(tmp_path):
    """A closed data folder with 50 examples in its snapshot, and one more since."""
    settings = Settings(tmp_path)
    async with open_home(settings) as home:
        await teach(home, INBOX, map(ham, range(50)))
        await upkeep.tidy(home)
        await teach(home, INBOX, [ham(50)])
    return settings


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as sql:
        return sql.execute(statement).fetchall()


async def examples(home):
    return (await buckets.sizes(home))[INBOX].examples


def damage_table(path, table):
    ((page,),) = execute(path, f"SELECT rootpage FROM sqlite_schema WHERE name = '{table}'")
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


@posix_only
async def test_everything_is_private(settings):
    async with open_home(settings) as home:
        await teach(home, INBOX, [ham(99)])
        paths = [settings.data_dir, *settings.data_dir.rglob("*")]
        assert [path for path in paths if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("PRAGMA user_version = 999", "newer popfilter"),
        ("PRAGMA application_id = 7", "another program"),
    ],
)
async def test_a_strange_database_is_refused_untouched(settings, statement, advice):
    path = settings.data_dir / "popfilter.db"
    execute(path, statement)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=advice):
        async with open_services(settings, "http://127.0.0.1"):
            pass
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "spoil", [lambda it: b"rubbish" * 999, lambda it: it[:5000], lambda it: it[:-9000]]
)
async def test_a_corrupt_database_is_set_aside_and_the_snapshot_fills_in(settings, spoil):
    path = settings.data_dir / "popfilter.db"
    path.write_bytes(spoilt := spoil(path.read_bytes()))
    async with open_home(settings) as home:
        assert await examples(home) >= 50
        (notice,) = await notices(home)
    (aside,) = settings.data_dir.glob("damaged-*.db")
    assert (aside.read_bytes(), str(aside) in notice) == (spoilt, True)


@posix_only
async def test_damage_found_later_is_repaired_for_every_process(settings):
    damage_table(settings.data_dir / "popfilter.db", "examples")
    with pytest.raises(StoreError, match="damaged"):
        await check(settings.data_dir)
    async with open_home(settings) as first, open_home(settings) as second:
        with pytest.raises(StoreError, match="has been repaired"):
            await labelling.example_page(first, None, 10, 0)
        await teach(second, INBOX, [ham(60), ham(61)])
        assert await examples(first) == 52
    await check(settings.data_dir)


async def test_with_the_snapshot_damaged_too_both_are_kept(settings):
    for name in ("popfilter.db", "snapshot.db"):
        (settings.data_dir / name).write_bytes(b"rubbish" * 999)
    async with open_home(settings) as home:
        assert await examples(home) == 0
        assert "restore FILE" in (await notices(home))[0]
    assert len(list(settings.data_dir.glob("damaged-*.db"))) == 2


async def test_a_migration_takes_a_snapshot_first(settings, monkeypatch):
    released = len(schema.MIGRATIONS)
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "CREATE TABLE extra (x)"])
    async with open_home(settings) as home:
        assert await examples(home) == 51
    snapshot = settings.data_dir / "snapshot.db"
    assert execute(snapshot, "SELECT count(*) FROM examples") == [(51,)]
    assert execute(snapshot, "PRAGMA user_version") == [(released,)]
    assert execute(home.database.path, "PRAGMA user_version") == [(released + 1,)]


async def test_a_failed_migration_changes_nothing(settings, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "DROP TABLE examples; NONSENSE"])
        with pytest.raises(StoreError):
            async with open_home(settings):
                pass
    async with open_home(settings) as home:
        assert len(await labelling.example_page(home, None, 99, 0)) == 51


async def test_mail_flows_when_the_database_cannot_be_opened_at_the_start(settings, monkeypatch):
    monkeypatch.setattr("popfilter.store.sql.LOCK_WAIT", 0.05)
    with closing(sqlite3.connect(settings.data_dir / "popfilter.db")) as other:
        other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        async with open_services(settings, "http://127.0.0.1") as services:
            (early,) = await deliver(services, [ham(70)])
            assert "locked by another program" in services.problems()[0]
            other.close()
            (late,) = await deliver(services, [ham(71)])
            assert (early.verdict.name, late.verdict.name) == ("unclassified", "inbox")
    assert execute(settings.data_dir / "popfilter.db", "SELECT count(*) FROM texts") == [(2,)]


async def test_a_locked_database_refuses_a_change_in_plain_words(settings, monkeypatch):
    monkeypatch.setattr("popfilter.store.sql.LOCK_WAIT", 0.05)
    async with open_home(settings) as home:
        with closing(sqlite3.connect(home.database.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            with pytest.raises(StoreError, match="locked by another program"):
                await teach(home, INBOX, [ham(99)])
            assert await examples(home) == 51
        assert (await teach(home, INBOX, [ham(99)])).learned == 1


async def test_an_old_sqlite_is_refused_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 36, 0))
    with pytest.raises(StoreError, match=r"needs SQLite 3\.37 or later"):
        async with open_services(Settings(tmp_path), "http://127.0.0.1"):
            pass
    assert not list(tmp_path.iterdir())


async def test_a_commit_reaches_the_disk_on_macos_too(home):
    async with home.database.exclusive() as sql:
        query = "SELECT * FROM pragma_synchronous, pragma_fullfsync"
        assert await sql.execute_fetchall(query) == [(2, 1)]


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\nas\share\a b.db"), "file:////nas/share/a%20b.db"),
        (PureWindowsPath(r"C:\mail\a.db"), "file:///C:/mail/a.db"),
        (PurePosixPath("/mail/a?#.db"), "file:///mail/a%3F%23.db"),
    ],
)
def test_a_uri_never_has_a_host(path, uri):
    assert file_uri(path) == uri
