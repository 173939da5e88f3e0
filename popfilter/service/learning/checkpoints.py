"""Saved models. They are a cache: any of them can be lost, and is then learned again."""

import contextlib
import logging
from pathlib import Path

from popfilter.engine.model import Model
from popfilter.files import replacing
from popfilter.models import PopfilterError
from popfilter.service.learning.training_set import TrainingSet

log = logging.getLogger(__name__)

_STRIDE = 250
_LONG_STRIDE = 4000


def waypoints(count: int) -> set[int]:
    """Where to keep earlier models, so that undoing a recent label replays only a few steps."""
    near = count // _STRIDE * _STRIDE
    far = (near - 2 * _STRIDE) // _LONG_STRIDE * _LONG_STRIDE
    return {n for n in (near, near - _STRIDE, far) if n > 0}


class Checkpoints:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "models"

    def usable(self, training_set: TrainingSet, least: int = 0) -> list[int]:
        """The step counts of those that lie on the way through this training set, highest first."""
        counts = {int(path.name.partition("-")[0]) for path in self._files()}
        fitting = (n for n in counts if least <= n <= len(training_set.steps))
        return sorted((n for n in fitting if self._path(training_set, n).exists()), reverse=True)

    def load(self, training_set: TrainingSet, count: int) -> Model | None:
        path = self._path(training_set, count)
        try:
            with path.open("rb") as file:
                return Model.load(file, training_set.recipe.load_starter())
        except FileNotFoundError:  # another process has moved on
            return None
        except (OSError, ValueError) as error:
            log.warning("The saved model %s is unreadable, so it is learned again: %s", path, error)
            _discard(path)
            return None

    def save(self, training_set: TrainingSet, count: int, model: Model) -> bool:
        try:
            with replacing(self._path(training_set, count)) as draft, draft.open("wb") as file:
                model.dump(file)
        except PopfilterError as error:
            log.warning("%s", error)
            return False
        return True

    def prune(self, training_set: TrainingSet) -> None:
        """Keeps the newest two, and the nearest to each waypoint. None of purged mail stays."""
        usable = self.usable(training_set)
        stops = waypoints(len(training_set.steps))
        wanted = {*usable[:2], *(next((n for n in usable if n <= stop), 0) for stop in stops)}
        for path in set(self._files()) - {self._path(training_set, n) for n in wanted}:
            _discard(path)

    def _files(self) -> list[Path]:
        return [p for p in self._folder.glob("*-*") if p.name.partition("-")[0].isdecimal()]

    def _path(self, training_set: TrainingSet, count: int) -> Path:
        return self._folder / f"{training_set.name(count)}.model"


def _discard(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
