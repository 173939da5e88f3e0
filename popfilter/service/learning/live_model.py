"""The daemon's judge, kept up to date while the old model goes on serving.

A few steps are learned here. Anything more is a rebuild, which runs in another process.
"""

import asyncio
import logging
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Self

from popfilter.config import Settings
from popfilter.engine.model import Model
from popfilter.models import PopfilterError
from popfilter.service.home import Home, open_home
from popfilter.service.learning.judge import Judge
from popfilter.service.learning.learner import FEW_STEPS, Learner, with_training_set
from popfilter.service.learning.training_set import VERSION, TrainingSet
from popfilter.service.memory import release_memory
from popfilter.service.problems import Reporting
from popfilter.service.processes import in_process
from popfilter.store import quick_reads
from popfilter.store.sql import Sql

log = logging.getLogger(__name__)

Task = asyncio.Task[None]

_PATIENCE = 2.0  # seconds that a login waits for a few steps
_POLL = 60.0  # seconds; a purge or a command takes effect even if no client comes


class LiveClassifier(Reporting):
    def __init__(self, home: Home) -> None:
        config = home.settings.current.classifier
        self.judge = Judge(Model(config.engine), {}, [], config)  # until the database is read
        self.problem: str | None = None  # why the latest changes are not in effect
        self._home = home
        self._learner = Learner(home, on_every_core=False)
        self._learning = asyncio.Lock()
        self._seen: TrainingSet | None = None  # in effect, or left to the rebuild
        self._rebuild: Task | None = None
        self._changes: set[Task] = set()
        self._chores: set[Task] = set()

    async def __aenter__(self) -> Self:
        _start(self._chores, self._poll())
        _start(self._changes, self._catch_up())
        await self.settled()
        return self

    async def __aexit__(self, *_: object) -> None:
        tasks = self._changes | self._chores
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    @property
    def rebuilding(self) -> bool:
        return any(not task.done() for task in self._changes)

    async def settled(self) -> None:
        """Wait until every change seen so far is in effect, or has failed."""
        while self.rebuilding:
            await asyncio.wait(self._changes)

    async def refresh(self) -> None:
        """Take up changes to the settings and the training, waiting only if that is quick."""
        if self._is_behind():
            await asyncio.wait([_start(self._changes, self._catch_up())], timeout=_PATIENCE)

    def _is_behind(self) -> bool:
        now = quick_reads.revision(self._home.database), self._home.settings.current
        return self._seen is None or now != (self._seen.revision, self._seen.config)

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(_POLL)
            await self.refresh()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # whatever it is, the next login tries again
            if not isinstance(error, PopfilterError):
                log.exception("Learning failed.")
            self._report(f"The latest training is not in effect yet. {error}")
            self._seen = None

    async def _catch_up(self) -> None:
        async with self._learning:
            with self._reporting():
                if self._is_behind():
                    await with_training_set(self._home, self._reach)

    async def _reach(self, sql: Sql, wanted: TrainingSet) -> None:
        least = len(wanted.steps) - FEW_STEPS
        model = await self._learner.resume(wanted, least)
        if model is None and least <= 0 and not wanted.recipe.import_digest:
            model = await self._learner.begin(sql, wanted.recipe)
        if model:
            await self._learner.learn(sql, wanted, model)
            if self._rebuild:
                self._rebuild.cancel()
            self.judge, self.problem, self._rebuild = wanted.judge(model), None, None
            _start(self._chores, self._keep())
        else:
            if self.judge.buckets:
                self.judge = wanted.judge(self.judge.model)
            self._rebuild = self._rebuild or _start(self._changes, self._take_rebuilt())
        self._seen = wanted

    async def _take_rebuilt(self) -> None:
        with self._reporting():
            try:
                built, unsaved = await in_process(_rebuilt, self._home.settings)
                if built.recipe.version != VERSION:
                    raise PopfilterError("popfilter has been upgraded; restart it.")
                async with self._learning:
                    if unsaved:
                        model = Model.load(BytesIO(unsaved), built.recipe.load_starter())
                        self._learner.adopt(model, built.recipe, built.steps)
                    if found := await self._learner.resume(built, len(built.steps) - FEW_STEPS):
                        self.judge = (self._seen or built).judge(found)
                    elif built.revision == quick_reads.revision(self._home.database):
                        raise PopfilterError("The rebuilt model cannot be read; check the disk.")
                    self._seen = None
            finally:
                if self._rebuild is asyncio.current_task():
                    self._rebuild = None
            _start(self._changes, self._catch_up())

    async def _keep(self) -> None:
        async with self._learning:
            if self._seen and not self._rebuild:
                await asyncio.to_thread(self._learner.keep, self._seen)
        release_memory()


def _start(tasks: set[Task], work: Coroutine[None, None, None]) -> Task:
    task = asyncio.create_task(work)
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    return task


async def _rebuilt(settings: Settings) -> tuple[TrainingSet, bytes]:
    """With the model itself if it cannot be saved, so that training counts on a full disk too."""
    async with open_home(settings) as home:
        learner, unsaved = Learner(home, on_every_core=False), BytesIO()
        built, model = await learner.reach()
        if not learner.keep(built):
            model.dump(unsaved)
    return built, unsaved.getvalue()
