"""How soon a correction is in effect, and what rebuilds do to the daemon's memory.

    python -m benchmarks.learning INDEX [correction | memory | months]

INDEX lists a corpus of spam and ham, as `popfilter evaluate` reads it. Linux only.
"""

import asyncio
import contextlib
import itertools
import statistics
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from unittest import mock

import psutil

from benchmarks.corpus import listed
from benchmarks.rig import megabytes
from popfilter.config import Settings
from popfilter.service.admin import upkeep
from popfilter.service.home import open_home
from popfilter.service.learning.learner import current_judge
from popfilter.service.services import open_services
from popfilter.service.teaching import buckets, labelling
from tests.support.command import Popfilter
from tests.support.letters import ACCOUNT, INBOX, SPAM, deliver, teach
from tests.support.mail_clients import by_poplib
from tests.support.pop3_server import Pop3Server

DAY = 86400


def endless(corpus, tag):
    """Each has its own Message-ID, or a repeat would count once."""
    for number, (label, message) in enumerate(itertools.cycle(corpus)):
        yield label, b"Message-ID: <%d@%s.example>\n" % (number, tag) + message


def owned(folder):
    settings = Settings(folder)
    settings.update({("accounts", "home"): {"host": ACCOUNT.host, "user": ACCOUNT.user}})
    return settings


async def train(settings, corpus, count, folders=1):
    async with open_home(settings) as home:
        good = [INBOX] + [
            (await buckets.create(home, f"f{n}", False)).id for n in range(1, folders)
        ]
        mail = list(itertools.islice(endless(corpus, b"trained"), count))
        await teach(home, SPAM, [message for label, message in mail if label == "spam"])
        ham = [message for label, message in mail if label != "spam"]
        for number, bucket_id in enumerate(good):
            await teach(home, bucket_id, ham[number::folders])
        await current_judge(home)
        await upkeep.tidy(home)


async def until_in_effect(services, change):
    """Its result, and the milliseconds by the clock and of this process's CPU."""
    began = time.perf_counter(), time.process_time()
    result = await change
    await services.changed()
    await services.classifier.settled()
    return result, (
        1000 * (time.perf_counter() - began[0]),
        1000 * (time.process_time() - began[1]),
    )


async def correction(corpus, folder):
    """A correction a day for a month, at 60 messages a day, and then one after 200 messages."""
    settings, mail = owned(folder), endless(corpus, b"fetched")
    await train(settings, corpus, labelling.MAX_EXAMPLES - 50)
    times = {"after 60 messages": [], "after 200 messages": [], "undone": []}
    async with open_services(settings, "http://127.0.0.1") as services:
        for count in [60] * 30 + [200] * 5:
            delivered = await deliver(services, [m for _, m in itertools.islice(mail, count)])
            await asyncio.sleep(1)  # for the search index and the last checkpoint
            wrong = delivered[count // 2]
            filing = labelling.label(
                services.home, [wrong.id], INBOX if wrong.verdict.junk else SPAM
            )
            change, took = await until_in_effect(services, filing)
            times[f"after {count} messages"].append(took)
            if count == 200:
                await asyncio.sleep(1)
                undoing = labelling.undo(services.home, change.positions)
                times["undone"].append((await until_in_effect(services, undoing))[1])
    for name, taken in times.items():
        clock, cpu = zip(*taken[-10:], strict=True)
        print(
            f"A correction {name}: median {statistics.median(clock):.0f} ms, slowest "
            f"{max(clock):.0f} ms, median CPU {statistics.median(cpu):.0f} ms"
        )


async def memory(corpus, folder):
    for folders in (1, 99):
        settings = Settings(folder / str(folders))
        await train(settings, corpus, 10_000, folders)
        fetched = [message for _, message in corpus[:300]]
        with Pop3Server(fetched) as server, Popfilter(settings.data_dir).serving() as daemon:
            sizes, together = [megabytes(daemon)], 0
            process = psutil.Process(daemon.pid)
            for position in (1, 2, 3):
                async with open_home(settings) as home:
                    await labelling.undo(home, range(position, position + 1))
                by_poplib(daemon.pop3_port, f"127.0.0.1:{server.port}:ann")  # it notices at a login
                while children := process.children(recursive=True):
                    with contextlib.suppress(psutil.Error):
                        together = max(together, _in_use([process, *children]))
                    await asyncio.sleep(0.05)
                await asyncio.sleep(3)
                sizes.append(megabytes(daemon))
            print(
                f"{folders + 1} buckets, at the start and after three rebuilds: "
                f"{', '.join(f'{size:.0f}' for size in sizes)} MB; peak "
                f"{megabytes(daemon, 'VmHWM'):.0f} MB, or {together:.0f} MB with the rebuild"
            )


def _in_use(processes):
    """Megabytes, where a shared page is divided among those that share it (PSS)."""
    return sum(it.memory_full_info().pss for it in processes) / 2**20


@mock.patch.object(upkeep.Upkeep, "run", mock.AsyncMock())  # each day tidies itself
async def months(corpus, folder):
    """A user files the missed spam for two weeks, and then never looks again."""
    Random(0).shuffle(corpus)
    ham, spam = (
        endless([it for it in corpus if it[0] == kind], b"new") for kind in ("ham", "spam")
    )
    start, hits, strikes = time.time(), 0, 0
    async with open_services(owned(folder), "http://127.0.0.1") as services:
        for day in range(84):
            with mock.patch("time.time", lambda day=day: start + day * DAY + time.process_time()):
                services.deliveries.clock = time.time
                await upkeep.tidy(services.home)
                await services.classifier.refresh()
                await services.classifier.settled()
                mail = [*itertools.islice(ham, 48), *itertools.islice(spam, 12)]
                Random(day).shuffle(mail)
                delivered = await deliver(services, [message for _, message in mail])
                for (label, _), it in zip(mail, delivered, strict=True):
                    hits += it.verdict.junk and label == "spam"
                    strikes += it.verdict.junk and label == "ham"
                    if label == "spam" and not it.verdict.junk and day < 14:
                        await labelling.label(services.home, [it.id], SPAM)
            if day % 14 == 13:
                print(f"Days {day - 12} to {day + 1}: {hits / 168:.3f}/{strikes / 672:.3f}")
                hits = strikes = 0


def main(index, *names):
    corpus = [(label, path.read_bytes()) for label, path in listed(Path(index))]
    for benchmark in (correction, memory, months):
        if not names or benchmark.__name__ in names:
            with tempfile.TemporaryDirectory() as folder:
                asyncio.run(benchmark(list(corpus), Path(folder)))


if __name__ == "__main__":
    main(*sys.argv[1:])
