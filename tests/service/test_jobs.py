import asyncio

import pytest

from popfilter.models import PopfilterError
from popfilter.service.jobs import Job


async def ending_with(outcome):
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


async def test_a_job_gives_its_result():
    job = Job("The sum", ending_with(3))
    assert (job.running, job.result, job.problem) == (True, None, None)
    assert await job.wait() == 3
    assert (job.running, job.result, job.problem) == (False, 3, None)


@pytest.mark.parametrize(
    ("error", "told", "logged"),
    [
        (PopfilterError("Add some numbers."), "Add some numbers.", False),
        (KeyError("inner"), "The sum failed, and the log says why.", True),
    ],
)
async def test_a_failure_is_told_in_plain_words(error, told, logged, caplog):
    job = Job("The sum", ending_with(error))
    with pytest.raises(PopfilterError, match=told):
        await job.wait()
    assert (job.result, job.problem, bool(caplog.records)) == (None, told, logged)


async def test_only_stop_ends_a_job_early():
    job = Job("The sum", asyncio.Event().wait())
    waiter = asyncio.create_task(job.wait())
    await asyncio.sleep(0)
    waiter.cancel()
    await asyncio.wait([waiter])
    assert job.running
    await job.stop()
    assert (job.running, job.result, job.problem) == (False, None, "The sum was stopped.")
