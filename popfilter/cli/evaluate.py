"""Measuring an engine on labelled mail."""

from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click
import msgspec

from popfilter.cli.common import Place, command, json_option, say, say_json
from popfilter.cli.paths import PATH
from popfilter.cli.reports import combined_score
from popfilter.config import Classifier, EngineName
from popfilter.models import PopfilterError

if TYPE_CHECKING:
    from popfilter.service.reports.evaluation import Feedback, Summary
    from popfilter.service.reports.habits import Habit
    from popfilter.service.reports.replay import Outcome

_FIGURES = (
    *("messages", "corrections", "spam", "spam_hit", "ham", "ham_struck", "hit_rate"),
    *("strike_rate", "accuracy", "batting_average", "combined_score", "combined_score_at_least"),
)


@command()
@click.argument("index", type=PATH)
@click.option(
    "--feedback",
    type=click.Choice(["full", "corrections", "none"]),
    help="Learn every label (the default), corrections and the mail left alone, or nothing.",
)
@click.option(
    "--habit",
    type=click.Choice(["files-spam", "casual", "new-buckets", "noisy-folders"]),
    help="Play out what a user does, in place of --feedback.",
)
@click.option(
    "--orders",
    type=click.IntRange(1, 1000),
    default=8,
    metavar="N",
    help="How many times to play a habit, each time on other mail. Default: 8.",
)
@click.option("--engine", type=click.Choice(get_args(EngineName)), help="Default: margin.")
@click.option("--starter", is_flag=True, help="Begin from the starter database.")
@click.option("--scores", type=PATH, metavar="FILE", help="Write each label, log-odds and verdict.")
@json_option
def evaluate(
    place: Place,
    index: Path,
    feedback: "Feedback | None",
    habit: "Habit | None",
    orders: int,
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
    from popfilter.service.reports import evaluation, habits

    if habit and (feedback or scores):
        raise PopfilterError("--habit goes with neither --feedback nor --scores; leave one out.")
    chosen = place.settings().current.classifier if place.config else Classifier()
    chosen = msgspec.structs.replace(chosen, engine=engine or chosen.engine, starter=starter)
    run: dict[str, object] = {"engine": chosen.engine, "starter": starter}
    entries = evaluation.entries(index)
    mail = evaluation.labelled(evaluation.read(entries), chosen.engine)
    if habit:
        played = habits.play(habit, list(mail), chosen, orders)
        found = {title: evaluation.summary(outcomes) for title, outcomes in played.items()}
        results = [{"title": title, **_json(it)} for title, it in found.items()]
        run |= {"habit": habit, "orders": orders, "results": results}
    else:
        outcomes = evaluation.evaluate(mail, chosen, feedback or "full")
        if scores:
            _write_scores(scores, [entry.label for entry in entries], outcomes)
        whole, later = evaluation.summary(outcomes), outcomes[evaluation.WARM_UP :]
        warm = evaluation.summary(later) if later else None
        found = {"Whole run": whole} | ({f"After {evaluation.WARM_UP}": warm} if warm else {})
        run |= {"feedback": feedback or "full", **_json(whole)}
        run[f"after_{evaluation.WARM_UP}"] = warm and _json(warm)
    if as_json:
        say_json(run)
        return
    columns = [_column(title, it) for title, it in found.items()]
    for title in columns[0]:
        say(f"{title:<16}" + "".join(f"{column.get(title, '—'):>18}" for column in columns))


def _write_scores(path: Path, labels: list[str], outcomes: list["Outcome"]) -> None:
    lines = [
        f"{label}\t{it.log_odds!r}\t{it.verdict.name}\n"
        for label, it in zip(labels, outcomes, strict=True)
    ]
    try:
        path.write_bytes("".join(lines).encode())
    except OSError as error:
        raise PopfilterError(f"Cannot write {path} ({error.strerror}); choose another.") from None


def _json(it: "Summary") -> dict[str, object]:
    figures = {name: getattr(it.figures, name) for name in _FIGURES}
    figures |= {"inbox_kept": it.inbox_kept, "others_filed": it.others_filed}
    return {**figures, "unsure": it.unsure, "one_minus_roca_percent": it.one_minus_roca}


def _column(heading: str, summary: "Summary") -> dict[str, str]:
    it, kept, filed = summary.figures, summary.inbox_kept, summary.others_filed
    column = {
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
    if kept is not None and filed is not None:
        column |= {"Inbox kept": f"{kept:.1%}", "Others filed": f"{filed:.1%}"}
    return column
