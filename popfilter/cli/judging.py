"""Verdicts on mail that does not come through the proxy: explain and filter."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from popfilter.cli.common import Place, command, say
from popfilter.cli.paths import PATH
from popfilter.cli.reading import one_message
from popfilter.models import Method

if TYPE_CHECKING:
    from popfilter.engine.results import Clue, Explanation
    from popfilter.service.learning.judge import Judge

_CLUES_SHOWN = 10


@command()
@click.argument("path", type=PATH)
def explain(place: Place, path: Path) -> None:
    """Show a message's verdict and the words that decided it.

    Example: popfilter explain offer.eml
    """
    from popfilter.engine.policy.decision import REASONS
    from popfilter.service.learning.learner import current_judge

    content = one_message(path)
    judge = place.in_home(current_judge)
    verdict = judge.verdict(content)
    say(f"Subject: {content.subject}")
    say(f"Verdict: {verdict.name} (probability of junk {verdict.score:.4f})")
    if verdict.magnet:
        say(f"The magnet {verdict.magnet.field}: {verdict.magnet.value} decided.")
    elif verdict.method is Method.OFF:
        say("Classifying is switched off.")
    else:
        say(REASONS[verdict.reason])
        _show(judge.explain(content), judge)


def _show(explanation: "Explanation", judge: "Judge") -> None:
    say(f"Log-odds of junk: {explanation.log_odds:+.2f}, the sum of these.")
    clues = explanation.clues
    shown = _show_clues("Towards junk", [c for c in clues if c.weight > 0])
    shown += _show_clues("Away from junk", [c for c in clues if c.weight < 0])
    say()
    say("The rest")
    # The weaker words take up the rounding, so that the printed figures add up.
    parts = [*shown, *explanation.remainder.values()]
    weaker = round(explanation.log_odds, 2) - sum(round(weight, 2) for weight in parts)
    for name, weight in {"weaker words": weaker, **explanation.remainder}.items():
        say(f"  {weight:+7.2f}  {name}")
    if explanation.chosen and explanation.runner_up:
        first, second = (judge.buckets[n].name for n in (explanation.chosen, explanation.runner_up))
        favouring = [c for c in explanation.bucket_clues if c.weight > 0]
        _show_clues(f"For {first} rather than {second}", favouring)


def _show_clues(title: str, clues: list["Clue"]) -> list[float]:
    """Returns the weights of those shown."""
    from popfilter.engine.features.clues import in_words

    shown = clues[:_CLUES_SHOWN]
    if shown:
        say()
        say(title)
    for clue in shown:
        name, where = in_words(clue)
        say(f"  {clue.weight:+7.2f}  {name}" + (f" ({where})" if where else ""))
    return [clue.weight for clue in shown]


@command("filter")
def filter_message(place: Place) -> None:
    """Tag one message from standard input to standard output.

    For procmail, maildrop and getmail. On any failure the message passes through.

    Example: popfilter filter < message.eml > tagged.eml
    """
    from popfilter.service.delivery.pipe import pipe

    pipe(sys.stdin.buffer, sys.stdout.buffer, place.settings)
