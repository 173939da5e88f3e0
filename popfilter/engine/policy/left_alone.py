"""Which unlabelled mail is learned, and when.

A correction shows that the user was looking, so it vouches for the mail that they left alone around
it. Mail that was vouched for stays so if it gets a label later, and the model then takes the
earlier step back. So a new label only ever adds steps at the end.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

AROUND = 100  # deliveries on each side of the corrected one
_WEEK = 7 * 24 * 3600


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
                found += self.vouch(self._deliveries[max(place - AROUND, 0) : place + AROUND + 1])
        return found

    def vouch(self, deliveries: list[Delivered]) -> list[Delivered]:
        """Those that have neither a label nor a step yet."""
        found = [it for it in deliveries if it.message not in self._settled]
        self._settled.update(it.message for it in found)
        return found


def left_alone(
    deliveries: Sequence[Delivered], labels: Sequence[Labelled]
) -> list[tuple[int, Delivered]]:
    """The mail to learn, each with the position of the label that it follows.

    `deliveries` are those that still have their text, and `labels` are all on delivered mail.
    """
    rule, arrived, steps = LeftAlone(), 0, []
    # Once the mail around a correction is purged, the oldest that is left stands in for it.
    # Otherwise a month with nothing to correct would leave one who files only spam with no ham.
    if past := [it for it in labels if it.correction and deliveries and it.at < deliveries[0].at]:
        oldest = [it for it in deliveries[:AROUND] if it.at < deliveries[0].at + _WEEK]
        steps = [(past[-1].position, it) for it in rule.vouch(oldest)]
    for at, given in groupby(labels, key=lambda label: label.at):
        while arrived < len(deliveries) and deliveries[arrived].at <= at:
            rule.deliver(deliveries[arrived])
            arrived += 1
        action = list(given)
        steps += [(action[-1].position, it) for it in rule.label(action)]
    return steps
