"""Replays the user's examples through both engines, so that they can be compared."""

from collections.abc import Callable
from functools import partial
from typing import get_args

from popfilter.accuracy import Figures
from popfilter.config import Classifier, EngineName, Settings
from popfilter.engine.model import Example, Model, features_of
from popfilter.models import LabelSource, PopfilterError
from popfilter.service.home import Home, open_home
from popfilter.service.jobs import Job
from popfilter.service.learning import training_set
from popfilter.service.learning.learner import with_training_set
from popfilter.service.learning.training_set import TrainingSet
from popfilter.service.processes import in_process
from popfilter.service.reports.replay import Mail, Outcome, Replay, figures_of
from popfilter.store import quick_reads
from popfilter.store.sql import Sql

Results = dict[EngineName, Figures]
Progress = Callable[[tuple[int, int]], None]

_BATCH = 128


class Comparison:
    """What it found is shown only while the examples and the cut-offs are those that it had."""

    def __init__(self, home: Home) -> None:
        self.done, self.total = 0, 0
        self._home = home
        self._job: Job[Results] | None = None
        self._basis: tuple[int | None, Classifier] | None = None

    @property
    def running(self) -> bool:
        return self._job is not None and self._job.running

    @property
    def results(self) -> Results:
        return (self._job and self._basis == self._basis_now() and self._job.result) or {}

    @property
    def problem(self) -> str | None:
        if self._job is None or self._job.running:
            return None
        if self._basis != self._basis_now():
            return "The examples or the settings have changed since the last replay."
        return self._job.problem

    def start(self) -> None:
        if not self.running:
            self.done, self.total, self._basis = 0, 0, self._basis_now()
            work = in_process(_compare, self._home.settings, progress=self._advance)
            self._job = Job("The replay", work)

    async def stop(self) -> None:
        if self._job:
            await self._job.stop()

    def _advance(self, progress: tuple[int, int]) -> None:
        self.done, self.total = progress

    def _basis_now(self) -> tuple[int | None, Classifier]:
        return quick_reads.revision(self._home.database), self._home.settings.current.classifier


async def _compare(settings: Settings, progress: Progress) -> Results:
    async with open_home(settings) as home:
        return await with_training_set(home, partial(_replay, progress))


async def _replay(progress: Progress, sql: Sql, taught: TrainingSet) -> Results:
    """Each engine starts empty and learns every labelled example in order, after judging it.

    Only reviewed deliveries are judged. Saved mail comes a folder at a time, which is no test.
    """
    steps = [step for step in taught.steps if step.source is not LabelSource.LEFT_ALONE]
    if len({step.junk for step in steps if step.source is not LabelSource.FOLDER}) < 2:
        raise PopfilterError("Review some spam and some good mail first; the replay needs both.")
    replays = {
        engine: Replay(Model(engine), taught.config.classifier, taught.buckets.values())
        for engine in get_args(EngineName)
    }
    outcomes: dict[EngineName, list[Outcome]] = {engine: [] for engine in replays}
    for start in range(0, len(steps), _BATCH):
        progress((start, len(steps)))
        batch = steps[start : start + _BATCH]
        extracts = await training_set.extracts(sql, batch)
        for engine, replay in replays.items():
            for step, features in zip(batch, features_of(engine, extracts), strict=True):
                mail = Mail(features, taught.buckets[step.bucket_id])
                if step.source is LabelSource.FOLDER:
                    replay.train([Example(*mail, step.source)])
                else:
                    outcomes[engine] += replay.deliver([mail], lambda _: True)
    return {engine: figures_of(found) for engine, found in outcomes.items()}
