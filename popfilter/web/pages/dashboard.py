"""How well the filter does, and how we know."""

from collections import Counter
from copy import copy
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from popfilter.accuracy import Figures, digits_for, share
from popfilter.models import Bucket
from popfilter.service.accounts import account_list
from popfilter.service.reports import dashboard
from popfilter.service.reports.dashboard import Confusion, Scope
from popfilter.web import charts
from popfilter.web.charts import Entrant, Kind
from popfilter.web.context import PageContext, Response

_PUBLISHED = Entrant(
    "published", "POPFile, by John Graham-Cumming", 0.9982, 0.0008, "someone else's mail, 2004"
)
_MAX_COLUMNS = 10  # of the confusion table


class Wanted(Struct):
    period: Literal["7", "30", "all", "reset"] = "all"
    account: str | None = None


async def show(context: PageContext) -> Response:
    wanted, home = context.query(Wanted), context.home
    reset_at = await dashboard.reset_at(home)
    periods = {
        "7": ("7 days", dashboard.last_days(7)),
        "30": ("30 days", dashboard.last_days(30)),
        "all": ("All time", Scope()),
        **({"reset": ("Since the reset", Scope(since_reset=True))} if reset_at else {}),
    }
    period = wanted.period if wanted.period in periods else "all"
    scope = replace(periods[period][1], account=wanted.account)
    found, timeline = await dashboard.breakdown(home, scope), await dashboard.timeline(home, scope)
    accounts = await account_list.read(context.home)

    runners: list[tuple[Kind, str, Figures]] = []
    for key, (title, other) in periods.items():
        mine = replace(other, account=wanted.account)
        figures = found.overall if key == period else await dashboard.overall(home, mine)
        runners.append(("period", title, figures))
    if len(found.accounts) > 1:
        for mailbox, figures in found.accounts.items():
            title = accounts[mailbox].title if mailbox in accounts else mailbox
            runners.append(("account", title, figures))
    comparison = copy(context.site.comparison)  # it may finish while this page is being made
    runners += [("engine", f"{e}, replayed", f) for e, f in comparison.results.items()]

    return await context.page(
        "dashboard.html",
        wanted=wanted,
        period=period,
        periods=periods,
        reset_at=reset_at,
        it=found.overall,
        per=10 ** digits_for(found.overall.hit_rate, found.overall.strike_rate),
        by_account=found.accounts,
        accounts=accounts,
        timeline=timeline,
        hits=charts.trend([step.hit_rate for step in timeline.steps.values()], best=1),
        strikes=charts.trend([step.strike_rate for step in timeline.steps.values()], best=0),
        field=charts.field([*filter(None, (_entrant(*r) for r in runners)), _PUBLISHED]),
        comparison=comparison,
        **_by_bucket(found.confusion),
    )


def _entrant(kind: Kind, title: str, it: Figures) -> Entrant | None:
    """Unreviewed mail would sit in the best corner, so it stays off the chart."""
    if not it.checked or it.hit_rate is None or it.strike_rate is None:
        return None
    return Entrant(kind, title, it.hit_rate, it.strike_rate, little_mail=it.little_mail)


class Row(Struct):
    """The mail that belongs in one bucket."""

    bucket: Bucket
    total: int
    right: float | None
    cells: list[int]
    unsure: int


def _by_bucket(confusion: Confusion) -> dict[str, object]:
    """Every bucket has a row, and the busiest have a column."""
    totals = Counter({verdict: 0 for _, verdict in confusion if verdict})
    for (right, _), count in confusion.items():
        if right:
            totals[right] += count
    columns = [bucket for bucket, _ in totals.most_common(_MAX_COLUMNS)]
    rows = [
        Row(
            bucket,
            total,
            share(confusion[bucket, bucket], total),
            [confusion[bucket, verdict] for verdict in columns],
            confusion[bucket, None],
        )
        for bucket, total in totals.most_common()
    ]
    return {"columns": columns, "rows": rows}


async def reset(context: PageContext) -> Response:
    await dashboard.reset(context.home)
    return await context.done("A new count begins. Nothing was erased.", "/dashboard?period=reset")


async def compare(context: PageContext) -> Response:
    context.site.comparison.start()
    return await context.done()
