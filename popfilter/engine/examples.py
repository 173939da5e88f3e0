"""What a learner is given, and the sample of it that the learner keeps to go over again."""

import zlib
from typing import NamedTuple

from msgspec import Struct

from popfilter.engine.features.extraction import Features
from popfilter.models import Bucket, LabelSource

# Of examples that the user did not look at and choose. The rest weigh 1.
WEIGHTS = {LabelSource.FOLDER: 0.75, LabelSource.LEFT_ALONE: 0.5}


class Example(NamedTuple):
    features: Features
    bucket: Bucket
    source: LabelSource

    @property
    def chosen(self) -> bool:
        """Whether the user gave this very message its label."""
        return self.source not in WEIGHTS

    @property
    def weight(self) -> float:
        return WEIGHTS.get(self.source, 1.0)


def digest(features: Features) -> int:
    return zlib.crc32(features.keys.data) << 32 | features.sender


class Kept(Struct):
    features: Features
    weight: float
    counted: bool = False  # in the learner's counts of features


class Quasirandom(Struct):
    """Numbers that spread evenly, and are the same each time that a model is learned."""

    drawn: int = 0

    def fraction(self) -> float:
        self.drawn += 1
        return (self.drawn * 0x9E3779B97F4A7C15 % 2**64 >> 11) / 2**53

    def below(self, size: int) -> int:
        return int(self.fraction() * size)


class Sample(Quasirandom):
    """Examples of one class, in shuffled order."""

    kept: list[Kept] = []
    offered: int = 0

    def add(self, example: Kept, most: int, *, evenly: bool = False) -> None:
        """A full sample drifts towards recent mail, or else stays `evenly` spread over all."""
        self.offered += 1
        if len(self.kept) < most:
            self.kept.insert(self.below(len(self.kept) + 1), example)
        elif (place := self.below(self.offered if evenly else most)) < most:
            self.kept[place] = example

    def draw(self, count: int) -> list[Kept]:
        return [self.kept[self.below(len(self.kept))] for _ in self.kept[:count]]

    def remove(self, features: Features) -> Kept | None:
        for place, it in enumerate(self.kept):
            if it.features.edges == features.edges and digest(it.features) == digest(features):
                return self.kept.pop(place)
        return None
