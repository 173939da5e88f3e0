"""Reading ahead must change nothing but the time that a fetch takes. test_links.py has the time."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from popfilter.remote.pop3 import link, window
from tests.support.dovecot import Dovecot
from tests.support.pop3_client import Pop3Client, without_our_fields
from tests.support.pop3_server import FULL, HangUp, Pop3Server, Stall, letter, stuffed
from tests.support.threaded import eventually

LARGE = letter(0, lines=window.MAX_COPY // 10)
LETTERS = [letter(number) for number in range(1, 13)]
MIXED = [*LETTERS[:5], LARGE, *LETTERS[5:]]
WHOLE = 99_999_999


@pytest.fixture(autouse=True)
def instant_link(monkeypatch):
    """No copy seems to cost anything, however busy this machine is."""
    monkeypatch.setattr(link, "perf_counter", lambda: 0.0)


def rescued(proxy):
    return [path.read_bytes() for path in sorted(proxy.settings.data_dir.glob("rescued/*"))]


def fetch(first, last, *verbs):
    return [verb.format(n) for n in range(first, last + 1) for verb in verbs or ["RETR {}"]]


def converse(client, commands):
    """The replies, until the connection ends."""
    replies = []
    with client:
        try:
            for command in commands:
                replies.append(client.ask(command))
        except (EOFError, ConnectionError):
            pass
    return replies


def served(replies):
    return [without_our_fields(reply.data) for reply in replies if reply.data]


def tops(server):
    return [int(line.split()[1]) for line in server.sent("TOP")]


NUMBERS = st.integers(0, len(MIXED) + 1)
SINGLES = st.one_of(
    st.sampled_from(["STAT", "LIST", "UIDL", "NOOP", "RSET"]),
    st.builds("{} {}".format, st.sampled_from(["RETR", "DELE", "LIST", "UIDL"]), NUMBERS),
    st.builds("TOP {} {}".format, NUMBERS, st.sampled_from([0, 2, 6000, WHOLE])),
).map(lambda command: [command])
HABITS = [
    ["RETR {}"],
    ["RETR {}", "DELE {}"],
    ["LIST {}", "UIDL {}", f"TOP {{}} {WHOLE}", "DELE {}"],
    ["TOP {} 0", "RETR {}"],
    ["DELE {}"],
]
RUNS = st.builds(
    lambda first, length, step, habit: [
        verb.format(n) for n in range(first, first + length * step, step) for verb in habit
    ],
    st.integers(1, 4),
    st.integers(2, 7),
    st.sampled_from([1, 1, 2]),
    st.sampled_from(HABITS),
)
SESSIONS = st.builds(
    lambda start, parts, end: [*start, *itertools.chain(*parts), *end],
    st.sampled_from([[], ["STAT"], ["STAT"], ["LIST", "UIDL"]]),
    st.lists(RUNS | SINGLES, min_size=1, max_size=6),
    st.sampled_from([["QUIT"], ["QUIT"], []]),
)


def meaning(command, reply, tagged):
    """What a client takes from a reply, as against the server's choice of words."""
    if reply.ok and command.startswith(("RETR", "TOP")):
        return without_our_fields(reply.data) if tagged else reply.data
    return True if reply.ok and command.startswith("DELE") else reply


def meanings(client, commands, tagged=False):
    replies = converse(client, commands)
    return [meaning(*pair, tagged) for pair in zip(commands, replies, strict=True)]


