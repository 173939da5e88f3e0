"""Fetching through popfilter beside fetching without it, against Dovecot on this machine.

    python -m benchmarks.fetch INDEX [NAME...]

INDEX lists a corpus of spam and ham, as `popfilter evaluate` reads it. Every message that is timed
is new to the daemon, and is checked against the direct fetch. Linux only.
"""

import argparse
import base64
import poplib
import random
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.crowd import busy, load
from benchmarks.rig import Rig, Row, megabytes, timed
from tests.support.dovecot import Dovecot
from tests.support.mail_clients import by_fetchmail, by_mpop, by_poplib
from tests.support.pop3_client import without_our_fields
from tests.support.relay import Relay

ROUNDS = 7
ROUND_TRIP = 0.040


def check_same(tagged, direct):
    assert sorted(map(without_our_fields, tagged)) == sorted(direct), "a message was changed"


def by_slow_poplib(*arguments, **options):
    """It takes 30 ms over each message, as a client does that writes it to a disk."""
    return by_poplib(*arguments, **options, store=partial(time.sleep, 0.030))


def distant(client, target, rig):
    """One slow direct fetch, beside the median of three through the daemon."""
    mail = rig.sample(300)
    with rig.daemon() as daemon, Relay(rig.dovecot.tls_port, ROUND_TRIP) as link:
        direct, expected = timed(
            client, link.port, rig.mailbox(mail), ca_file=rig.ca_file, delete=True
        )
        direct_bytes, times = link.bytes_down, []
        for _ in range(3):
            user = rig.mailbox(mail)
            login = rig.login(daemon, user, link.port)
            seconds, tagged = timed(client, daemon.pop3_port, login, delete=True)
            check_same(tagged, expected)
            assert not rig.dovecot.state(user)
            times.append(seconds)
        time.sleep(2 * ROUND_TRIP)  # the relay counts a connection's bytes when it ends
        traffic = (link.bytes_down - direct_bytes) / 3 / direct_bytes
    proxied = statistics.median(times)
    yield Row(
        f"300 messages, deleted, 40 ms, TLS, {client.__name__.removeprefix('by_')}",
        f"{direct:.2f} s",
        f"{proxied:.2f} s",
        f"{direct / proxied:.1f}x as fast, {traffic:.1f}x the traffic",
        f"≥ {target}x" if target else "",
        direct / proxied >= target if target else None,
    )


def side_by_side(rig, daemon, user, *, tls=False):
    """Median seconds for poplib, direct and through the daemon, taking turns."""
    port = rig.dovecot.tls_port if tls else rig.dovecot.port
    pairs = []
    for _ in range(ROUNDS):
        direct, expected = timed(by_poplib, port, user, ca_file=rig.ca_file if tls else None)
        login = rig.login(daemon, rig.alias(user), port if tls else None)
        proxied, tagged = timed(by_poplib, daemon.pop3_port, login)
        check_same(tagged, expected)
        pairs.append((direct, proxied))
        time.sleep(1.5)  # the daemon extends its search index once the mail has stopped
    return map(statistics.median, zip(*pairs, strict=True))


def loopback(rig):
    user = rig.mailbox(rig.sample(1000))
    for tls in (False, True):
        with rig.daemon() as daemon:
            direct, proxied = side_by_side(rig, daemon, user, tls=tls)
        yield Row(
            f"1,000 messages, loopback, {'TLS' if tls else 'clear'}, poplib",
            f"{1000 / direct:,.0f} a second",
            f"{1000 / proxied:,.0f} a second",
            f"{direct / proxied:.2f} of the rate",
            "≥ 0.35",
            direct / proxied >= 0.35,
        )


def large(rig):
    attachment = base64.encodebytes(random.Random(0).randbytes(25 * 2**20 * 57 // 78))
    header = b"Subject: Photos\nContent-Type: image/jpeg\nContent-Transfer-Encoding: base64\n\n"
    user = rig.mailbox([header + attachment])
    with rig.daemon() as daemon, ThreadPoolExecutor(1) as pool:
        before = peak = megabytes(daemon)
        fetching = pool.submit(side_by_side, rig, daemon, user)
        while not fetching.done():
            peak = max(peak, megabytes(daemon))
            time.sleep(0.02)
    direct, proxied = fetching.result()
    yield _slower("One 25 MB message, poplib", direct, proxied, 2)
    growth = peak - before
    yield Row(
        "The same, memory", "", f"{peak:.0f} MB", f"+{growth:.1f} MB", "≤ 20 MB", growth <= 20
    )


def nothing_new(rig):
    def check(port, login):
        client = poplib.POP3("127.0.0.1", port)
        client.user(login)
        client.pass_("secret")
        listings = client.stat(), client.list()[1], client.uidl()[1]
        client.quit()
        return listings

    user = rig.mailbox([b"Subject: %d\n\nOld mail.\n" % number for number in range(50_000)])
    pairs = []
    with rig.daemon() as daemon:
        for _ in range(2 * ROUNDS + 1):
            direct, expected = timed(check, rig.dovecot.port, user)
            proxied, listings = timed(check, daemon.pop3_port, rig.login(daemon, user))
            assert listings == expected
            pairs.append((direct, proxied))
    medians = map(statistics.median, zip(*pairs, strict=True))
    yield _slower("Nothing new among 50,000, poplib", *medians, 1.2)


def whole_corpus(rig):
    user = rig.mailbox(rig.mail)
    with rig.daemon() as daemon:
        for client in (by_poplib, by_fetchmail, by_mpop):
            direct, expected = timed(client, rig.dovecot.tls_port, user, ca_file=rig.ca_file)
            login = rig.login(daemon, rig.alias(user), rig.dovecot.tls_port)
            proxied, tagged = timed(client, daemon.pop3_port, login)
            assert len(expected) == len(rig.mail)
            check_same(tagged, expected)
            yield Row(
                f"All {len(tagged):,} messages, TLS, {client.__name__.removeprefix('by_')}",
                f"{direct:.1f} s",
                f"{proxied:.1f} s",
                "each tagged, and otherwise identical",
            )


def _slower(work, direct, proxied, target):
    ratio = proxied / direct
    times = (f"{seconds * 1000:.0f} ms" for seconds in (direct, proxied))
    return Row(work, *times, f"{ratio:.2f}x the time", f"≤ {target}x", ratio <= target)


USUAL = {
    "distant": partial(distant, by_poplib, 30),
    "slow-client": partial(distant, by_slow_poplib, None),
    "fetchmail": partial(distant, by_fetchmail, 10),
    "mpop": partial(distant, by_mpop, None),
    "loopback": loopback,
    "large": large,
    "nothing-new": nothing_new,
    "busy": busy,
}
LONG = {"corpus": whole_corpus, "load": load}


def main():
    benchmarks = USUAL | LONG
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("index", type=Path)
    names = f"any of {', '.join(benchmarks)}; default: all but {' and '.join(LONG)}"
    parser.add_argument("names", nargs="*", metavar="NAME", help=names)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(benchmarks):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder, Dovecot() as dovecot:
        rig = Rig(arguments.index, Path(folder), dovecot)
        print("| Work | Direct | Through popfilter | Result | Target | Met |\n" + "|---" * 6 + "|")
        for name in arguments.names or USUAL:
            for *cells, met in benchmarks[name](rig):
                verdict = {True: "yes", False: "no", None: ""}[met]
                print("|", " | ".join([*cells, verdict]), "|", flush=True)


if __name__ == "__main__":
    main()
