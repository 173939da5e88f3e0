"""Where things go on the charts, in per cent from the top left. The templates draw them."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from popfilter.accuracy import Figures, batting_average, digits_for, format_rate

_CORNER = 1e-4  # below this rate the scale turns linear, so that 0 has a place
_DECADES = (0, 0.0001, 0.001, 0.01, 0.1, 1)
_SPANS = (0.001, 0.002, 0.004, 0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 1)
_SAME_PLACE = 3  # per cent of an axis
_LABEL_ROOM = 12

Tick = tuple[float, str]
Kind = Literal["period", "account", "published", "engine"]


class Trend(Struct, frozen=True):
    ticks: list[Tick]
    points: list[tuple[float, float, int]]  # with each one's place among the rates


class Point(Struct, frozen=True):
    kind: Kind
    title: str
    hit_rate: float
    strike_rate: float
    note: str = ""
    doubtful: bool = False

    @property
    def batting_average(self) -> str:
        return batting_average(self.hit_rate, self.strike_rate)

    @property
    def x(self) -> float:
        return 100 - _stretched(1 - self.hit_rate)

    @property
    def y(self) -> float:
        return 100 - _stretched(self.strike_rate)


class PointLabel(Struct):
    """Points in the same place share one."""

    x: float
    y: float
    numbers: list[int]
    side: Literal["above", "left", "right"] = "above"


class Scatter(Struct, frozen=True):
    points: list[Point]
    labels: list[PointLabel]
    across: list[Tick]
    up: list[Tick]


def trend(rates: Sequence[float | None], best: Literal[0, 1]) -> Trend:
    """The axis runs from the best rate to a little beyond the worst that was seen."""
    known = [(n, rate) for n, rate in enumerate(rates) if rate is not None]
    worst = max((abs(rate - best) for _, rate in known), default=0)
    span = next(span for span in _SPANS if span >= (worst or 0.01) - 1e-12)
    top = best or span
    last = len(rates) - 1
    return Trend(
        [(100 * part, _label(top - span * part)) for part in (0, 0.5, 1)],
        [(100 * n / last if last else 50, 100 * (top - rate) / span, n) for n, rate in known],
    )


def points(compared: Iterable[tuple[Kind, str, Figures]]) -> list[Point]:
    """Unchecked figures would sit in the best corner, so they stay off the chart."""
    found = []
    for kind, title, it in compared:
        if it.checked and it.hit_rate is not None and it.strike_rate is not None:
            note = "little mail" if it.little_mail else ""
            note = note if it.nearly_all_reviewed else "partly presumed"
            found.append(Point(kind, title, it.hit_rate, it.strike_rate, note, bool(note)))
    return found


def scatter(points: Iterable[Point]) -> Scatter:
    """Hit rate across and strike rate up, both stretched towards the best corner."""
    points = list(points)
    return Scatter(
        points,
        _labels(points),
        [(100 - _stretched(miss), _label(1 - miss)) for miss in _DECADES if miss != _CORNER],
        [(100 - _stretched(strike), _label(strike)) for strike in _DECADES],
    )


def _labels(points: list[Point]) -> list[PointLabel]:
    labels: list[PointLabel] = []
    for number, it in sorted(enumerate(points, 1), key=lambda pair: pair[1].y):
        near = sorted((max(abs(o.x - it.x), abs(o.y - it.y)), n) for n, o in enumerate(labels))
        if near and near[0][0] < _SAME_PLACE:
            labels[near[0][1]].numbers.append(number)
        elif near and near[0][0] < _LABEL_ROOM:
            rightwards = labels[near[0][1]].x <= it.x < 100 - _LABEL_ROOM
            labels.append(PointLabel(it.x, it.y, [number], "right" if rightwards else "left"))
        else:
            labels.append(PointLabel(it.x, it.y, [number]))
    return labels


def _stretched(rate: float) -> float:
    return 100 * math.log1p(rate / _CORNER) / math.log1p(1 / _CORNER)


def _label(rate: float) -> str:
    return format_rate(rate, digits_for(rate) + 1).rstrip("0").rstrip(".") or "0"
