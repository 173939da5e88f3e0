"""Fails if the engine has become worse on the SpamAssassin corpus.

    python -m benchmarks.accuracy_guard INDEX

`benchmarks.corpus` writes the index.
"""

import sys
from pathlib import Path

from popfilter.config import Classifier
from popfilter.engine.model import Example
from popfilter.models import LabelSource
from popfilter.service.reports import evaluation, habits
from popfilter.service.reports.evaluation import WARM_UP, summary

PLAIN = Classifier(starter=False)


def missed_and_struck(outcomes):
    figures = summary(outcomes).figures
    return 1 - figures.hit_rate, figures.strike_rate


def measures(mail):
    """Each has a title, its value and the most that is allowed."""
    full = evaluation.evaluate(mail, PLAIN, "full")
    yield "1-ROCA", summary(full).one_minus_roca, 0.045
    missed, struck = missed_and_struck(full[WARM_UP:])
    yield "spam missed with every label", missed, 0.045
    yield "ham struck with every label", struck, 0.003

    corrected = evaluation.evaluate(mail, PLAIN, "corrections")[WARM_UP:]
    yield "corrections", summary(corrected).figures.corrections, 100

    (fortnight,) = habits.play("files-spam", mail, Classifier(), 8).values()
    missed, struck = missed_and_struck(fortnight)
    yield "spam missed when only spam is filed", missed, 0.05
    yield "ham struck when only spam is filed", struck, 0.006

    for junk_first in (False, True):
        folders = sorted(mail[::2], key=lambda it: it.bucket.junk != junk_first)
        replay = evaluation.begin(PLAIN)
        replay.train([Example(*it, LabelSource.FOLDER) for it in folders])
        missed, struck = missed_and_struck(replay.judge(mail[1::2]))
        first = "junk" if junk_first else "inbox"
        yield f"spam missed after two folders, {first} first", missed, 0.08
        yield f"ham struck after two folders, {first} first", struck, 0.006


def main():
    mail = list(evaluation.labelled(evaluation.read_index(Path(sys.argv[1])), "margin"))
    failed = False
    for title, value, most in measures(mail):
        failed |= value > most
        print(f"{'FAILED' if value > most else 'ok':<7}{title}: {value:.4g}, at most {most}")
    sys.exit(failed)


if __name__ == "__main__":
    main()