@pytest.mark.parametrize("capabilities", [FULL, ("TOP", "UIDL"), ("TOP", "PIPELINING")])
def test_any_session_matches_a_direct_one(proxy, capabilities):
    @settings(max_examples=150 if capabilities == FULL else 30)
    @given(SESSIONS)
    def check(commands):
        with (
            Pop3Server(MIXED, capabilities=capabilities) as direct,
            Pop3Server(MIXED, capabilities=capabilities) as behind,
        ):
            expected = meanings(Pop3Client(direct.port).log_in("ann"), commands)
            assert meanings(proxy.logged_in(behind), commands, tagged=True) == expected
            eventually(lambda: direct.idle and behind.idle)
        assert (behind.messages, behind.seen) == (direct.messages, direct.seen)
        changing = ("RETR", "DELE", "RSET", "QUIT", "STAT", "NOOP")
        assert behind.sent(*changing) == direct.sent(*changing)
        assert behind.sent("USER", "PASS", "CAPA", "UIDL", "LIST", "TOP", *changing) == (
            behind.commands
        )

    check()
    assert not proxy.problems
    uids = {MIXED[n][:30]: f"uid{n + 1}" for n in range(len(MIXED)) if "UIDL" in capabilities}
    assert all(got.uid == uids.get(got.prefix[:30]) for got in proxy.recorded)


def test_a_copy_has_its_uid_though_the_client_listed_only_sizes(proxy):
    with Pop3Server([letter(1)] * 9000) as server:
        converse(proxy.logged_in(server), ["LIST", *fetch(1, 20), "QUIT"])
    assert tops(server)
    assert [got.uid for got in proxy.recorded] == list(server.messages)[:20]


def test_a_client_that_reads_no_reply_never_has_more_deleted(proxy):
    @given(SESSIONS)
    def check(commands):
        with Pop3Server(MIXED) as direct, Pop3Server(MIXED) as behind:
            converse(Pop3Client(direct.port).log_in("ann"), commands)
            with proxy.logged_in(behind) as client:
                client.send(*commands)
            eventually(lambda: direct.idle and behind.idle)
        assert behind.messages.keys() >= direct.messages.keys()

    check()


def test_any_session_leaves_dovecot_as_a_direct_one_does(proxy):
    users = (f"user{n}" for n in itertools.count())

    @settings(max_examples=25)
    @given(SESSIONS)
    def check(commands):
        commands = [command for command in commands if not command.startswith("UIDL")]
        direct, behind = next(users), next(users)
        dovecot.deliver(direct, MIXED)
        dovecot.deliver(behind, MIXED)
        replies = converse(Pop3Client(dovecot.port).log_in(direct), commands)
        if len(replies) == len(commands):  # else Dovecot tired of the errors, and hung up
            expected = [meaning(*pair, False) for pair in zip(commands, replies, strict=True)]
            assert meanings(proxy.logged_in(dovecot, behind), commands, tagged=True) == expected
            eventually(lambda: not proxy.unfinished)
            assert dovecot.state(behind) == dovecot.state(direct)

    with Dovecot() as dovecot:
        check()


@pytest.mark.parametrize("tries_them", [False, True])
def test_dovecot_may_lose_many_messages_in_mid_fetch(proxy, tries_them):
    mail = [letter(number) for number in range(1, 101)]
    with Dovecot() as dovecot:
        dovecot.deliver("ann", mail)
        client = proxy.logged_in(dovecot)
        client.ask("STAT")
        for path in sorted((dovecot.folder / "mail/ann/cur").iterdir())[10:60]:
            path.unlink()
        commands = [
            *fetch(1, 60 if tries_them else 10, "RETR {}", "DELE {}"),
            *fetch(61, 100),
            "QUIT",
        ]
        replies = converse(client, commands)
        assert served(replies) == mail[:10] + mail[60:]
        assert replies[-1].ok
        assert dovecot.state("ann") == [(message, True) for message in mail[60:]]


@pytest.mark.parametrize("retrieve", ["RETR {}", f"TOP {{}} {WHOLE}"])
def test_once_under_way_the_client_waits_for_nothing(proxy, retrieve):
    """The server stalls at the first command that can be answered here."""

    def script(line, _):
        return Stall() if line == "DELE 2" else None

    proxy.settings.update({("proxy", "timeout"): 1})
    with Pop3Server(LETTERS, script=script) as server, proxy.logged_in(server) as client:
        commands = ["STAT", *fetch(1, 12, "LIST {}", "UIDL {}", retrieve, "DELE {}")]
        replies = [client.ask(command) for command in commands]
        assert served(replies) == LETTERS
        assert replies[-3].status == b"+OK 12 uid12"
        assert bool(server.sent("RETR")) == (retrieve == "RETR {}")
        assert not client.ask("QUIT").ok
    assert [delivery.uid for delivery in proxy.recorded] == list(server.messages)


