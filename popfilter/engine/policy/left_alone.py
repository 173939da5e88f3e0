"""Which unlabelled mail is learned, and when.

A correction shows that the user was looking, so it vouches for the mail that they left alone around
it. Mail that was vouched for stays so if it gets a label later, and the model then takes the
earlier step back. So a new label only ever adds steps at the end.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

AROUND = 100  # deliveries on each side of the corrected one


class Delivered(NamedTuple):
    message: int
    at: float
    bucket_id: int  # where it lies: its verdict's bucket, or the inbox if that was unsure


class Labelled(NamedTuple):
    position: int
    at: float
    message: int
    correction: bool


class LeftAlone:
    """The rule, told of deliveries and labels in the order in which they happen."""

    def __init__(self) -> None:
        self._deliveries: list[Delivered] = []
        self._places: dict[int, int] = {}
        self._settled: set[int] = set()  # messages that have a label or were vouched for

    def deliver(self, delivery: Delivered) -> None:
        self._places[delivery.message] = len(self._deliveries)
        self._deliveries.append(delivery)

    def label(self, action: Sequence[Labelled]) -> list[Delivered]:
        """What the labels of one action vouch for."""
        self._settled.update(label.message for label in action)
        found = []
        for label in action:
            if label.correction and (place := self._places.get(label.message)) is not None:
                for delivery in self._deliveries[max(place - AROUND, 0) : place + AROUND + 1]:
                    if delivery.message not in self._settled:
                        self._settled.add(delivery.message)
                        found.append(delivery)
        return found


def left_alone(
    deliveries: Sequence[Delivered], labels: Sequence[Labelled]
) -> list[tuple[int, Delivered]]:
    """The mail to learn, each with the position of the label that it follows."""
    rule, arrived, steps = LeftAlone(), 0, []
    for at, given in groupby(labels, key=lambda label: label.at):
        while arrived < len(deliveries) and deliveries[arrived].at <= at:
            rule.deliver(deliveries[arrived])
            arrived += 1
        action = list(given)
        steps += [(action[-1].position, it) for it in rule.label(action)]
    return steps
