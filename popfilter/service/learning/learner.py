"""Folds the training set into a model, starting from the furthest point that is still valid."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import aclosing
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from popfilter.config import EngineName
from popfilter.engine.model import Example, Features, Model, features_of
from popfilter.models import Extract
from popfilter.service.home import Home
from popfilter.service.learning import training_set
from popfilter.service.learning.checkpoints import Checkpoints, waypoints
from popfilter.service.learning.judge import Judge
from popfilter.service.learning.training_set import Recipe, TrainingSet
from popfilter.service.memory import release_memory
from popfilter.service.workers import in_pool
from popfilter.store import imported
from popfilter.store.examples import Step
from popfilter.store.sql import Sql

T = TypeVar("T")
Known = Mapping[bytes, Features]  # by the message's key

FEW_STEPS = 300  # so many are learned sooner than another process could start
_MAX_UNSAVED_STEPS = 32  # so few are quicker to learn again than a model is to save or load
_POOL_BATCH = 128
_SMALL_BATCH = 16  # the event loop has a turn after each


class Learner:
    def __init__(self, home: Home, *, on_every_core: bool = True) -> None:
        """Each further core takes about 25 MB."""
        self._home = home
        self._on_every_core = on_every_core
        self._checkpoints = Checkpoints(home.settings.data_dir)
        self._model: Model | None = None
        self._recipe: Recipe | None = None
        self._learned: list[Step] = []

    async def catch_up(self, known: Known) -> None:
        """For a command between its transactions. It leaves a rebuild to `finish`."""

        async def work(sql: Sql, wanted: TrainingSet) -> None:
            if self._model is None or self._on_the_way(wanted):
                await self.learn(sql, wanted, await self._start(sql, wanted), known)

        await with_training_set(self._home, work)

    async def finish(self) -> Judge:
        """For a command: learns all that is left, on every core, and saves the result."""
        wanted, model = await self.reach()
        self.keep(wanted)
        return wanted.judge(model)

    async def reach(self) -> tuple[TrainingSet, Model]:
        async def work(sql: Sql, wanted: TrainingSet) -> tuple[TrainingSet, Model]:
            model = await self._start(sql, wanted)
            await self.learn(sql, wanted, model, stops=waypoints(len(wanted.steps)))
            return wanted, model

        return await with_training_set(self._home, work)

    async def without(self, keys: Collection[bytes]) -> Judge:
        """As if those messages had never been taught. Nothing is saved."""
        left_out = {key.hex().upper() for key in keys}

        async def work(sql: Sql, whole: TrainingSet) -> Judge:
            steps = [step for step in whole.steps if step.key not in left_out]
            wanted = replace(whole, steps=steps, _names={})
            model = await self._start(sql, wanted)
            await self.learn(sql, wanted, model)
            return wanted.judge(model)

        return await with_training_set(self._home, work)

    async def _start(self, sql: Sql, wanted: TrainingSet) -> Model:
        return await self.resume(wanted) or await self.begin(sql, wanted.recipe)

    async def resume(self, wanted: TrainingSet, least: int = 0) -> Model | None:
        """The furthest model on the way, in memory or on the disk, of at least so many steps.

        Unless that is the one in memory, that one can from then on only judge.
        """
        count = len(self._learned)
        in_memory = count >= least and self._on_the_way(wanted)
        if in_memory and not self._checkpoints.usable(wanted, count + _MAX_UNSAVED_STEPS):
            return self._model
        if self._model:  # it may be serving while its successor is made
            self._model.stop_learning()
            self._model = self._recipe = None
        release_memory()
        for count in self._checkpoints.usable(wanted, least):
            if model := await asyncio.to_thread(self._checkpoints.load, wanted, count):
                return self.adopt(model, wanted.recipe, wanted.steps[:count])
        return None

    async def begin(self, sql: Sql, recipe: Recipe) -> Model:
        counts, starter = await imported.read(sql), recipe.load_starter()
        model = Model(recipe.engine, starter=starter, imported=counts, junk=recipe.imported_junk)
        return self.adopt(model, recipe, [])

    def adopt(self, model: Model, recipe: Recipe, learned: list[Step]) -> Model:
        self._model, self._recipe, self._learned = model, recipe, learned
        return model

    def _on_the_way(self, wanted: TrainingSet) -> bool:
        return self._recipe == wanted.recipe and wanted.steps[: len(self._learned)] == self._learned

    async def learn(
        self,
        sql: Sql,
        wanted: TrainingSet,
        model: Model,
        known: Known | None = None,
        stops: Collection[int] = (),
    ) -> None:
        """Takes the model that was resumed or begun to the end. It is saved at the `stops`."""
        steps = wanted.steps[len(self._learned) :]
        ready = {key.hex().upper(): found for key, found in (known or {}).items()}
        batch: list[Example] = []
        self._recipe = None  # a model that fails half way is on the way to nothing
        unread = [step for step in steps if step.key not in ready]
        made = _features(sql, model.engine, unread, self._on_every_core and len(unread) > FEW_STEPS)
        async with aclosing(made):
            for count, step in enumerate(steps, len(self._learned) + 1):
                found = ready[step.key] if step.key in ready else await anext(made)
                batch.append(Example(found, wanted.buckets[step.bucket_id], step.source))
                if len(batch) == _SMALL_BATCH or count in stops:
                    model.train(batch)
                    batch = []
                    await asyncio.sleep(0)
                if count in stops:
                    self._checkpoints.save(wanted, count, model)
        model.train(batch)
        self.adopt(model, wanted.recipe, wanted.steps)

    def keep(self, wanted: TrainingSet) -> bool:
        """Save what was reached, if that spares the next process real work. False if that fails."""
        model, count = self._model, len(wanted.steps)
        if not (model and self._on_the_way(wanted) and count == len(self._learned)):
            return False
        worth_it = count > _MAX_UNSAVED_STEPS or wanted.recipe.import_digest
        needed = worth_it and not self._checkpoints.usable(wanted, count - _MAX_UNSAVED_STEPS)
        saved = not needed or self._checkpoints.save(wanted, count, model)
        self._checkpoints.prune(wanted)
        return saved


async def with_training_set(home: Home, work: Callable[[Sql, TrainingSet], Awaitable[T]]) -> T:
    """The work sees the database as it was at one moment. Damage is repaired, and it runs again."""

    async def attempt() -> T:
        async with home.database.consistent() as sql:
            return await work(sql, await training_set.read(sql, home.settings.current))

    return await home.database.despite_damage(attempt)


async def _features(
    sql: Sql, engine: EngineName, steps: list[Step], pooled: bool
) -> AsyncGenerator[Features, None]:
    async def batches(size: int) -> AsyncIterator[list[Extract]]:
        for start in range(0, len(steps), size):
            yield await training_set.extracts(sql, steps[start : start + size])

    job = partial(_batch_features, engine)
    if not pooled:
        async for batch in batches(_SMALL_BATCH):
            for found in job(batch):
                yield found
        return
    async with in_pool(job, batches(_POOL_BATCH)) as results:
        async for result in results:
            for found in result:
                yield found


def _batch_features(engine: EngineName, extracts: list[Extract]) -> list[Features]:
    return list(features_of(engine, extracts))


async def current_judge(home: Home) -> Judge:
    return await Learner(home).finish()


async def judge_without(home: Home, keys: Collection[bytes]) -> Judge:
    return await Learner(home).without(keys)
