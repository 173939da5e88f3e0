"""Saved models. They are a cache: any of them can be lost, and is then learned again."""

import contextlib
import logging
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from popfilter.files import replacing
from popfilter.models import PopfilterError
from popfilter.service.learning.training_set import TrainingSet

log = logging.getLogger(__name__)

_STRIDE = 500
_LONG_STRIDE = 4000


def waypoints(count: int) -> set[int]:
    """Where to keep earlier models, so that undoing a recent label replays only a few steps."""
    near = count // _STRIDE * _STRIDE
    far = (near - 2 * _STRIDE) // _LONG_STRIDE * _LONG_STRIDE
    return {n for n in (near, near - _STRIDE, far) if n > 0}


class Checkpoints:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "models"

    def usable(self, training_set: TrainingSet) -> list[int]:
        """The step counts of those that lie on the way through this training set, highest first."""
        counts = {int(path.name.partition("-")[0]) for path in self._files()}
        return sorted((n for n in counts if self._path(training_set, n).exists()), reverse=True)

    def load(self, training_set: TrainingSet, count: int) -> dict[str, Any] | None:
        path = self._path(training_set, count)
        try:
            with path.open("rb") as file, np.load(file) as saved:
                return dict(saved)
        except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile) as error:
            log.warning("The saved model %s is unreadable, so it is learned again: %s", path, error)
            _discard(path)
            return None

    def save(self, training_set: TrainingSet, count: int, state: Mapping[str, Any]) -> None:
        try:
            with replacing(self._path(training_set, count)) as draft, draft.open("wb") as file:
                np.savez(file, **state)
        except PopfilterError as error:
            log.warning("%s", error)

    def prune(self, training_set: TrainingSet) -> None:
        wanted = {*waypoints(len(training_set.steps)), *self.usable(training_set)[:1]}
        for path in set(self._files()) - {self._path(training_set, n) for n in wanted}:
            _discard(path)

    def _files(self) -> list[Path]:
        return [p for p in self._folder.glob("*-*.npz") if p.name.partition("-")[0].isdecimal()]

    def _path(self, training_set: TrainingSet, count: int) -> Path:
        return self._folder / f"{training_set.name(count)}.npz"


def _discard(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
