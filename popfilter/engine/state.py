"""A model's state as named arrays, which NumPy saves without pickle."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from popfilter.engine.features.extraction import Features

State = Mapping[str, NDArray[Any]]


class Stateful(Protocol):
    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


def within(name: str, state: State) -> State:
    return {f"{name}.{key}": array for key, array in state.items()}


def part(name: str, state: State) -> State:
    prefix = f"{name}."
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}


def packed(name: str, examples: Iterable[Features]) -> State:
    arrays = [np.zeros(0, np.uint32), *(example.keys for example in examples)]
    return {name: np.concatenate(arrays), f"{name}-ends": np.cumsum([len(a) for a in arrays])}


def unpacked(name: str, state: State) -> list[Features]:
    keys, ends = state[name], state[f"{name}-ends"].tolist()
    # Copies, so that dropping an example frees its memory.
    return [Features.from_keys(keys[start:end].copy()) for start, end in pairwise(ends)]


def lottery(draw: int, size: int) -> int:
    """A number below `size` that looks random, and is the same in every replay."""
    return (draw * 0x9E3779B97F4A7C15 % (1 << 64)) * size >> 64
