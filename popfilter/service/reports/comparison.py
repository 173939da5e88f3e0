"""Replays the user's examples through both engines, so that they can be compared."""

import asyncio
import logging
from collections import Counter
from typing import get_args

from msgspec.structs import replace

from popfilter.accuracy import Figures, figures
from popfilter.config import EngineName
from popfilter.engine.model import Model
from popfilter.models import PopfilterError, Tally
from popfilter.service.home import Home
from popfilter.service.learning.training_set import read_training_set
from popfilter.service.reports.evaluation import tally_of
from popfilter.service.workers import BATCH, Pacer
from popfilter.store import examples, history

log = logging.getLogger(__name__)


class Comparison:
    """Each engine starts empty and learns every example in order, after judging it.

    Only reviewed deliveries are scored. Saved mail comes a folder at a time, which is no test.
    """

    def __init__(self, home: Home) -> None:
        self.results: dict[EngineName, Figures] = {}
        self.problem: str | None = None
        self.running = False
        self.done, self.total = 0, 0
        self._home = home
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        if not self.running:
            self.results, self.problem, self.done, self.running = {}, None, 0, True
            self._task = asyncio.create_task(self._run())

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        try:
            self.results = await self._replay()
        except PopfilterError as error:
            self.problem = str(error)
        except Exception:
            log.exception("The replay failed.")
            self.problem = "The replay failed, and the log says why."
        self.running = False

    async def _replay(self) -> dict[EngineName, Figures]:
        training_set, pacer = await read_training_set(self._home), Pacer()
        async with self._home.database.reading() as sql:
            reviewed = await history.reviewed_positions(sql)
        taught = {
            position: training_set.buckets[bucket] for position, _, bucket, _ in training_set.steps
        }
        if len({bucket.junk for position, bucket in taught.items() if position in reviewed}) < 2:
            raise PopfilterError(
                "Review some spam and some good mail first; the replay needs both."
            )
        config, positions, self.total = training_set.config, list(taught), len(taught)
        models = {engine: Model(engine) for engine in get_args(EngineName)}
        outcomes: dict[EngineName, Counter[Tally]] = {name: Counter() for name in models}
        for start in range(0, len(positions), BATCH):
            batch = positions[start : start + BATCH]
            async with self._home.database.reading() as sql:
                extracts = await examples.extracts(sql, batch[0], batch[-1])
            for position in filter(extracts.__contains__, batch):
                bucket = taught[position]
                for engine, model in models.items():
                    found = model.features(extracts[position])
                    verdict = model.judge(
                        found, training_set.buckets, config.ham_cutoff, config.spam_cutoff
                    ).verdict
                    model.learn(found, bucket)
                    if position in reviewed:
                        outcomes[engine][tally_of(verdict, bucket)] += 1
                    await pacer.pause()
                self.done += 1
        return {
            engine: figures(replace(tally, count=n) for tally, n in counted.items())
            for engine, counted in outcomes.items()
        }
