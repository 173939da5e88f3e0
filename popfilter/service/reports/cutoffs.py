"""Which recent messages would get another verdict if the cut-offs moved."""

import math

from msgspec import Struct

from popfilter.engine.policy.decision import Band, decide
from popfilter.service.home import Home
from popfilter.service.reports.history import Message
from popfilter.store import history, scores
from popfilter.store.scores import Scored

RECENT = 1000
_NEAREST = 3  # on each side of a cut-off
_LISTED = 12

Cutoffs = tuple[float, float]


class Shift(Struct, frozen=True):
    message: Message
    before: Band
    after: Band


class Effect(Struct, frozen=True):
    """At one cut-off."""

    shifts: list[Shift]
    total: int


async def effects(home: Home, tried: Cutoffs | None) -> list[Effect]:
    """At the lower cut-off and at the upper: what `tried` would change, or else what is nearest."""
    config = home.settings.current.classifier
    now = config.ham_cutoff, config.spam_cutoff
    found = []
    async with home.database.reading() as sql:
        recent = await scores.recent(sql, RECENT)
        for side in (0, 1):
            moves = _moved(recent, now, tried, side) if tried else _nearest(recent, now, side)
            listed = await history.some(sql, "seq", list(moves)[:_LISTED])
            shifts = [Shift(it, *moves[it.seq]) for it in listed]
            found.append(Effect(sorted(shifts, key=lambda s: s.message.score), len(moves)))
    return found


def _moved(
    recent: list[Scored], now: Cutoffs, tried: Cutoffs, side: int
) -> dict[int, tuple[Band, Band]]:
    moves = {}
    for it in recent:
        move = decide(it.score, it.reason, *now), decide(it.score, it.reason, *tried)
        # One that crosses both cut-offs is listed once, at the upper.
        if move[0] != move[1] and ("junk" in move) == side:
            moves[it.seq] = move
    return moves


def _nearest(recent: list[Scored], now: Cutoffs, side: int) -> dict[int, tuple[Band, Band]]:
    """Those that would move first, if one cut-off went down or up."""
    by_distance = sorted(recent, key=lambda it: abs(it.score - now[side]))
    middle = sum(now) / 2
    extremes = [(now[0], middle), (now[0], math.inf)] if side else [(-1, now[1]), (middle, now[1])]
    moves: dict[int, tuple[Band, Band]] = {}
    for tried in extremes:
        moves.update(list(_moved(by_distance, now, tried, side).items())[:_NEAREST])
    return moves
