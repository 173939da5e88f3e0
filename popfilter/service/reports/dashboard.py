"""The dashboard's figures, for the UI and for `popfilter stats` alike."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from itertools import chain

from msgspec import Struct, field
from msgspec.structs import replace

from popfilter.accuracy import Figures, figures, share
from popfilter.models import Bucket, Method, Tally
from popfilter.service.home import Home
from popfilter.store import buckets, tallies
from popfilter.store.tallies import Scope

__all__ = ["Scope"]

_MAX_STEPS = 31  # along the time axis
_MAX_COLUMNS = 10  # of the table of buckets


class BucketRow(Struct):
    """The engine's verdicts on the mail that belongs in one bucket."""

    total: int = 0
    right: int = 0
    marked_junk: int = 0
    unsure: int = 0
    # By bucket ID. A wrong verdict is left out once its bucket was merged into the right one.
    called: Counter[int] = field(default_factory=Counter)

    @property
    def right_share(self) -> float | None:
        return share(self.right, self.total)

    def called_another(self, columns: Iterable[Bucket]) -> int:
        return self.total - self.unsure - sum(self.called[it.id] for it in columns)


class BucketTable(Struct, frozen=True):
    rows: dict[Bucket, BucketRow]  # the busiest first
    columns: list[Bucket]

    @property
    def has_others(self) -> bool:
        return any(row.called_another(self.columns) for row in self.rows.values())


class Breakdown(Struct, frozen=True):
    overall: Figures
    accounts: dict[str, Figures]  # every account, whichever one the scope names
    buckets: BucketTable
    unsure_waiting: int  # the rest of the unsure mail is purged


class Timeline(Struct, frozen=True):
    days_a_step: int
    steps: dict[date, Figures]  # by first day, with none left out


def last_days(days: int) -> Scope:
    """Today is one of them."""
    return Scope(since=date.today() - timedelta(days=days - 1))


async def overall(home: Home, scope: Scope) -> Figures:
    async with home.database.reading() as sql:
        groups = await tallies.by_account(sql, scope)
        drawn = await tallies.drawn_by_account(sql, scope)
    return figures(chain(*groups.values()), chain(*drawn.values()))


async def breakdown(home: Home, scope: Scope) -> Breakdown:
    async with home.database.reading() as sql:
        groups = await tallies.by_account(sql, replace(scope, account=None))
        drawn = await tallies.drawn_by_account(sql, replace(scope, account=None))
        waiting = await tallies.unsure_waiting(sql, scope)
        ever, current = await buckets.ever(sql), await buckets.current(sql)
    chosen, sample = (
        [it for name in found if scope.account in (None, name) for it in found[name]]
        for found in (groups, drawn)
    )
    deleted = {n: replace(it, name=f"{it.name} (deleted)") for n, it in ever.items()}
    return Breakdown(
        figures(chosen, sample),
        {name: figures(group, drawn.get(name, ())) for name, group in groups.items()},
        _by_bucket(chosen, deleted | current),
        waiting,
    )


def _by_bucket(counted: Iterable[Tally], named: Mapping[int, Bucket]) -> BucketTable:
    """It counts as the headline does, so that the two agree."""
    rows: dict[int, BucketRow] = defaultdict(BucketRow)
    for it in counted:
        belongs = it.label_id or it.verdict_id
        if it.method is not Method.ENGINE or not belongs:
            continue
        row = rows[belongs]
        row.total += it.count
        row.right += it.count * (not it.corrected)
        row.marked_junk += it.count * it.junk
        if it.verdict_id is None:
            row.unsure += it.count
        elif not (it.corrected and it.verdict_id == belongs):
            row.called[it.verdict_id] += it.count
    busiest = sorted(rows, key=lambda number: (-rows[number].total, number))
    columns = dict.fromkeys(chain(busiest, *(row.called for row in rows.values())))
    return BucketTable(
        {named[number]: rows[number] for number in busiest},
        [named[number] for number in columns][:_MAX_COLUMNS],
    )


async def timeline(home: Home, scope: Scope) -> Timeline:
    """The last step ends today, so that it is as long as the others."""
    async with home.database.reading() as sql:
        first, last = await tallies.span(sql, scope)
        step = math.ceil(((last - first).days + 1) / _MAX_STEPS)
        groups = await tallies.by_step(sql, scope, last, step)
    back = range((last - first).days // step, -1, -1)
    starts = {n: last - timedelta(days=(n + 1) * step - 1) for n in back}
    return Timeline(step, {start: figures(groups.get(n, [])) for n, start in starts.items()})


async def last_reset(home: Home) -> tuple[int, float] | None:
    """What `undo_reset` takes, and when it was."""
    async with home.database.reading() as sql:
        return await tallies.last_reset(sql)


async def reset(home: Home) -> None:
    """Begin a new period. Nothing is erased."""
    async with home.database.writing() as sql:
        await tallies.add_reset(sql)


async def undo_reset(home: Home, epoch: int) -> None:
    """The period before it goes on, with the mail that has come since."""
    async with home.database.writing() as sql:
        await tallies.delete_reset(sql, epoch)
