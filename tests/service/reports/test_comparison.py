import asyncio

import pytest

from popfilter.service.reports.comparison import Comparison
from popfilter.service.teaching import labelling
from tests.support.letters import INBOX, SPAM, deliver, ham, spam


async def new_cutoffs(home):
    home.settings.update({("classifier", "spam_cutoff"): 0.9})


@pytest.mark.parametrize("change", [new_cutoffs, labelling.start_afresh])
async def test_it_does_not_outlive_what_it_was_made_from(services, change):
    for bucket, make in ((INBOX, ham), (SPAM, spam)):
        delivered = await deliver(services, [make(number) for number in range(3)])
        await labelling.label(services.home, [it.id for it in delivered], bucket)
    comparison = Comparison(services.home)
    comparison.start()
    while comparison.running:
        await asyncio.sleep(0.05)
    assert [it.messages for it in comparison.results.values()] == [6, 6]
    await change(services.home)
    assert comparison.results == {}
    assert "have changed" in comparison.problem
