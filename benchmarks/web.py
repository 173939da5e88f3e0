"""Times every page, search, a correction and a spot check, with 100,000 messages in the history.

    python -m benchmarks.web INDEX [--messages N] [--keep FOLDER]

INDEX lists a corpus of spam and ham, as `popfilter evaluate` reads it. Its mail is repeated over a
year and four accounts, with made-up verdicts, and none of its text is purged. The daemon runs in
its own process. Each time is from sending the request to having the whole page, and for a
correction includes the page that follows. Filling the history takes minutes and about 1 GB, so
--keep leaves it in FOLDER for the next run.
"""

import argparse
import asyncio
import re
import statistics
import subprocess
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path
from random import Random

import aiohttp
from msgspec.structs import replace

from benchmarks.corpus import listed
from popfilter.config import Account, Settings
from popfilter.mail.extract import extract
from popfilter.models import Delivery, Verdict
from popfilter.service.admin import upkeep
from popfilter.service.admin.access import new_link
from popfilter.service.home import open_home
from popfilter.service.learning.learner import current_judge
from popfilter.service.reports import dashboard, history
from popfilter.service.teaching import buckets, labelling
from popfilter.store import messages, status
from tests.support.command import Popfilter

CONFIRMED_SHARE = 0.04
ROUNDS = 9
PAGE_TARGET, CORRECTION_TARGET = 100, 200  # ms
ACCOUNTS = {name: Account(f"pop.{name}.example", "ann") for name in ("a", "b", "c", "d")}
LAST_PAGE = 2000  # in a shorter history, it leads to the last one
MONTH_AGO = date.today() - timedelta(days=30)

PAGES = [
    "/review",
    "/dashboard",
    "/dashboard?period=30",
    "/dashboard?account=pop.a.example:ann",
    "/engines",
    "/cutoffs?ham_cutoff=0.1&spam_cutoff=0.9",
    "/jump_to_message?view=500",
    "/jump_to_message?view=1999",
    "/buckets",
    "/bucket?id=1",
    "/magnets",
    "/training",
    "/training?word=money&bucket=2&page=20",
    "/settings",
    "/setup",
    "/setup/client",
    "/account?name=a",
    "/history",
    f"/history?page={LAST_PAGE}",
    "/history?sort=sender",
    f"/history?sort=subject&page={LAST_PAGE // 2}",
    f"/history?sort=high&page={LAST_PAGE // 2}",
    "/history?bucket=2",
    "/history?account=pop.b.example:ann&sort=sender&page=200",
    f"/history?since={MONTH_AGO}",
    f"/history?until={MONTH_AGO}",
    "/history?only=unsure",
    "/history?only=junk",
    "/history?only=junk&sort=sender&page=100",
    "/history?only=corrected&sort=subject",
    "/history?q=mortgage",
    "/history?q=nosuchwordanywhere",
    "/history?q=linux+kernel+patch",
    "/history?q=yahoo.com",
    "/history?q=免费",
    "/history?q=the",
    "/history?q=com",
    "/history?q=you+have+the+information",
    "/history?q=the&sort=subject&page=500",
    f"/history?q=the&bucket=1&account=pop.a.example:ann&until={MONTH_AGO}&sort=high",
]


async def fill(index, settings, size):
    random = Random(1)
    mail = [(kind == "spam", extract(path.read_bytes())) for kind, path in listed(index)]
    changes = {("history", "days"): 400}
    for name, account in ACCOUNTS.items():
        changes["accounts", name] = {"host": account.host, "user": account.user}
    settings.update(changes)
    async with open_home(settings) as home:
        for name in ("lists", "work", "receipts"):
            await buckets.create(home, name, junk=False)
        every = list((await buckets.current(home)).values())
        for start in range(0, size, 1000):
            made = [delivery(random, n, size, mail, every) for n in range(start, start + 1000)]
            async with home.database.writing() as sql:
                await messages.add(sql, [it for it, _ in made])
            for bucket in every:
                wanted = [
                    it.id
                    for it, right in made
                    if right is bucket
                    and random.random() < (CONFIRMED_SHARE if it.verdict.bucket is right else 0.8)
                ]
                await labelling.label(home, wanted, bucket.id)
            if start == size // 10_000 * 1000:
                await dashboard.reset(home)
        async with home.database.writing() as sql:
            for account in ACCOUNTS.values():
                await status.note_fetches(sql, {account.mailbox: (time.time(), 1)})
        while await history.index_some(home):
            pass
        await current_judge(home)
        await upkeep.tidy(home)


