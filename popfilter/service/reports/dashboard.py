"""The dashboard's figures, for the UI and for `popfilter stats` alike."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from popfilter.accuracy import Figures, figures
from popfilter.models import Bucket, Method, Tally
from popfilter.service.home import Home
from popfilter.store import buckets, state, tallies
from popfilter.store.tallies import Scope

__all__ = ["Scope"]

_MAX_STEPS = 31  # along the time axis

Confusion = Counter[tuple[Bucket | None, Bucket | None]]


class Breakdown(Struct, frozen=True):
    overall: Figures
    accounts: dict[str, Figures]  # every account, whichever one the scope names
    confusion: Confusion  # the engine's verdicts by (right bucket, verdict); None is unsure


class Timeline(Struct, frozen=True):
    days_a_step: int
    steps: dict[date, Figures]  # by first day, with none left out


def last_days(days: int) -> Scope:
    """Today is one of them."""
    return Scope(since=date.today() - timedelta(days=days - 1))


async def overall(home: Home, scope: Scope) -> Figures:
    async with home.database.reading() as sql:
        return figures(chain(*(await tallies.by_account(sql, scope)).values()))


async def breakdown(home: Home, scope: Scope) -> Breakdown:
    async with home.database.reading() as sql:
        groups = await tallies.by_account(sql, replace(scope, account=None))
        ever = await buckets.ever(sql)
    chosen = [it for name in groups if scope.account in (None, name) for it in groups[name]]
    by_account = {name: figures(group) for name, group in groups.items()}
    return Breakdown(figures(chosen), by_account, _confusion(chosen, ever))


def _confusion(counted: Iterable[Tally], ever: Mapping[int, Bucket]) -> Confusion:
    table: Confusion = Counter()
    for tally in counted:
        if tally.method is Method.ENGINE:
            verdict = ever.get(tally.verdict_id or 0)
            table[ever.get(tally.label_id or 0, verdict), verdict] += tally.count
    return table


async def timeline(home: Home, scope: Scope) -> Timeline:
    """The last step ends today, so that it is as long as the others."""
    async with home.database.reading() as sql:
        first, last = await tallies.span(sql, scope)
        step = math.ceil(((last - first).days + 1) / _MAX_STEPS)
        groups = await tallies.by_step(sql, scope, last, step)
    back = range((last - first).days // step, -1, -1)
    starts = {n: last - timedelta(days=(n + 1) * step - 1) for n in back}
    return Timeline(step, {start: figures(groups.get(n, [])) for n, start in starts.items()})


async def reset_at(home: Home) -> float | None:
    async with home.database.reading() as sql:
        return (await state.read(sql)).reset_at


async def reset(home: Home) -> None:
    """Begin a new period. Nothing is erased."""
    async with home.database.writing() as sql:
        await state.update(sql, epoch=(await state.read(sql)).epoch + 1, reset_at=time.time())
