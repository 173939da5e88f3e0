import asyncio
import logging
import os
import sys
import time

import psutil
import pytest

from popfilter.models import PopfilterError
from popfilter.service.processes import in_process


async def count_to(last, progress):
    print("Stray output does no harm.")
    for number in range(last):
        progress(number)
    logging.getLogger("popfilter.counting").warning("Counted to %d.", last)
    return os.getpid()


def fail(error):
    raise error


def hang(progress):
    progress(os.getpid())
    time.sleep(600)


async def test_the_result_progress_and_warnings_come_back(caplog):
    seen = []
    assert await in_process(count_to, 3, progress=seen.append) != os.getpid()
    assert (seen, caplog.messages) == ([0, 1, 2], ["Counted to 3."])


async def test_errors_come_back_without_quoting_mail():
    with pytest.raises(PopfilterError, match="Plain words"):
        await in_process(fail, PopfilterError("Plain words."))
    with pytest.raises(RuntimeError, match="KeyError") as raised:
        await in_process(fail, KeyError("secret"))
    assert "secret" not in str(raised.value)
    with pytest.raises(PopfilterError, match="ended early"):
        await in_process(os._exit, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no niceness or sessions")
async def test_the_process_gives_way_to_the_daemon_and_hears_no_ctrl_c():
    assert await in_process(os.nice, 0) >= min(os.nice(0) + 1, 19)
    assert await in_process(os.getsid, 0) == os.getsid(0)  # niceness counts only within one
    assert await in_process(os.getpgrp) != os.getpgrp()


async def test_cancelling_ends_the_process():
    started = asyncio.Future()
    task = asyncio.create_task(in_process(hang, progress=started.set_result))
    child = psutil.Process(await started)
    task.cancel()
    await asyncio.wait([task])
    child.wait(30)
