"""Looking back: history and stats."""

from datetime import datetime
from typing import TYPE_CHECKING

import click
import msgspec

from popfilter.accuracy import (
    Figures,
    batting_average,
    digits_for,
    format_bound,
    format_range,
    format_rate,
)
from popfilter.cli.common import Place, command, json_option, say, say_json

if TYPE_CHECKING:
    from popfilter.service.home import Home


@command()
@click.option("--limit", "-n", type=click.IntRange(0), metavar="N", help="Only the newest N.")
@click.option(
    "--bucket", default="", metavar="NAME", help="Only those that are in this bucket now."
)
@click.option("--search", default="", metavar="WORDS", help="Only those that hold these words.")
@json_option
def history(place: Place, limit: int | None, bucket: str, search: str, as_json: bool) -> None:
    """List delivered messages, newest first.

    Example: popfilter history --bucket spam --limit 20
    """
    from popfilter.service.admin import listings

    async def work(home: "Home") -> None:
        chosen = await listings.history_filter(home, bucket, search)
        async for it in listings.messages(home, chosen, limit):
            if as_json:
                say_json(listings.message_record(it))
            else:
                filed = f"{it.verdict} > {it.bucket}" if it.corrected else it.bucket
                about = "(text purged)" if it.subject is None else f"{it.sender}: {it.subject}"
                at = datetime.fromtimestamp(it.at)
                say(f"{it.id:>16}  {at:%Y-%m-%d %H:%M}  {filed:<12}  {about}")

    place.in_home(work)


@command()
@json_option
def stats(place: Place, as_json: bool) -> None:
    """Show the dashboard's figures, for all mail.

    Example: popfilter stats --json
    """
    from popfilter.service.reports import dashboard

    figures = place.in_home(lambda home: dashboard.overall(home, dashboard.Scope()))
    if as_json:
        say_json(msgspec.structs.asdict(figures))
        return
    for title, text in _lines(figures).items():
        if text:
            say(f"{title:<16} {text}")


def combined_score(it: Figures) -> str:
    if it.combined_score_at_least is not None:
        return f"at least {format_bound(it.combined_score_at_least)}"
    return "" if it.combined_score is None else f"{it.combined_score:,.0f}"


def _lines(it: Figures) -> dict[str, str]:
    caveat = "" if it.checked else " (not checked yet: do a spot check on the dashboard)"
    caveat = caveat or ("" if it.nearly_all_reviewed else " (partly presumed)")
    accuracy = format_rate(it.accuracy, digits_for(it.accuracy))
    accuracy += "" if it.checked else " (not checked yet)"
    estimate = batting_average(it.estimated_hit_rate, it.estimated_strike_rate)
    caveat = caveat or (" (little mail so far)" if it.little_mail else "")
    unsure = f"{it.unsure:,}"
    if it.unsure:
        unsure += f"; if all are spam, the hit rate is {format_rate(it.hit_rate_if_unsure_is_spam)}"
    struck = f", {it.ham_struck_by_magnet:,} of them ham sent to junk"
    return {
        "Batting average": f"{it.batting_average}{caveat}" if it.batting_average else "none yet",
        "Combined score": combined_score(it),
        "Accuracy": "" if it.accuracy is None else accuracy,
        "Spot checks": f"suggest {estimate}" if it.estimated_hit_rate is not None else "",
        "Messages": f"{it.messages:,}",
        "Spam hit": f"{it.spam_hit:,} of {it.spam:,}{_between(it.hit_interval)}",
        "Ham struck": f"{it.ham_struck:,} of {it.ham:,}{_between(it.strike_interval)}",
        "Reviewed": f"{it.reviewed:,}, and {it.presumed:,} presumed right",
        "Corrections": f"{it.corrections:,}",
        "Unsure": unsure,
        "By magnet": f"{it.by_magnet:,}{struck}" if it.by_magnet else "",
        "Failed": f"{it.by_failure:,}" if it.by_failure else "",
        "While off": f"{it.while_off:,}" if it.while_off else "",
    }


def _between(interval: tuple[float, float] | None) -> str:
    return f" (95% interval {format_range(interval)})" if interval else ""
