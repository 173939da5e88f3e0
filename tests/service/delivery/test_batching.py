import asyncio

import pytest

from popfilter.config import Account
from popfilter.models import MagnetField, Verdict
from popfilter.service.delivery.batching import MOST_BYTES, MOST_MESSAGES, Batcher
from popfilter.service.delivery.judging import Arrival
from popfilter.service.teaching import magnets
from tests.support.letters import ACCOUNT, SPAM, deliver, ham, spam


@pytest.fixture
def batches():
    return []


@pytest.fixture
def batcher(batches):
    def judge(arrivals):
        batches.append([it.id for it in arrivals])
        return [it.delivery(Verdict(None, 0.5)) for it in arrivals]

    return Batcher(judge)


def arrivals(first, count, size=1):
    return [Arrival(first + number, "", 0, b"x" * size) for number in range(count)]


async def ids(judging):
    return [it.id for it in await judging]


async def test_waiting_sessions_share_one_batch_evenly(batcher, batches):
    offers = arrivals(100, 99), arrivals(200, 99), arrivals(300, 2)
    long, other, short = await asyncio.gather(*(ids(batcher.judge(it)) for it in offers))
    share = (MOST_MESSAGES - 2) // 2
    assert (long, other) == ([*range(100, 100 + share)], [*range(200, 200 + share)])
    assert (short, len(batches)) == ([300, 301], 1)


async def test_each_session_gets_its_first_message_however_full_the_batch(batcher):
    offers = [arrivals(10 * session, 3, MOST_BYTES) for session in range(2 * MOST_MESSAGES)]
    found = await asyncio.gather(*(ids(batcher.judge(it)) for it in offers))
    assert found == [[it[0].id] for it in offers]


async def test_a_session_that_ends_while_waiting_leaves_the_others_their_verdicts(batcher, batches):
    first, second = (asyncio.create_task(ids(batcher.judge(arrivals(n, 1)))) for n in (1, 2))
    await asyncio.sleep(0)
    first.cancel()
    assert (await second, batches) == ([2], [[2]])


async def test_a_magnet_keeps_to_its_account_in_a_shared_batch(services):
    other = Account("pop.example.com", "bob")
    await deliver(services, [ham(1)], other)
    await magnets.save(services.home, MagnetField.FROM, "offers.test", SPAM, account=other.mailbox)
    await services.changed()
    fetches = [services.deliveries.begin(account) for account in (ACCOUNT, other)]
    found = await asyncio.gather(*(it.judge([it.arrival("1", spam(1))]) for it in fetches))
    assert [(it.account, bool(it.verdict.magnet)) for (it,) in found] == [
        (ACCOUNT.mailbox, False),
        (other.mailbox, True),
    ]
