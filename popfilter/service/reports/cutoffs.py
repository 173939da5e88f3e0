"""Which recent messages would get another verdict if the cut-offs moved."""

from typing import Literal

from msgspec import Struct

from popfilter.service.home import Home
from popfilter.service.reports.history import Message
from popfilter.store import history

RECENT = 1000
_NEAREST = 3  # on each side of a cut-off
_LISTED = 12

Band = Literal["good", "unsure", "junk"]


class Shift(Struct, frozen=True):
    message: Message
    before: Band
    after: Band


class Effect(Struct, frozen=True):
    """At one cut-off."""

    shifts: list[Shift]
    total: int


def band(score: float, ham_cutoff: float, spam_cutoff: float) -> Band:
    return "junk" if score >= spam_cutoff else "good" if score <= ham_cutoff else "unsure"


async def effects(home: Home, tried: tuple[float, float] | None) -> list[Effect]:
    """At the lower cut-off and at the upper: what `tried` would change, or else what is nearest."""
    config = home.settings.current.classifier
    now = config.ham_cutoff, config.spam_cutoff
    found = []
    async with home.database.reading() as sql:
        scores = await history.recent_scores(sql, RECENT)
        for side in (0, 1):
            moves = _moved(scores, now, tried, side) if tried else _nearest(scores, now, side)
            shifts = [
                Shift(it, band(it.score, *now), moves[it.seq])
                for it in await history.some(sql, "seq", list(moves)[:_LISTED])
            ]
            found.append(Effect(sorted(shifts, key=lambda s: s.message.score), len(moves)))
    return found


def _moved(
    scores: list[tuple[int, float]], now: tuple[float, float], tried: tuple[float, float], side: int
) -> dict[int, Band]:
    bands = {seq: (band(score, *now), band(score, *tried)) for seq, score in scores}
    # One that crosses both cut-offs is listed once, at the upper.
    return {
        seq: after
        for seq, (before, after) in bands.items()
        if before != after and ("junk" in (before, after)) == side
    }


def _nearest(
    scores: list[tuple[int, float]], now: tuple[float, float], side: int
) -> dict[int, Band]:
    outer: Band = "junk" if side else "good"
    this_half = [(seq, score) for seq, score in scores if (score >= sum(now) / 2) == side]
    by_distance = sorted(this_half, key=lambda entry: abs(entry[1] - now[side]))
    moves: dict[int, Band] = {}
    crossings: list[tuple[Band, Band]] = [(outer, "unsure"), ("unsure", outer)]
    for before, after in crossings:
        near = [seq for seq, score in by_distance if band(score, *now) == before]
        moves |= dict.fromkeys(near[:_NEAREST], after)
    return moves