def test_only_small_listed_undeleted_messages_are_read_ahead_and_leave_no_trace(proxy):
    with Pop3Server(MIXED) as server:
        converse(proxy.logged_in(server), ["STAT", "DELE 4", "LIST", "RETR 1", "RETR 2", "QUIT"])
    assert tops(server)[:6] == [2, 3, 5, 7, 8, 9]
    assert server.seen == {"uid1", "uid2"}
    assert len(proxy.recorded) == 2


@pytest.mark.parametrize(
    ("lines", "most"), [(1, window.MAX_WINDOW), (7000, window.MAX_WINDOW_BYTES // 100_000)]
)
def test_the_window_is_bounded(proxy, lines, most):
    with Pop3Server([letter(1, lines)] * 400) as server:
        converse(proxy.logged_in(server), ["STAT", *fetch(1, 80), "QUIT"])
    assert 80 + most // 2 < max(tops(server)) <= 80 + most


@pytest.mark.parametrize(
    "commands",
    [["RETR 1"], ["RETR 12", "RETR 11", "RETR 10"], ["RETR 1", "RETR 7"], fetch(1, 5, "TOP {} 20")],
)
def test_a_client_that_is_not_retrieving_in_sequence_gets_none(proxy, commands):
    with Pop3Server(LETTERS) as server:
        converse(proxy.logged_in(server), ["STAT", *commands, "QUIT"])
    assert not [line for line in server.commands if line.endswith(str(WHOLE))]


@pytest.mark.parametrize(
    ("capabilities", "reads_ahead"),
    [
        ((*FULL, "EXPIRE NEVER"), True),
        ((*FULL, "EXPIRE 0"), False),
        ((*FULL, "EXPIRE 30 USER"), False),
        (("TOP", "UIDL"), False),
        (("PIPELINING", "UIDL"), False),
        (None, False),
    ],
)
def test_it_needs_top_and_pipelining_and_mail_that_never_expires(proxy, capabilities, reads_ahead):
    with Pop3Server(LETTERS, capabilities=capabilities) as server:
        assert served(converse(proxy.logged_in(server), ["STAT", *fetch(1, 12)])) == LETTERS
    assert bool(tops(server)) == reads_ahead


def test_the_user_can_turn_it_off(proxy):
    proxy.settings.update({("proxy", "read_ahead"): False})
    with Pop3Server(LETTERS) as server:
        assert served(converse(proxy.logged_in(server), ["STAT", *fetch(1, 12)])) == LETTERS
    assert not tops(server)


def lying(lie, numbers):
    """A server that answers TOP for those messages with what `lie` makes of the truth."""

    def script(line, _):
        if line.startswith("TOP") and (number := int(line.split()[1])) in numbers:
            return b"+OK\r\n" + stuffed(lie(letter(number)))
        return None

    return script


def test_a_copy_of_the_wrong_size_is_never_served_and_soon_no_longer_asked_for(proxy):
    mail = [letter(number) for number in range(1, 201)]
    with Pop3Server(mail, script=lying(lambda true: true[:-14], range(5, 201))) as server:
        replies = converse(proxy.logged_in(server), ["STAT", *fetch(1, 200), "QUIT"])
    assert served(replies) == mail
    assert replies[-1].ok
    assert len(tops(server)) < 50


def test_no_copy_is_served_until_one_has_matched_retr(proxy):
    with Pop3Server(LETTERS, script=lying(bytes.swapcase, range(1, 13))) as server:
        commands = ["STAT", *fetch(1, 12, "RETR {}", "DELE {}"), "QUIT"]
        assert served(converse(proxy.logged_in(server), commands)) == LETTERS
    assert not server.messages
    assert not rescued(proxy)


@pytest.mark.parametrize("ending", [["QUIT"], []], ids=["quits", "vanishes"])
def test_after_a_wrong_copy_nothing_is_deleted_and_each_true_message_is_kept(proxy, ending):
    with Pop3Server(LETTERS, script=lying(bytes.swapcase, [5, 6, 7])) as server:
        commands = ["STAT", *fetch(1, 7, "RETR {}", "DELE {}"), *ending]
        got = served(converse(proxy.logged_in(server), commands))
        eventually(lambda: proxy.problems and server.idle)
    wrong = [message.swapcase() for message in got if message not in LETTERS]
    assert wrong
    assert rescued(proxy) == wrong
    assert "two versions" in proxy.problems[0]
    assert not server.sent("QUIT")


def test_a_session_stops_serving_copies_once_its_server_is_known_to_lie(proxy):
    with Pop3Server(LETTERS, script=lying(bytes.swapcase, range(5, 13))) as server:
        client = proxy.logged_in(server)
        assert all(client.ask(command).ok for command in ["STAT", *fetch(1, 4)])
        proxy.deliveries.may_read_ahead = lambda _: False
        assert served(converse(client, fetch(5, 12))) == LETTERS[4:]


def refusing(verb, numbers):
    return lambda line, _: b"-ERR gone\r\n" if line in fetch(*numbers, verb) else None


def test_after_a_refused_dele_there_is_no_quit(proxy):
    with Pop3Server(LETTERS, script=refusing("DELE {}", (12, 12))) as server:
        commands = ["STAT", *fetch(1, 12, "RETR {}", "DELE {}"), "QUIT"]
        replies = converse(proxy.logged_in(server), commands)
        eventually(lambda: server.idle)
    assert b"refused to delete a message (-ERR gone)" in replies[-1].status
    assert not server.sent("QUIT")


def test_a_mailbox_that_allows_no_dele_says_so_itself(proxy):
    with Pop3Server(LETTERS, script=refusing("DELE {}", (1, 12))) as server:
        commands = ["STAT", *fetch(1, 12, "RETR {}", "DELE {}"), "QUIT"]
        replies = converse(proxy.logged_in(server), commands)
    assert [reply.ok for reply in replies] == [True, *[True, False] * 12, True]


def test_a_retr_that_merely_fails_after_a_good_copy_is_no_reason_to_drop(proxy):
    with Pop3Server(LETTERS, script=refusing("RETR {}", (5, 6))) as server:
        commands = ["STAT", *fetch(1, 12, "RETR {}", "DELE {}"), "QUIT"]
        assert served(converse(proxy.logged_in(server), commands)) == LETTERS
    assert not server.messages


def test_a_message_that_the_server_has_lost_gets_the_servers_error(proxy):
    def script(line, _):
        return b"-ERR gone\r\n" if line in ("RETR 5", f"TOP 5 {WHOLE}") else None

    with Pop3Server(LETTERS, script=script) as server:
        replies = converse(proxy.logged_in(server), ["STAT", *fetch(1, 12), "QUIT"])
    assert replies[5].status == b"-ERR gone"
    assert served(replies) == LETTERS[:4] + LETTERS[5:]


@pytest.mark.parametrize("fault", [HangUp, Stall])
@pytest.mark.parametrize("at", ["LIST", f"TOP 2 {WHOLE}", f"TOP 9 {WHOLE}", "RETR 9", "DELE 12"])
def test_a_server_that_fails_behind_the_clients_back_gets_no_quit(proxy, fault, at):
    proxy.settings.update({("proxy", "timeout"): 0.6})
    with Pop3Server(
        LETTERS, script=lambda line, reply: fault(reply[:-2]) if line == at else None
    ) as server:
        commands = ["STAT", *fetch(1, 12, "RETR {}", "DELE {}"), "QUIT"]
        replies = converse(proxy.logged_in(server), commands)
    assert served(replies) == LETTERS[: len(served(replies))]
    assert replies[-1].status.startswith(b"-ERR [SYS/TEMP]")
    assert len(server.messages) == len(LETTERS)