def delivery(random, number, size, mail, every):
    """One delivery and the bucket where it belongs. One in 25 is unsure or wrong."""
    junk, text = random.choice(mail)
    right = random.choice([bucket for bucket in every if bucket.junk == junk])
    bucket = right if random.random() > 0.04 else random.choice([None, None, *every])
    doubt = 0.3 * random.random() ** 8
    score = random.uniform(0.3, 0.6) if bucket is None else abs(bucket.junk - doubt)
    text = replace(text, key=random.randbytes(16), subject=f"{text.subject} {number}")
    at = time.time() - 365 * 86400 * (1 - number / size)
    mailbox = random.choice(list(ACCOUNTS.values())).mailbox
    verdict = Verdict(bucket, score, doubt=doubt)
    return Delivery(number + 1, mailbox, at, verdict, extract=text), right


async def measure(web_url, link, size):
    last_page = []
    jar, headers = aiohttp.CookieJar(unsafe=True), {"Origin": web_url}
    async with aiohttp.ClientSession(cookie_jar=jar, headers=headers) as browser:

        async def timed(path, back=None, **form):
            started = time.perf_counter()
            async with browser.request(
                "GET" if back is None else "POST",
                web_url + path,
                data=form or None,
                headers={"Referer": web_url + (back or "/")},
                raise_for_status=True,
            ) as response:
                last_page[:] = [await response.read()]
            return 1000 * (time.perf_counter() - started)

        await timed(link.removeprefix(web_url))
        print("| Request | First, ms | Median, ms | Target |\n|---|--:|--:|---|")
        for path in PAGES:
            report(f"`{path}`", [await timed(path) for _ in range(ROUNDS)], PAGE_TARGET)
        fresh = iter(range(size, 0, -1))
        for title, back, count in (
            ("A correction, from Review", "/review", 1),
            ("A correction, from History", "/history", 1),
            ("Filing 20 at once", "/history", 20),
        ):
            batches = [[next(fresh) for _ in range(count)] for _ in range(ROUNDS)]
            times = [await timed("/file", back, id=batch, bucket=2) for batch in batches]
            report(title, times, CORRECTION_TARGET)
        # Undo in the order that a user would.
        filed = range(next(fresh) + 1, size + 1)
        times = [await timed("/undo", "/review", id=number) for number in filed[:ROUNDS]]
        report("Undo", times, CORRECTION_TARGET)
        await timed("/undo", "/review", id=list(filed[ROUNDS:]))
        drawing, finishing = [], []
        for _ in range(ROUNDS):
            drawing.append(await timed("/spot-check/begin", "/dashboard"))
            drawn = [int(it) for it in re.findall(rb'<li class="row" id="m(\d+)', last_page[0])]
            finishing.append(await timed("/spot-check/finish", "/spot-check", id=drawn))
        report("Drawing a spot check", drawing, CORRECTION_TARGET)
        report("Finishing a spot check", finishing, CORRECTION_TARGET)


def report(title, times, target):
    median = statistics.median(times)
    verdict = "met" if median <= target else "MISSED"
    print(f"| {title} | {times[0]:.0f} | {median:.0f} | {target}, {verdict} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("index", type=Path)
    parser.add_argument("--messages", type=int, default=100_000, help="whole thousands, from 2000")
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(arguments.keep or Path(scratch))
        if not settings.path.exists():
            asyncio.run(fill(arguments.index, settings, arguments.messages))
        with Popfilter(settings.data_dir).serving(stderr=subprocess.DEVNULL) as daemon:
            time.sleep(10)  # at its start the daemon checks the whole database
            link = new_link(settings.data_dir, daemon.web_url)
            asyncio.run(measure(daemon.web_url, link, arguments.messages))


if __name__ == "__main__":
    main()
