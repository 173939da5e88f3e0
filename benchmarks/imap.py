"""Sorting by IMAP, against a real Dovecot.

    python -m benchmarks.imap INDEX [NAME...]

INDEX lists a corpus of spam and ham, as `popfilter evaluate` reads it. The names are first-pass,
latency, traffic, idle and kills. Times include start-up. Linux only.
"""

import argparse
import asyncio
import itertools
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import psutil

from benchmarks.corpus import listed
from benchmarks.rig import megabytes, timed
from popfilter.config import Settings
from tests.support.command import Popfilter
from tests.support.dovecot import SPECIAL_FOLDERS, Dovecot
from tests.support.imap_crashes import kill_sorter
from tests.support.imap_user import ImapUser
from tests.support.letters import ham, spam
from tests.support.relay import Relay
from tests.support.sorting import DOVECOTS, configure, fill
from tests.support.threaded import eventually

ROUND_TRIP = 0.040
_KILLS_A_MAILBOX = 10


def mailbox(dovecot, labelled):
    """Gives its owner. Dovecot has indexed it, as it would have for their mail client."""
    user = ImapUser(dovecot)
    for suffix, junk in (("", False), ("/.Junk", True)):
        dovecot.deliver(user.name + suffix, [raw for is_junk, raw in labelled if is_junk == junk])
    for folder in ("INBOX", "Junk"):
        user.client.select_folder(folder)
        user.client.search(["LARGER", 1, "SINCE", "1-Jan-2000"])
    return user


def sample(index, count):
    """Each has its own Message-ID, or a repeat would count once."""
    corpus = [(label == "spam", path.read_bytes()) for label, path in listed(index)]
    return [
        (junk, b"Message-ID: <%d@bench>\n%b" % (number, re.sub(rb"\AFrom .*\n", b"", raw)))
        for number, (junk, raw) in zip(range(count), itertools.cycle(corpus), strict=False)
    ]


def cpu_seconds():
    """Of this process's children that have ended."""
    return sum(os.times()[2:4])


def first_pass(index, folder):
    for count in (1000, 10_000):
        _first_pass(index, folder, count)


