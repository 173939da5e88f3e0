"""Work that goes on in the background after the request that began it has been answered."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any, Generic, TypeVar

from popfilter.models import PopfilterError

log = logging.getLogger(__name__)

T = TypeVar("T")


class Job(Generic[T]):
    """It starts at once, and ends with either a `result` or a `problem` in plain words."""

    def __init__(self, title: str, work: Coroutine[Any, Any, T]) -> None:
        """`title` begins a sentence, like "The replay"."""
        self._title = title
        self._task = asyncio.create_task(work)
        self._task.add_done_callback(self._log_failure)

    @property
    def running(self) -> bool:
        return not self._task.done()

    @property
    def result(self) -> T | None:
        return None if self.running or self.problem else self._task.result()

    @property
    def problem(self) -> str | None:
        if self._task.cancelled():
            return f"{self._title} was stopped."
        if self.running or (error := self._task.exception()) is None:
            return None
        if isinstance(error, PopfilterError):
            return str(error)
        return f"{self._title} failed, and the log says why."

    async def wait(self) -> T:
        """Gives the result or raises the problem. The job goes on if the caller is cancelled."""
        await asyncio.wait([self._task])
        if problem := self.problem:
            raise PopfilterError(problem)
        return self._task.result()

    async def stop(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    def _log_failure(self, task: asyncio.Task[T]) -> None:
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, PopfilterError):
            log.error("%s failed.", self._title, exc_info=error)
