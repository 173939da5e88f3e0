"""Spreads a command's long job over every core."""

import asyncio
import os
import signal
import threading
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Callable, Iterable
from contextlib import aclosing
from typing import Any, TypeVar

from popfilter.service.priority import give_way

T = TypeVar("T")
R = TypeVar("R")

_MAX_PROCESSES = 4
_NICENESS = 3
_AHEAD = 12  # items, so that the workers go on while the parent stores and learns a transaction


def in_pool(
    job: Callable[[T], R], items: Iterable[T] | AsyncIterable[T]
) -> "aclosing[AsyncGenerator[R, None]]":
    """Each item's result, in order, from every core. The job and its values must pickle.

    It forks, and does a lone item itself, so the daemon may use it only through `in_process`.
    """
    return aclosing(
        _results(job, aiter(items) if isinstance(items, AsyncIterable) else _each(items))
    )


async def _each(items: Iterable[T]) -> AsyncIterator[T]:
    for item in items:
        yield item


async def _results(job: Callable[[T], R], items: AsyncIterator[T]) -> AsyncGenerator[R, None]:
    first: list[T] = []
    async for item in items:
        first.append(item)
        if len(first) > 1:
            break
    else:  # it will be over before processes could start
        for item in first:
            yield job(item)
        return

    from concurrent.futures import ProcessPoolExecutor

    count = min(os.cpu_count() or 1, _MAX_PROCESSES)
    pool = ProcessPoolExecutor(count, initializer=_Worker.start, initargs=(job,))

    def submit(item: T) -> asyncio.Future[R]:
        return asyncio.wrap_future(pool.submit(_Worker.run, item))

    try:
        running = deque(map(submit, first))
        async for item in items:
            running.append(submit(item))
            if len(running) > _AHEAD:
                yield await running.popleft()
        while running:
            yield await running.popleft()
    finally:
        pool.shutdown(cancel_futures=True)


class _Worker:
    """A worker process is given its job once, since a job may carry a whole model."""

    job: Callable[[Any], Any]

    @staticmethod
    def start(job: Callable[[Any], Any]) -> None:
        _Worker.job = job
        give_way(_NICENESS)  # to the parent, whose part no other core can take over
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
        threading.Thread(target=_Worker.end_with_parent, daemon=True).start()

    @staticmethod
    def run(item: Any) -> Any:
        return _Worker.job(item)

    @staticmethod
    def end_with_parent() -> None:
        from multiprocessing import parent_process

        if parent := parent_process():
            parent.join()
            os._exit(1)
