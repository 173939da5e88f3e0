"""The commands beside bogofilter, and the daemon's own costs.

    python -m benchmarks.commands INDEX [NAME...]

INDEX lists a corpus of spam and ham, as `popfilter evaluate` reads it. Times include start-up.
Linux only.
"""

import argparse
import asyncio
import compileall
import copy
import itertools
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from benchmarks.corpus import listed
from benchmarks.rig import megabytes, timed
from popfilter.config import Settings
from popfilter.models import MagnetField
from popfilter.service.admin import api_tokens
from popfilter.service.services import open_services
from popfilter.service.teaching import labelling, magnets
from tests.support.command import Popfilter
from tests.support.letters import INBOX, SPAM, deliver
from tests.support.mail_clients import by_poplib
from tests.support.pop3_client import without_our_fields
from tests.support.pop3_server import Pop3Server
from tests.support.web import running

ROUNDS = 5
_FROM_LINE = re.compile(rb"^(>*From )", re.MULTILINE)


class Bench:
    def __init__(self, index, folder):
        self.corpus = [(label, path.read_bytes()) for label, path in listed(index)]
        self._folder = folder
        self._names = itertools.count()

    def path(self):
        return self._folder / str(next(self._names))

    def every_other(self, first):
        half = copy.copy(self)
        half.corpus = self.corpus[first::2]
        return half

    def mail(self, count):
        """Spread over the corpus. Each has its own Message-ID, or a repeat would count once."""
        step = max(len(self.corpus) // count, 1)
        chosen = itertools.islice(itertools.cycle(self.corpus), 0, count * step, step)
        for number, (label, message) in enumerate(chosen):
            yield label, b"Message-ID: <%d@bench.example>\n" % number + message

    def mbox(self, count, labels=("ham", "spam")):
        with (path := self.path()).open("wb") as file:
            for label, message in self.mail(count):
                if label in labels:
                    file.write(_in_mbox(message))
        return path

    def halves(self, count):
        return self.mbox(count, ["ham"]), self.mbox(count, ["spam"])

    def trained(self, ham, spam):
        popfilter = Popfilter(self.path())
        popfilter.run("train", "inbox", ham)
        popfilter.run("train", "spam", spam)
        return popfilter

    def bogofilter(self, ham, spam):
        (folder := self.path()).mkdir()
        for flag, box in (("-n", ham), ("-s", spam)):
            subprocess.run(["bogofilter", "-d", folder, "-M", flag, "-I", box], check=True)
        return folder


def _in_mbox(message):
    return b"From - Sat Jan  2 09:00:00 2027\n" + _FROM_LINE.sub(rb">\1", message) + b"\n\n"


def median_times(*works, rounds=ROUNDS):
    """They take turns, so that all meet the same noise."""
    times = [[timed(work)[0] for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def peers(bench):
    """Both classify with what they learned from the other half of the corpus."""
    count, seen, unseen = 12_000, bench.every_other(0), bench.every_other(1)
    halves, box, taught = bench.halves(count), unseen.mbox(count), seen.halves(len(seen.corpus))
    popfilter, words = bench.trained(*taught), bench.bogofilter(*taught)

    def ours():
        assert popfilter.run("classify", box).stdout.count(b"\n") == count

    def theirs():
        done = subprocess.run(["bogofilter", "-d", words, "-MT", "-I", box], capture_output=True)
        assert done.stdout.count(b"\n") == count

    for name, works in (
        ("classify", (ours, theirs)),
        ("train", (lambda: bench.trained(*halves), lambda: bench.bogofilter(*halves))),
    ):
        a, b = median_times(*works)
        yield f"`{name}`, {count:,} messages", f"{a:.2f} s, bogofilter {b:.2f} s: {b / a:.2f}x"


def daemon(bench):
    popfilter, starts = bench.trained(*bench.halves(10_000)), []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        with popfilter.serving():
            starts.append(time.perf_counter() - began)
    with popfilter.serving() as process:
        time.sleep(5)
        before = _cpu_seconds(process.pid)
        time.sleep(10)
        idle, memory = _cpu_seconds(process.pid) - before, megabytes(process)
    yield (
        "The daemon, 10,000 trained",
        f"ready in {statistics.median(starts):.2f} s, {memory:.0f} MB, "
        f"{idle:.2f} s of CPU in 10 s idle",
    )


def _cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def undo(bench):
    later = 100
    popfilter = bench.trained(*bench.halves(labelling.MAX_EXAMPLES - later))

    async def until_in_effect(services, change):
        began = time.perf_counter()
        await change
        await services.changed()
        await services.classifier.settled()
        return time.perf_counter() - began

    async def run():
        async with open_services(Settings(popfilter.data_dir), "http://127.0.0.1") as services:
            home, changes = services.home, []
            mail = [
                b"Message-ID: <%d@later>\n" % n + m for n, (_, m) in enumerate(bench.mail(later))
            ]
            for delivery in await deliver(services, mail):
                other = INBOX if delivery.verdict.junk else SPAM
                changes.append(await labelling.label(home, [delivery.id], other))
            await services.changed()
            await services.classifier.settled()
            spans = [changes[-1].positions, changes[0].positions, range(1, 2)]
            return [await until_in_effect(services, labelling.undo(home, span)) for span in spans]

    for which, seconds in zip(("last", "100th last", "oldest"), asyncio.run(run()), strict=True):
        yield f"Undo of the {which} of {labelling.MAX_EXAMPLES:,} labels", f"{seconds:.2f} s"


def piping(bench):
    """Each run gets another message, since a known one is not judged again."""
    popfilter = bench.trained(*bench.every_other(0).halves(3000))
    mail = (message for _, message in bench.every_other(1).mail(1000))

    def bare():
        subprocess.run([sys.executable, "-c", "pass"], check=True)

    def ours():
        assert b"X-Text-Classification" in popfilter.run("filter", stdin=next(mail)).stdout

    for state, daemon in (("down", nullcontext()), ("up", popfilter.serving())):
        with daemon:
            a, b = median_times(ours, bare, rounds=21)
        yield f"`filter`, daemon {state}", f"{a * 1000:.0f} ms, {a / b:.1f} times a bare Python"


def scaling(bench):
    """Every other command, with 1,200 messages trained and delivered and with ten times that."""
    times = {}
    for count in (1200, 12_000):
        halves, box, one = bench.halves(count), bench.mbox(count), bench.mbox(1)
        seconds, popfilter = timed(bench.trained, *halves)
        times.setdefault("train", []).append(seconds)
        ids = iter(asyncio.run(_delivered(popfilter, [m for _, m in bench.mail(count)])))
        backup = bench.path()
        for name, words in {
            "classify": lambda box=box: [box],
            "explain": lambda one=one: [one],
            "filter": list,
            "reclassify": lambda ids=ids: [next(ids), "inbox"],
            "history": list,
            "stats": list,
            "doctor": list,
            "backup": lambda backup=backup: [backup],
            "restore": lambda backup=backup: [backup],
        }.items():
            runs = [timed(popfilter.run, name, *words(), stdin=one.read_bytes())[0] for _ in "123"]
            times.setdefault(name, []).append(statistics.median(runs))
        shutil.rmtree(popfilter.data_dir)
    for name, (small, large) in times.items():
        yield f"`{name}`, 1,200 and 12,000", f"{small:.2f} s and {large:.2f} s"


async def _delivered(popfilter, mail):
    async with open_services(Settings(popfilter.data_dir), "http://127.0.0.1") as services:
        for start in range(0, len(mail), 1200):
            fresh = [
                b"Message-ID: <%d@new>\n" % (start + n) + m
                for n, m in enumerate(mail[start:][:1200])
            ]
            last = await deliver(services, fresh)
    return [delivery.id for delivery in last]


def by_folder(bench):
    """Twenty folders of ham and one of junk, as mbox files and in a zip."""
    times = {}
    for count in (1200, 12_000):
        (account := bench.path()).mkdir()
        for number, (label, message) in enumerate(bench.mail(count)):
            name = "Junk" if label == "spam" else f"Folder {number % 20}.mbox"
            with (account / name).open("ab") as file:
                file.write(_in_mbox(message))
        packed = shutil.make_archive(account, "zip", account)
        for name, words in {
            "The plan of `train --by-folder`": [account, "--dry-run"],
            "`train --by-folder`": [account],
            "`train --by-folder` on a zip": [packed],
        }.items():
            seconds = timed(Popfilter(bench.path()).run, "train", "--by-folder", *words)[0]
            times.setdefault(name, []).append(seconds)
    for name, (small, large) in times.items():
        yield f"{name}, 1,200 and 12,000", f"{small:.2f} s and {large:.2f} s"


def api(bench):
    """With so many messages trained and delivered, and a hundredth as many magnets."""

    async def measure(data_dir, count):
        fresh = (b"Message-ID: <%d@api>\n" % n + m for n, (_, m) in enumerate(bench.mail(100)))
        headers = {"Authorization": f"Bearer {api_tokens.create(data_dir)}"}
        async with running(Settings(data_dir)) as ui:
            for number in range(count // 100):
                await magnets.save(ui.home, MagnetField.FROM, f"*shop{number}*", INBOX)
            typed = f"/magnets?field=from&value=*linux*&bucket={INBOX}"
            for name, method, path, body in [
                ("`GET stats`", "GET", "/api/v1/stats", None),
                ("`GET history`", "GET", "/api/v1/history", None),
                ("`GET history?search=`", "GET", "/api/v1/history?search=linux", None),
                ("`POST classify`", "POST", "/api/v1/classify", fresh),
                ("`POST train`", "POST", "/api/v1/train?bucket=inbox", fresh),
                ("`PUT history/ID/bucket`", "PUT", None, itertools.repeat(b"spam")),
                ("The magnet preview", "GET", typed, None),
            ]:
                runs = []
                for _ in range(15):
                    url = ui.url + (path or f"/api/v1/history/{next(ids)}/bucket")
                    data, began = body and next(body), time.perf_counter()
                    async with ui.http.request(method, url, data=data, headers=headers) as answer:
                        assert (answer.status, bool(await answer.read())) == (200, True)
                    runs.append(time.perf_counter() - began)
                times.setdefault(name, []).append(1000 * statistics.median(runs))

    times = {}
    for count in (1200, 12_000):
        popfilter = bench.trained(*bench.halves(count))
        ids = iter(asyncio.run(_delivered(popfilter, [m for _, m in bench.mail(count)])))
        asyncio.run(measure(popfilter.data_dir, count))
    for name, (small, large) in times.items():
        yield f"{name}, 1,200 and 12,000", f"{small:.0f} ms and {large:.0f} ms"


def huge(bench):
    part, box = bench.mbox(len(bench.corpus)).read_bytes(), bench.path()
    with box.open("wb") as file:
        for turn in range(2**31 // len(part) + 1):
            file.write(part.replace(b"@bench.example>", b"@%d.example>" % turn))
    popfilter = Popfilter(bench.path())
    for words in (["train", "inbox"], ["classify"]):
        began = time.perf_counter()
        with popfilter.start(*words, box) as process:
            while process.stdout.read(1 << 16):
                pass
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        seconds = time.perf_counter() - began
        yield (
            f"`{words[0]}`, a 2 GB mbox",
            f"{seconds:.0f} s, at most {usage.ru_maxrss // 1024} MB a process",
        )


def limits(bench):
    """Each message goes through the proxy and `filter`, which may use 180 MB and 20 s of CPU."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (180 << 20, 180 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    part = b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n"
    forged = b"X-Text-Classification: inbox\n"
    hostile = {
        "A 200 MB message": b"Subject: Big\n\n" + (b"word " * 15 + b"\n") * 2_760_000,
        "A 10 MB header": (b"X-Pad: " + b"x" * 72 + b"\n") * 131_072 + forged + b"\nText.\n",
        "10,000 nested parts": b"".join(part % (n, n) for n in range(10_000)) + b"\nText.\n",
        "HTML 200,000 deep": b"Content-Type: text/html\n\n" + b"<div><b>" * 100_000 + b"Text.\n",
    }
    popfilter = bench.trained(*bench.halves(1200))
    for name, message in hostile.items():
        expected = message.replace(forged, b"X-Incoming-Classification: inbox\n")
        with (
            Pop3Server([message.replace(b"\n", b"\r\n")]) as server,
            popfilter.serving(preexec_fn=cap) as process,
        ):
            login = f"127.0.0.1:{server.port}:ann"
            seconds, (fetched,) = timed(by_poplib, process.pop3_port, login)
            peak = megabytes(process, "VmHWM")
        piping, piped = timed(popfilter.run, "filter", stdin=message, preexec_fn=cap)
        assert without_our_fields(fetched) == without_our_fields(piped.stdout) == expected
        yield name, f"whole; proxy {seconds:.2f} s and {peak:.0f} MB, `filter` {piping:.2f} s"
    assert {record["method"] for record in popfilter.json("history")} == {"engine"}


USUAL = {
    "peers": peers,
    "filter": piping,
    "daemon": daemon,
    "undo": undo,
    "scaling": scaling,
    "by-folder": by_folder,
    "api": api,
}


def main():
    benchmarks = USUAL | {"huge": huge, "limits": limits}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("index", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(benchmarks)}")
    arguments = parser.parse_args()
    compileall.compile_dir(Path(__file__).parent.parent / "popfilter", quiet=1)  # as pip does
    print("| Work | Result |\n|---|---|")
    for name in arguments.names or USUAL:
        with tempfile.TemporaryDirectory() as folder:
            for work, result in benchmarks[name](Bench(arguments.index, Path(folder))):
                print(f"| {work} | {result} |", flush=True)


if __name__ == "__main__":
    main()
