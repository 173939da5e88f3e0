"""Folds the user's examples into a model, starting from the furthest point that is still valid."""

import asyncio
from collections.abc import AsyncIterator, Callable
from functools import partial

from popfilter.config import EngineName
from popfilter.engine.junk.starter import Starter
from popfilter.engine.model import Features, Model, features
from popfilter.models import Extract, PopfilterError
from popfilter.service.home import Home
from popfilter.service.learning.checkpoints import Checkpoints, waypoints
from popfilter.service.learning.judge import Judge
from popfilter.service.learning.starter import load_starter
from popfilter.service.learning.training_set import Recipe, TrainingSet, read_training_set
from popfilter.service.workers import BATCH, Pacer, mapped
from popfilter.store import examples, imported, state
from popfilter.store.examples import Step

_MAX_UNSAVED_STEPS = 32  # so few are quicker to learn again than a model is to save


class OutdatedError(Exception):
    """The examples changed while they were being learned."""


class Learner:
    def __init__(self, home: Home, *, parallel: bool) -> None:
        self._home = home
        self._parallel = parallel
        self._checkpoints = Checkpoints(home.settings.data_dir)
        self._model: Model | None = None
        self._recipe: Recipe | None = None
        self._learned: list[Step] = []

    def steps_left(self, training_set: TrainingSet) -> int:
        starts = self._checkpoints.usable(training_set)
        if self._on_the_way(training_set):
            starts.append(len(self._learned))
        return len(training_set.steps) - max(starts, default=0)

    async def study(
        self, training_set: TrainingSet, wanted: Callable[[], bool] = lambda: True
    ) -> Judge:
        """Raises OutdatedError if the examples change, or once it is no longer `wanted`."""
        model = await self._resume(training_set)
        stops, pacer = waypoints(len(training_set.steps)), Pacer()
        job = partial(_features, training_set.recipe.engine)
        extracts = self._extracts(training_set, wanted)
        async with mapped(job, extracts, parallel=self._parallel) as batches:
            async for batch in batches:
                for found in batch:
                    step = training_set.steps[len(self._learned)]
                    model.learn(found, training_set.buckets[step[2]])
                    self._learned.append(step)
                    if len(self._learned) in stops:
                        await self._save(training_set, model)
                    await pacer.pause()
        return Judge(model, training_set.buckets, training_set.magnets, training_set.config)

    async def keep(self, training_set: TrainingSet, model: Model) -> None:
        """Save what `study` reached, if that spares the next process real work."""
        saved = self._checkpoints.usable(training_set)
        unsaved = len(training_set.steps) - max(saved, default=0)
        if unsaved > _MAX_UNSAVED_STEPS or (training_set.recipe.import_digest and not saved):
            await self._save(training_set, model)
        self._checkpoints.prune(training_set)

    def _on_the_way(self, training_set: TrainingSet) -> bool:
        learned = self._learned
        return self._recipe == training_set.recipe and training_set.steps[: len(learned)] == learned

    async def _resume(self, training_set: TrainingSet) -> Model:
        model = self._model if self._on_the_way(training_set) else None
        count, recipe = len(self._learned) if model else -1, training_set.recipe
        for saved in self._checkpoints.usable(training_set):
            if saved > count and (
                loaded := await asyncio.to_thread(self._load, training_set, saved)
            ):
                model, count = loaded, saved
        if model is None:
            model, count = await self._new_model(recipe), 0
        self._model, self._recipe, self._learned = model, recipe, training_set.steps[:count]
        return model

    def _load(self, training_set: TrainingSet, count: int) -> Model | None:
        saved, recipe = self._checkpoints.load(training_set, count), training_set.recipe
        return Model.restore(recipe.engine, saved, _starter(recipe)) if saved else None

    async def _new_model(self, recipe: Recipe) -> Model:
        async with self._home.database.reading() as sql:
            counts = await imported.read(sql)
            if (await state.read(sql)).import_digest != recipe.import_digest:
                raise OutdatedError
        return await asyncio.to_thread(
            Model,
            recipe.engine,
            starter=_starter(recipe),
            imported=counts or None,
            junk=recipe.imported_junk,
        )

    async def _extracts(
        self, training_set: TrainingSet, wanted: Callable[[], bool]
    ) -> AsyncIterator[list[Extract]]:
        steps = training_set.steps[len(self._learned) :]
        for start in range(0, len(steps), BATCH):
            batch = steps[start : start + BATCH]
            async with self._home.database.reading() as sql:
                found = await examples.extracts(sql, batch[0][0], batch[-1][0])
                same = [(n, e.key) for n, e in found.items()] == [step[:2] for step in batch]
                if not same and (await state.read(sql)).revision == training_set.revision:
                    raise PopfilterError("The database lacks some examples; restore a backup.")
            if not (same and wanted()):
                raise OutdatedError
            yield list(found.values())

    async def _save(self, training_set: TrainingSet, model: Model) -> None:
        # Nothing changes the model meanwhile: only the task that waits here ever learns.
        count = len(self._learned)
        await asyncio.to_thread(lambda: self._checkpoints.save(training_set, count, model.state()))


def _features(engine: EngineName, extracts: list[Extract]) -> list[Features]:
    return [features(engine, extract) for extract in extracts]


def _starter(recipe: Recipe) -> Starter | None:
    return load_starter() if recipe.starter and not recipe.import_digest else None


async def current_judge(home: Home) -> Judge:
    """For a command: learns whatever is not yet learned, on every core, and saves the result."""
    learner = Learner(home, parallel=True)
    while True:
        training_set = await read_training_set(home)
        try:
            judge = await learner.study(training_set)
        except OutdatedError:
            continue
        await learner.keep(training_set, judge.model)
        return judge
