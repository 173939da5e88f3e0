"""Kills popfilter outright in the middle of its work, and then checks all that it stored."""

import asyncio
import itertools
import poplib
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from popfilter.config import Settings
from popfilter.mail.extract import extract
from popfilter.service.admin import backup, upkeep
from popfilter.service.home import open_home
from popfilter.service.learning.learner import current_judge
from popfilter.service.reports import history
from popfilter.service.services import open_services
from popfilter.service.teaching import buckets, labelling
from popfilter.store import schema
from tests.support.command import Popfilter
from tests.support.letters import INBOX, SPAM, deliver, ham, spam, teach
from tests.support.pop3_client import without_our_fields
from tests.support.pop3_server import Pop3Server

KINDS = ("fetch", "correction", "rebuild", "migration", "restore")
EXAMPLES = 600
NOTES = "corrections.txt"
REWRITE = "UPDATE examples SET text = text || ''; UPDATE messages SET label_id = label_id"


def prepare(folder):
    """A data folder with history, examples and a snapshot, and two backups that differ."""

    async def fill():
        async with open_services(Settings(folder), "http://127.0.0.1") as services:
            await deliver(services, [ham(n) for n in range(2000, 2300)])
            for bucket, make in ((INBOX, ham), (SPAM, spam)):
                await teach(services.home, bucket, map(make, range(EXAMPLES // 2)))
                await backup.back_up(services.home, folder / f"{bucket}.backup")
            await current_judge(services.home)

    asyncio.run(fill())


def crash(kind, prepared, folder, random):
    shutil.copytree(prepared, folder)
    if kind == "fetch":
        _kill_fetch(folder, random)
        said = []
    else:
        said = _kill_work(kind, folder, random)
    _check_database(folder / "popfilter.db")
    _check_database(folder / "snapshot.db")
    known = schema.MIGRATIONS[:]
    if kind == "migration":
        schema.MIGRATIONS.extend([REWRITE] * (_version(folder) + 1 - len(known)))
    try:
        asyncio.run(_check_learning(kind, folder, said))
    finally:
        schema.MIGRATIONS[:] = known
    shutil.rmtree(folder)


def _kill_work(kind, folder, random):
    """Gives what the victim noted as done.

    Its output is never read to the end. On Windows, a child that it was just starting stays
    suspended, and holds that pipe open for good.
    """
    notes = folder / NOTES
    notes.touch()
    command = [sys.executable, "-m", __name__, kind, folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as victim:
        assert next(victim.stdout) == "working\n"
        time.sleep(random.uniform(0, 0.5))
        assert victim.poll() is None
        victim.kill()
    return [line.split() for line in notes.read_text().splitlines(True) if line.endswith("\n")]


def _kill_fetch(folder, random):
    """The client takes and deletes 20 messages a session, until the daemon dies."""
    mail, received, committed = [spam(n) for n in range(5000)], set(), 0
    with Pop3Server(mail) as server, Popfilter(folder).serving(stderr=subprocess.DEVNULL) as daemon:
        threading.Timer(random.uniform(0, 0.5), daemon.kill).start()
        with suppress(OSError, poplib.error_proto):
            while True:
                with closing(poplib.POP3("127.0.0.1", daemon.pop3_port, timeout=30)) as client:
                    client.user(f"127.0.0.1:{server.port}:ann")
                    client.pass_("secret")
                    for number in range(1, 21):
                        lines = client.retr(number)[1]
                        received.add(without_our_fields(b"\r\n".join([*lines, b""])))
                        client.dele(number)
                    client.quit()
                committed += 20
        assert daemon.wait(30) != 0
    assert received | set(server.messages.values()) == set(mail)
    with closing(sqlite3.connect(folder / "popfilter.db")) as sql:
        assert sql.execute("SELECT count(*) FROM messages").fetchone()[0] >= 300 + committed


def _version(folder):
    with closing(sqlite3.connect(folder / "popfilter.db")) as sql:
        return sql.execute("PRAGMA user_version").fetchone()[0]


def _check_database(path):
    if not path.exists():
        return
    with closing(sqlite3.connect(path, isolation_level=None)) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert sql.execute("PRAGMA foreign_key_check").fetchall() == []
        sql.execute("INSERT INTO search (search) VALUES ('integrity-check')")
        counts = "SELECT ifnull(label_id, 0), {} FROM {} GROUP BY 1 HAVING {} ORDER BY 1"
        tallied, recounted = (
            sql.execute(counts.format(total, table, total)).fetchall()
            for total, table in (("sum(count)", "tallies"), ("count(*)", "messages"))
        )
        assert tallied == recounted


async def _check_learning(kind, folder, said):
    async with open_home(Settings(folder)) as home:
        for message_id, bucket_id in said:
            assert (await history.message(home, int(message_id)))[0].label_id == int(bucket_id)
        examples = sum(size.examples for size in (await buckets.sizes(home)).values())
        possible = {
            "correction": (EXAMPLES + len(said), EXAMPLES + len(said) + 1),
            "restore": (EXAMPLES // 2, EXAMPLES),
            "rebuild": range(EXAMPLES - 100, EXAMPLES + 1),
        }
        assert examples in possible.get(kind, [EXAMPLES])
        from_cache = await current_judge(home)
        shutil.rmtree(folder / "models", ignore_errors=True)
        probe = extract(spam(9999))
        assert from_cache.judgement(probe) == (await current_judge(home)).judgement(probe)
    assert not list(folder.glob("damaged-*"))


async def _work_until_killed(kind, folder):
    print("working", flush=True)
    while kind == "migration":
        schema.MIGRATIONS.append(REWRITE)
        async with open_home(Settings(folder)):
            pass
    async with open_home(Settings(folder)) as home:
        delivered = [message.id async for message in history.everything(home)]
        for turn in itertools.count():
            if kind == "correction":
                await labelling.label(home, [delivered[turn]], SPAM)
                with (folder / NOTES).open("a") as notes:
                    print(delivered[turn], SPAM, file=notes)
                await asyncio.sleep(0.002)
            elif kind == "rebuild":
                await labelling.undo(home, range(turn + 1, turn + 2))
                await current_judge(home)
                await upkeep.tidy(home)
            else:
                await backup.restore(home, folder / f"{(INBOX, SPAM)[turn % 2]}.backup")


if __name__ == "__main__":
    asyncio.run(_work_until_killed(sys.argv[1], Path(sys.argv[2])))
