import asyncio
import os
import subprocess
import sys
import time

import pytest

from popfilter.service.admin import upkeep
from popfilter.service.learning.learner import current_judge
from popfilter.service.reports import dashboard, history
from popfilter.service.reports.history import Filter
from popfilter.service.teaching import labelling
from tests.support.letters import INBOX, SPAM, deliver, ham, mail, teach, teach_both

SECRET = mail("zebrasubject", "The zebrabody is at noon.", "zebrasender@example.com")


@pytest.fixture(autouse=True)
def _no_upkeep_in_the_background(monkeypatch):
    monkeypatch.setattr(upkeep.Upkeep, "run", lambda _: asyncio.sleep(0))


def files_with_secret(home):
    """Read by a child process, since closing a file here would drop SQLite's locks on it."""
    script = (
        "import sys, pathlib; print(*(p.name for p in pathlib.Path(sys.argv[1]).rglob('*')"
        " if p.is_file() and any(w in p.read_bytes() for w in (b'zebra', b'rabody'))))"
    )
    command = [sys.executable, "-c", script, home.settings.data_dir]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


async def deliver_long_ago(services, messages):
    services.deliveries.clock = lambda: time.time() - 32 * 86400
    delivered = await deliver(services, messages)
    services.deliveries.clock = time.time
    return delivered


async def test_purged_text_is_gone_from_every_file_and_the_counters_stay(services):
    home = services.home
    home.settings.update({("history", "days"): 60})
    old, *_ = await deliver_long_ago(services, [SECRET, *map(ham, range(300))])
    await deliver(services, [mail("recent")])
    assert (await history.find(home, Filter(text="zebrabody"), 10))[1] == 1
    await teach_both(home, 1)
    await upkeep.tidy(home)
    assert "snapshot.db" in files_with_secret(home)
    before = await dashboard.overall(home, dashboard.Scope())

    home.settings.update({("history", "days"): 30})
    await upkeep.tidy(home)
    assert files_with_secret(home) == []
    assert await dashboard.overall(home, dashboard.Scope()) == before
    assert (await history.find(home, Filter(text="recent"), 10))[1] == 1
    assert (await history.message(home, old.id))[1] is None
    assert (await labelling.label(home, [old.id], SPAM)).untrainable == 1


async def test_no_days_of_history_keeps_not_even_todays_text(services):
    await deliver(services, [SECRET])
    services.home.settings.update({("history", "days"): 0})
    await upkeep.tidy(services.home)
    assert files_with_secret(services.home) == []


async def test_a_command_that_only_teaches_never_purges(services):
    home = services.home
    home.settings.update({("history", "days"): 60})
    (old,) = await deliver_long_ago(services, [SECRET])
    home.settings.update({("history", "days"): 30})
    await upkeep.stand_in(home, purging=False)
    assert (await history.message(home, old.id))[1].subject == "zebrasubject"
    await upkeep.stand_in(home, purging=True)
    assert (await history.message(home, old.id))[1] is None


async def test_an_example_outlives_the_history_and_can_still_be_relabelled(services):
    home = services.home
    home.settings.update({("history", "days"): 60})
    (old,) = await deliver_long_ago(services, [SECRET])
    await labelling.label(home, [old.id], SPAM)
    home.settings.update({("history", "days"): 30})
    await upkeep.tidy(home)
    assert (await labelling.label(home, [old.id], INBOX)).untrainable == 0
    assert [it.bucket_id for it in await labelling.example_page(home, None, 9, 0)] == [INBOX]


async def test_an_erased_example_is_gone_from_every_file(home):
    await teach(home, INBOX, [*map(ham, range(40)), SECRET])
    await current_judge(home)
    await upkeep.tidy(home)
    assert "snapshot.db" in files_with_secret(home)
    await labelling.erase(home, [(await labelling.example_page(home, None, 1, 0))[0].position])
    await upkeep.tidy(home)
    assert files_with_secret(home) == []


async def test_a_snapshot_is_taken_daily_when_labels_have_changed(home):
    async def taken():
        before = snapshot.stat().st_mtime_ns if snapshot.exists() else None
        await upkeep.tidy(home)
        return snapshot.exists() and snapshot.stat().st_mtime_ns != before

    snapshot = home.settings.data_dir / "snapshot.db"
    assert not await taken()
    await teach(home, INBOX, [ham(1)])
    assert await taken()
    await teach(home, INBOX, [ham(2)])
    assert not await taken()
    os.utime(snapshot, (0, 0))
    assert await taken()
    os.utime(snapshot, (0, 0))
    assert not await taken()
