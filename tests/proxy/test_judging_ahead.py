import pytest

from popfilter.proxy.judging_ahead import JudgingAhead
from popfilter.service.delivery import judging
from popfilter.service.delivery.batching import MOST_MESSAGES
from tests.support.letters import ACCOUNT, ham, spam, teach_both

MAIL = [(f"uid{n}", (spam if n % 3 else ham)(n)) for n in range(4 * MOST_MESSAGES)]
EVERY = list(range(len(MAIL)))


@pytest.fixture
async def fetch(services):
    await teach_both(services.home)
    await services.deliveries.refresh()
    await services.classifier.settled()
    return services.deliveries.begin(ACCOUNT)


@pytest.fixture
def read_late(monkeypatch):
    """The messages that were not read until their batch was judged."""
    found, extracts = [], judging.extracts
    monkeypatch.setattr(judging, "extracts", lambda some: found.extend(some) or extracts(some))
    return found


async def retrieve(fetch, numbers, *, in_pause=True):
    ahead, deliveries = JudgingAhead(fetch), []
    for number in numbers:
        deliveries.append(await ahead.delivery(MAIL[number]))
        await ahead.advance(iter(MAIL[number + 1 :]), in_pause=in_pause)
    return [(it.id, it.verdict.name, it.extract) for it in deliveries]


async def one_by_one(fetch, numbers):
    deliveries = [(await fetch.judge([fetch.arrival(*MAIL[n])]))[0] for n in numbers]
    return [(it.id, it.verdict.name, it.extract) for it in deliveries]


@pytest.mark.parametrize("in_pause", [True, False])
@pytest.mark.parametrize("numbers", [EVERY, EVERY[::3], EVERY[::-1], [0, 1, 1, 70, 2, 71, 30]])
async def test_each_message_gets_its_own_verdict_in_any_order(fetch, numbers, in_pause):
    assert await retrieve(fetch, numbers, in_pause=in_pause) == await one_by_one(fetch, numbers)


async def test_after_the_first_batch_mail_is_read_in_the_pauses(fetch, read_late):
    await retrieve(fetch, EVERY)
    assert len(read_late) == len(set(read_late)) <= MOST_MESSAGES + 4


async def test_mail_that_was_delivered_before_is_not_read_again(fetch, monkeypatch):
    for message in MAIL:
        fetch.record(*await fetch.judge([fetch.arrival(*message)]))
    read_early = []
    monkeypatch.setattr(judging, "extract", read_early.append)
    assert await retrieve(fetch, EVERY) == await one_by_one(fetch, EVERY)
    assert read_early == []


async def test_a_fault_in_early_reading_costs_no_verdict(fetch, monkeypatch):
    monkeypatch.setattr(judging, "extract", lambda _: 1 / 0)
    assert await retrieve(fetch, EVERY) == await one_by_one(fetch, EVERY)
