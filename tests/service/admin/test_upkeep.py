import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path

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
    await upkeep.tidy_without_daemon(home, purging=False)
    assert (await history.message(home, old.id))[1].subject == "zebrasubject"
    await upkeep.tidy_without_daemon(home, purging=True)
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
    await teach(home, INBOX, [ham(3)])
    os.utime(snapshot, (time.time() + 365 * 86400,) * 2)  # as a wrong clock leaves it
    assert await taken()


@pytest.fixture
def on_day(services, monkeypatch):
    """Sets the clock so many days ahead, delivers and tidies. Gives the subjects that are left."""
    start = time.time()

    async def run(day, *subjects):
        services.deliveries.clock = lambda: start + day * 86400
        monkeypatch.setattr(time, "time", services.deliveries.clock)
        await deliver(services, map(mail, subjects))
        await upkeep.tidy(services.home)
        return " ".join(it.subject for it in (await history.find(services.home, Filter(), 9))[0])

    return run


@pytest.mark.parametrize("days", [1, 5])
@pytest.mark.parametrize("wrong", [1, 1.4, 365, -40, -3650])
async def test_one_start_with_a_wrong_clock_purges_no_recent_mail(services, on_day, days, wrong):
    services.home.settings.update({("history", "days"): days})
    await on_day(0, "a")
    await on_day(wrong, "b")
    await on_day(wrong + 0.2 * (wrong > 2))
    assert await on_day(0, "c") == "c b a"
    for day in range(1, days + 4):
        await on_day(day)
    assert await on_day(days + 4, "d") == "d"


async def test_after_a_long_pause_the_purge_waits_one_day(on_day):
    await on_day(0, "a")
    assert await on_day(60, "b") == "b a"
    assert await on_day(61) == "b"


async def test_a_computer_that_runs_once_a_week_purges_too(on_day):
    assert [await on_day(7 * week, str(week)) for week in range(7)][-1] == "6 5 4 3 2 1"


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_text("[histor")])
async def test_a_bad_configuration_stops_the_purge_but_not_the_snapshot(services, spoil):
    home = services.home
    home.settings.update({("history", "days"): 30})
    await deliver_long_ago(services, [SECRET])
    await teach_both(home, 1)
    spoil(home.settings.path)
    await upkeep.tidy(home)
    assert "snapshot.db" in files_with_secret(home)


async def test_the_count_of_what_a_shorter_history_would_purge(services):
    await deliver_long_ago(services, [ham(1), ham(2)])
    await deliver(services, [ham(3)])
    assert [await upkeep.would_purge(services.home, days) for days in (0, 7, 60)] == [3, 2, 0]
