"""Everything that a model is made from, as it stands at one revision."""

import hashlib

import msgspec
from msgspec import Struct

from popfilter import __version__
from popfilter.config import Classifier, EngineName
from popfilter.engine.model import MODEL_VERSION
from popfilter.models import Bucket, Magnet
from popfilter.service.home import Home
from popfilter.store import buckets, examples, imported, state
from popfilter.store.examples import Step


class Recipe(Struct, frozen=True):
    """What a model is before its first example."""

    engine: EngineName
    starter: bool
    import_digest: str
    imported_junk: tuple[int, ...]
    version: tuple[str, int] = (__version__, MODEL_VERSION)


class TrainingSet(Struct, frozen=True):
    revision: int
    config: Classifier
    recipe: Recipe
    steps: list[Step]
    buckets: dict[int, Bucket]
    magnets: list[Magnet]
    _names: dict[int, str] = {}  # each takes milliseconds, and a change asks for it several times

    def name(self, count: int) -> str:
        """Names the model that the first `count` steps give, and no other."""
        if count not in self._names:
            content = msgspec.msgpack.encode((self.recipe, self.steps[:count]))
            self._names[count] = f"{count}-{hashlib.sha256(content).hexdigest()[:24]}"
        return self._names[count]


async def read_training_set(home: Home) -> TrainingSet:
    config = home.settings.current.classifier
    async with home.database.reading() as sql:
        while True:
            before = await state.read(sql)
            current = await buckets.current(sql)
            junk = tuple(await imported.junk_buckets(sql))
            recipe = Recipe(config.engine, config.starter, before.import_digest, junk)
            steps, magnets = await examples.steps(sql), await buckets.magnets(sql)
            # Pages share this connection, so it holds no transaction: read again after a change.
            if (await state.read(sql)).revision == before.revision:
                return TrainingSet(before.revision, config, recipe, steps, current, magnets)