def _first_pass(index, folder, count, rounds=3):
    times = {"sort": [], "train": []}
    with Dovecot(imap=SPECIAL_FOLDERS) as dovecot, Relay(dovecot.imap_port, ROUND_TRIP) as relay:
        for number in range(rounds):
            with mailbox(dovecot, sample(index, count)) as user:
                maildir = dovecot.folder / "mail" / user.name
                sorter, trainer = (Popfilter(folder / f"{it}{count}-{number}") for it in times)
                configure(Settings(sorter.data_dir), user, port=relay.port)
                before = cpu_seconds()
                seconds, done = timed(sorter.run, "sort")
                assert f"{count:,} learned" in done.stdout.decode(), done.stdout
                times["sort"].append((seconds, cpu_seconds() - before))
                before = cpu_seconds()
                parts = [("inbox", maildir / "cur"), ("spam", maildir / ".Junk")]
                seconds = sum(timed(trainer.run, "train", *part)[0] for part in parts)
                times["train"].append((seconds, cpu_seconds() - before))
    (sort, sort_cpu), (train, train_cpu) = (sorted(it)[rounds // 2] for it in times.values())
    print(
        f"First pass over {count:,} messages on a 40 ms link: {sort:.1f} s ({sort_cpu:.1f} s of "
        f"CPU); train: {train:.1f} s ({train_cpu:.1f}); {sort / train:.2f} times (goal 2)"
    )


def latency(index, folder, arrivals=20):
    """From the end of the delivery until the message is in Junk, Dovecot's own delay included."""
    with Dovecot(imap=SPECIAL_FOLDERS) as dovecot:
        for round_trip in (0, ROUND_TRIP):
            popfilter, delays = Popfilter(folder / f"latency{round_trip}"), []
            with (
                Relay(dovecot.imap_port, round_trip) as relay,
                mailbox(dovecot, sample(index, 2000)) as user,
            ):
                user.clock = datetime.now(UTC)
                fill(user)
                configure(Settings(popfilter.data_dir), user, port=relay.port)
                popfilter.run("sort")
                user.client.select_folder("Trash")
                with popfilter.serving(stderr=subprocess.DEVNULL):
                    for number in range(arrivals):
                        time.sleep(2)
                        delays.append(_until_filed(user, spam(number)))
            print(
                f"From arrival to filed on a {round_trip * 1000:.0f} ms link: median "
                f"{statistics.median(delays):.2f} s, worst {max(delays):.2f} s (goal 1 s)"
            )


def _until_filed(user, message):
    def count():
        time.sleep(0.01)
        return user.client.folder_status("Junk", ["MESSAGES"])[b"MESSAGES"]

    before = count()
    user.deliver([message])
    return timed(eventually, lambda: count() > before, 30)[0]


class CountingRelay(Relay):
    bytes_both_ways = 0

    def _read(self, source, in_flight):
        total = super()._read(source, in_flight)
        self.bytes_both_ways += total
        return total


def traffic(_, folder, count=50_000):
    """A whole `sort`, with its login, in clear. The daemon's passes need no login."""
    labelled = [(n % 10 == 0, spam(n) if n % 10 == 0 else ham(n)) for n in range(count)]
    for kind, title in (("whole", "with CONDSTORE"), ("move-alone", "with no extension but MOVE")):
        popfilter = Popfilter(folder / kind)
        with (
            Dovecot(imap=DOVECOTS[kind]) as dovecot,
            CountingRelay(dovecot.imap_port) as relay,
            mailbox(dovecot, labelled) as user,
        ):
            configure(Settings(popfilter.data_dir), user, port=relay.port)
            popfilter.run("sort")
            quiet = _bytes_of_a_pass(popfilter, relay)
            user.client.select_folder("INBOX")
            user.client.move(20_000, "Trash")
            deleted = _bytes_of_a_pass(popfilter, relay)
        print(
            f"A pass among {count:,} messages {title}: {quiet / 1000:.1f} KB with nothing new "
            f"(goal 20 KB), {deleted / 1000:.1f} KB after a message has left the inbox"
        )


def _bytes_of_a_pass(popfilter, relay):
    eventually(lambda: relay.idle)
    before = relay.bytes_both_ways
    popfilter.run("sort")
    eventually(lambda: relay.idle)
    return relay.bytes_both_ways - before


def idle(index, folder, seconds=120):
    """The daemon itself makes the first pass over five mailboxes of 2,000 messages."""
    popfilter, labelled = Popfilter(folder / "idle"), sample(index, 10_000)
    with Dovecot(imap=SPECIAL_FOLDERS) as dovecot:
        for number in range(5):
            with mailbox(dovecot, labelled[number::5]) as user:
                configure(Settings(popfilter.data_dir), user, f"account{number}")
        for title in ("after their first pass", "after a restart"):
            with popfilter.serving(stderr=subprocess.DEVNULL) as daemon:
                process = psutil.Process(daemon.pid)
                while process.cpu_percent(5) > 2 or process.children():
                    pass
                share = process.cpu_percent(seconds)
                print(
                    f"Five idle accounts {title}: {share:.1f}% of a core, "
                    f"{megabytes(daemon):.0f} MB (goal 130 MB)"
                )


def kills(_, folder, count=200):
    survived = Counter()
    for kind in ("whole", "no-move"):
        with Dovecot(imap=DOVECOTS[kind]) as dovecot:
            while survived[kind] < count // 2:
                seed = f"{kind}-{survived[kind]}"
                asyncio.run(kill_sorter(dovecot, folder / seed, seed, _KILLS_A_MAILBOX))
                survived[kind] += _KILLS_A_MAILBOX
    moved, copied = survived.values()
    print(f"IMAP: {moved} kills with MOVE and {copied} with COPY, every check passed")


BENCHMARKS = {
    it.__name__.replace("_", "-"): it for it in (first_pass, latency, traffic, idle, kills)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark {unknown.pop()}")
    for name in arguments.names or BENCHMARKS:
        with tempfile.TemporaryDirectory() as folder:
            BENCHMARKS[name](arguments.index, Path(folder))


if __name__ == "__main__":
    main()
