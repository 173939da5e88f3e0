"""Everything that a model is made from, as it stands at one revision."""

import hashlib
from bisect import bisect_right
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from popfilter import __version__
from popfilter.config import Config, EngineName
from popfilter.engine.junk.starter import Starter
from popfilter.engine.model import MODEL_VERSION, Model
from popfilter.models import Bucket, Extract, LabelSource, Magnet
from popfilter.service.learning import correspondents, left_alone
from popfilter.service.learning.judge import Judge
from popfilter.service.learning.starter import load_starter
from popfilter.store import buckets, examples, imported, state
from popfilter.store import left_alone as history
from popfilter.store.examples import Step
from popfilter.store.sql import Sql

VERSION = __version__, MODEL_VERSION


class Recipe(Struct, frozen=True):
    """What a model is before its first example."""

    engine: EngineName
    starter: bool
    import_digest: str
    imported_junk: tuple[int, ...]
    version: tuple[str, int] = VERSION

    def load_starter(self) -> Starter | None:
        return load_starter() if self.starter and not self.import_digest else None


class TrainingSet(Struct, frozen=True):
    revision: int
    config: Config
    recipe: Recipe
    steps: list[Step]
    buckets: dict[int, Bucket]
    magnets: list[Magnet]
    correspondents: frozenset[str]
    _names: dict[int, str] = {}  # each takes milliseconds, and a change asks for it several times

    def name(self, count: int) -> str:
        """Names the model that the first `count` steps give, and no other."""
        if count not in self._names:
            content = msgspec.msgpack.encode((self.recipe, self.steps[:count]))
            self._names[count] = f"{count}-{hashlib.sha256(content).hexdigest()[:24]}"
        return self._names[count]

    def judge(self, model: Model) -> Judge:
        return Judge(model, self.buckets, self.magnets, self.config.classifier, self.correspondents)


async def read(sql: Sql, config: Config) -> TrainingSet:
    """`sql` is a consistent view of the database, and `extracts` must be given the same one."""
    found, current = await state.read(sql), await buckets.current(sql)
    classifier, junk = config.classifier, tuple(await imported.junk_buckets(sql))
    steps = await examples.steps(sql)
    if classifier.learn_left_alone:
        steps = _merged(steps, await left_alone.steps(sql, config, current))
    return TrainingSet(
        found.revision,
        config,
        Recipe(classifier.engine, classifier.starter, found.import_digest, junk),
        steps,
        current,
        await buckets.magnets(sql),
        await correspondents.current(sql, config),
    )


def _merged(labels: list[Step], others: list[tuple[int, Step]]) -> list[Step]:
    positions, steps, done = [step.number for step in labels], list[Step](), 0
    for position, step in others:
        start, done = done, bisect_right(positions, position, done)
        steps += labels[start:done]
        steps.append(step)
    return steps + labels[done:]


async def extracts(sql: Sql, steps: Sequence[Step]) -> list[Extract]:
    weak = LabelSource.LEFT_ALONE
    labelled = await examples.extracts(sql, [it.number for it in steps if it.source is not weak])
    left = await history.extracts(sql, [it.number for it in steps if it.source is weak])
    return [(left if step.source is weak else labelled)[step.number] for step in steps]
