"""The daemon's judge, kept up to date while the old model goes on serving."""

import asyncio
import logging
from typing import Self

from popfilter.engine.model import Model
from popfilter.models import PopfilterError
from popfilter.service.home import Home
from popfilter.service.learning.judge import Judge
from popfilter.service.learning.learner import Learner, OutdatedError
from popfilter.service.learning.training_set import TrainingSet, read_training_set
from popfilter.service.problems import Reporting
from popfilter.store import quick_reads

log = logging.getLogger(__name__)

_QUICK_STEPS = 64  # a login waits for this many, so that a correction counts at the next check
_PATIENCE = 2.0  # seconds
_CROWDED_PATIENCE = 0.01  # beside other fetches even a few steps are slow, and count as a rebuild


class LiveClassifier(Reporting):
    def __init__(self, home: Home) -> None:
        config = home.settings.current.classifier
        self.judge = Judge(Model(config.engine), {}, [], config)  # until the database is read
        self.problem: str | None = None  # why the latest changes are not in effect
        self._home = home
        self._learner = Learner(home, parallel=False)
        self._wanted: TrainingSet | None = None
        self._logins_may_go = asyncio.Event()
        self._logins_may_go.set()
        self._in_effect = asyncio.Event()
        self._in_effect.set()
        self._looking = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._studying: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        await self._take_up()
        await self.settled()
        return self

    async def __aexit__(self, *_: object) -> None:
        tasks = [*self._tasks, *filter(None, [self._studying])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    @property
    def rebuilding(self) -> bool:
        return not self._in_effect.is_set()

    async def settled(self) -> None:
        """Wait until every change seen so far is in effect, or has failed."""
        await self._in_effect.wait()

    async def refresh(self, *, crowded: bool = False) -> None:
        """Take up changes to the settings and the training, waiting only if that is quick."""
        if self._is_up_to_date() and not self.rebuilding:
            self.problem = None
            return
        task = asyncio.create_task(self._take_up())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        await asyncio.wait([task], timeout=_CROWDED_PATIENCE if crowded else _PATIENCE)

    async def _take_up(self) -> None:
        try:
            await self._look()
        except PopfilterError as error:
            self._report(str(error))
        await self._logins_may_go.wait()

    def _is_up_to_date(self) -> bool:
        now = quick_reads.revision(self._home.database), self._home.settings.current.classifier
        return self._wanted is not None and now == (self._wanted.revision, self._wanted.config)

    async def _look(self) -> None:
        async with self._looking:
            if self._is_up_to_date():
                return
            wanted = self._wanted = await read_training_set(self._home)
            if self._learner.steps_left(wanted) <= _QUICK_STEPS:
                self._logins_may_go.clear()
            else:
                self._logins_may_go.set()
            self._in_effect.clear()
            if self.judge.buckets:
                self.judge = Judge(self.judge.model, wanted.buckets, wanted.magnets, wanted.config)
            if self._studying is None or self._studying.done():
                self._studying = asyncio.create_task(self._study())

    async def _study(self) -> None:
        try:
            while self._wanted and not await self._reached(self._wanted):
                await self._look()
        except Exception as error:
            if not isinstance(error, PopfilterError):
                log.exception("Learning failed.")
            self._report(f"The latest training is not in effect yet: {error}")
            self._wanted = None  # so that the next login tries again
            self._release()

    async def _reached(self, training_set: TrainingSet) -> bool:
        try:
            judge = await self._learner.study(training_set, lambda: self._wanted is training_set)
        except OutdatedError:
            return False
        if self._wanted is training_set:
            self.judge, self.problem = judge, None
            self._release()
            await self._learner.keep(training_set, judge.model)
        return self._wanted is training_set

    def _release(self) -> None:
        self._in_effect.set()
        self._logins_may_go.set()
