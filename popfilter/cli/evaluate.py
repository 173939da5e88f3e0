"""Measuring an engine on labelled mail."""

from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click
import msgspec

from popfilter.cli.common import PATH, Place, command, json_option, say, say_json
from popfilter.cli.reports import combined_score
from popfilter.config import Classifier, EngineName
from popfilter.models import PopfilterError

if TYPE_CHECKING:
    from popfilter.service.reports.evaluation import Feedback, Outcome, Summary

_FIGURES = (
    *("messages", "corrections", "spam", "spam_hit", "ham", "ham_struck", "hit_rate"),
    *("strike_rate", "accuracy", "batting_average", "combined_score", "combined_score_at_least"),
)


@command()
@click.argument("index", type=PATH)
@click.option(
    "--feedback",
    type=click.Choice(["full", "corrections", "none"]),
    default="full",
    help="Learn every label (the default), only those of wrong or unsure verdicts, or none.",
)
@click.option("--engine", type=click.Choice(get_args(EngineName)), help="Default: margin.")
@click.option("--starter", is_flag=True, help="Begin from the starter database.")
@click.option("--scores", type=PATH, metavar="FILE", help="Write each label, log-odds and verdict.")
@json_option
def evaluate(
    place: Place,
    index: Path,
    feedback: "Feedback",
    engine: EngineName | None,
    starter: bool,
    scores: Path | None,
    as_json: bool,
) -> None:
    """Measure an engine on labelled mail, without touching your data.

    INDEX has a LABEL PATH line a message, oldest first. The label `spam` is junk, `ham` is the
    inbox, and any other is a bucket. The engine and the cut-offs are the defaults, or those in the
    file that --config names.

    Example: popfilter evaluate corpus/index --feedback corrections
    """
    from popfilter.service.reports import evaluation

    chosen = place.settings().current.classifier if place.config else Classifier()
    chosen = msgspec.structs.replace(chosen, engine=engine or chosen.engine, starter=starter)
    outcomes = list(evaluation.evaluate(evaluation.read_index(index), chosen, feedback))
    if scores:
        _write_scores(scores, outcomes)
    whole, later = evaluation.summary(outcomes), outcomes[evaluation.WARM_UP :]
    warm = evaluation.summary(later) if later else None
    if as_json:
        run = {"engine": chosen.engine, "feedback": feedback, "starter": starter}
        say_json({**run, **_json(whole), f"after_{evaluation.WARM_UP}": warm and _json(warm)})
        return
    columns = [_column("Whole run", whole)]
    columns += [_column(f"After {evaluation.WARM_UP}", warm)] if warm else []
    for title in columns[0]:
        say(f"{title:<16}" + "".join(f"{column[title]:>18}" for column in columns))


def _write_scores(path: Path, outcomes: list["Outcome"]) -> None:
    lines = [f"{it.label}\t{it.log_odds!r}\t{it.verdict.name}\n" for it in outcomes]
    try:
        path.write_bytes("".join(lines).encode())
    except OSError as error:
        raise PopfilterError(f"Cannot write {path} ({error.strerror}); choose another.") from None


def _json(it: "Summary") -> dict[str, object]:
    figures = {name: getattr(it.figures, name) for name in _FIGURES}
    return {**figures, "unsure": it.unsure, "one_minus_roca_percent": it.one_minus_roca}


def _column(heading: str, summary: "Summary") -> dict[str, str]:
    it = summary.figures
    return {
        "": heading,
        "Messages": f"{it.messages:,}",
        "Batting average": it.batting_average or "—",
        "Combined score": combined_score(it) or "—",
        "Spam hit": f"{it.spam_hit:,} of {it.spam:,}",
        "Ham struck": f"{it.ham_struck:,} of {it.ham:,}",
        "Unsure": f"{summary.unsure:,}",
        "Corrections": f"{it.corrections:,}",
        "Filed rightly": f"{it.accuracy:.2%}",
        "1-ROCA": "—" if summary.one_minus_roca is None else f"{summary.one_minus_roca:.4f}%",
    }
