"""Reading ahead never makes a fetch fail, or take a fifth longer than a direct one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from popfilter.remote.pop3.window import FIRST_WINDOW
from tests.support.simulated_link import World, fetch

KBIT, MBIT = 1000 / 8, 1_000_000 / 8
KEEP, DELETE = ["RETR {}"], ["RETR {}", "DELE {}"]
FETCHMAIL = ["LIST {}", "TOP {} 99999999", "DELE {}"]


def message(size):
    return b"Subject: x\r\n\r\n" + (b"x" * 76 + b"\r\n") * (size // 78)


def session(habit, numbers, opening=("STAT",)):
    return [*opening, *(verb.format(n) for n in numbers for verb in habit), "QUIT"]


def both(world, commands, **how):
    return [fetch(world, commands, proxied=proxied, **how) for proxied in (False, True)]


def is_soon_enough(proxied, direct, world):
    """Whether it reads ahead or not, the proxy asks for CAPA and the UIDs.

    Only the first batch of copies shows that a server takes time over every command.
    """
    commands = 1 + proxied.uid_requests + FIRST_WINDOW
    own = world.round_trip + commands * world.thinking + 2000 / world.bytes_per_second
    return proxied.seconds <= 1.2 * direct.seconds + own + 0.01


@st.composite
def fetches(draw):
    count = draw(st.sampled_from([1, 3, 12, 40, 150, 1000]))
    sizes = draw(
        st.lists(st.sampled_from([300, 2000, 8000, 40_000, 300_000]), min_size=1, max_size=5)
    )
    mail = [message(size) for size in sizes]
    world = World(
        (mail * count)[:count],
        round_trip=draw(st.sampled_from([0.002, 0.01, 0.04, 0.15, 0.6])),
        bytes_per_second=draw(st.sampled_from([56, 128, 1000, 10_000, 200_000])) * KBIT,
        thinking=draw(st.sampled_from([0, 0, 0.001, 0.02])),
        reading=draw(st.sampled_from([0, 0, 0.02])),
        pause=draw(st.sampled_from([0, 0, 0.003, 0.03])),
    )
    first = draw(st.sampled_from([1, 1, count // 2 + 1]))
    numbers = range(first, count + 1, draw(st.sampled_from([1, 1, 1, 3])))
    wanted = numbers[: draw(st.sampled_from([1, 2, 5, 20, 60]))]
    opening = draw(st.sampled_from([["STAT"], ["STAT", "LIST", "UIDL"], ["UIDL"]]))
    return world, session(draw(st.sampled_from([KEEP, DELETE, FETCHMAIL])), wanted, opening)


@settings(max_examples=120)
@given(fetches(), st.sampled_from([False, False, False, True]))
def test_no_link_makes_it_much_slower_than_a_direct_fetch(case, pipelines):
    world, commands = case
    pipelines = pipelines and "UIDL" in commands  # as from mpop
    direct, proxied = both(world, commands, pipelines=pipelines)
    assert (proxied.replies, proxied.left) == (direct.replies, direct.left)
    assert is_soon_enough(proxied, direct, world), (proxied.seconds, direct.seconds)
    assert proxied.longest_silence < direct.longest_silence + 15


@settings(max_examples=60)
@given(fetches(), st.integers(2, 40), st.sampled_from(["vanish", "errors", "TOP", "RETR", "LIST"]))
def test_what_works_directly_despite_a_fault_works_at_the_next_try_at_least(case, number, fault):
    world, commands = case
    if fault in ("vanish", "errors"):
        world.vanished = range(number, number + 40)
        world.most_errors = 9 if fault == "errors" else world.most_errors
    else:
        world.fatal = "LIST " if fault == "LIST" else f"{fault} {number} "
    direct, proxied = both(world, commands)
    if len(direct.replies) < len(commands) or not direct.replies[-1][0]:
        return
    if proxied.replies != direct.replies:
        assert fault != "vanish"
        assert proxied.left == len(world.messages)
        proxied = fetch(world, commands, proxied=True)
    assert (proxied.replies, proxied.left) == (direct.replies, direct.left)


def test_where_bandwidth_is_the_limit_nothing_is_fetched_twice():
    world = World([message(40_000)] * 40, 0.04, 128 * KBIT)
    direct, proxied = both(world, session(KEEP, range(1, 41)))
    assert proxied.seconds < 1.01 * direct.seconds
    assert proxied.longest_silence < 3


def test_a_client_hears_something_while_a_long_prefix_trickles_in():
    world = World([message(500_000)], 0.04, 56 * KBIT)
    direct, proxied = both(world, ["RETR 1", "QUIT"])
    assert proxied.replies == direct.replies
    assert proxied.longest_silence < 7 < 60 < proxied.seconds


def test_where_round_trips_are_the_limit_they_are_hidden():
    world = World([message(6000)] * 300, 0.04, 1000 * MBIT)
    direct, proxied = both(world, session(DELETE, range(1, 301)))
    assert proxied.seconds < direct.seconds / 40


@pytest.mark.parametrize("habit", [KEEP, DELETE, FETCHMAIL])
@pytest.mark.parametrize("pause", [0.002, 0.004, 0.03])
def test_they_are_hidden_from_a_client_that_takes_time_over_its_mail(habit, pause):
    world = World([message(6000)] * 300, 0.01, 200 * MBIT, pause=pause)
    commands = session(habit, range(1, 301))
    waited = fetch(world, commands, proxied=True).seconds - pause * len(commands)
    assert waited < 15 * world.round_trip


def test_a_server_that_hangs_up_on_a_message_that_nobody_wants_works_from_the_next_try():
    world = World([message(3000)] * 40, 0.04, 100 * MBIT, fatal="TOP 25 ")
    commands = session(KEEP, range(1, 21))
    direct, first = both(world, commands)
    assert first.replies != direct.replies
    for _ in range(3):
        assert fetch(world, commands, proxied=True).replies == direct.replies


@pytest.mark.parametrize("step", [1, 3])
def test_our_errors_never_add_to_those_of_a_client_that_asks_for_vanished_mail(step):
    world = World([message(2000)] * 100, 0.15, 200 * MBIT, vanished=range(2, 42))
    direct, proxied = both(world, session(KEEP, range(1, 100, step)[:20], ["UIDL"]))
    assert proxied.replies == direct.replies
