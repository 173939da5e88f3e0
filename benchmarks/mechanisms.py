"""Switches off each of the engine's mechanisms in turn, and shows what it earns on each corpus.

    python -m benchmarks.mechanisms [--limit N] INDEX...

Every figure counts mistakes, so lower is better. With several corpora of a kind, it then leaves
each out in turn: it picks the variant that does best on the others, and reports that one on it.
"""

import argparse
import math
from contextlib import ExitStack
from pathlib import Path
from random import Random
from unittest.mock import patch

from popfilter.config import Classifier
from popfilter.engine.model import Example
from popfilter.models import LabelSource
from popfilter.service.reports import evaluation, habits

PLAIN, WITH_STARTER = Classifier(starter=False), Classifier()
ORDERS = 4

BOTH = {
    "the defaults": {},
    "no mail left alone": {"policy.left_alone.AROUND": 0},
    "no near duplicates": {"policy.near_duplicates.REMEMBERED": 0},
}
JUNK = BOTH | {
    "no Bayesian evidence": {"junk.margin.BAYES": 0},
    "no separate header and text": {"junk.margin.SEPARATENESS": 0},
    "no replays": {"junk.margin.KEPT": 1, "junk.margin.REPLAYS": 0},
    "no doubt of weak ham": {"junk.margin.DOUBT": math.inf},
    "no middle after a folder": {"junk.margin.PROBES": 0},
    "no lean after a junk folder": {"junk.scorer.FOLDER_SURPLUS": 0},
    "no lean after a run of junk": {"junk.scorer.JUNK_RUN": 0},
    "no proof while ham is few": {"junk.scorer.PROOF": 0},
    "no proof while junk outnumbers ham": {"junk.scorer.SURPLUS_PROOF": 0},
    "no lower gain at first": {"junk.scorer.GAIN_HALF": 0},
    "no strange words in the starter": {"junk.starter.STRANGE": 0},
    "no fitting of the starter": {"junk.starter.HAM_MEASURED": 0},
    "twice the Bayesian evidence": {"junk.margin.BAYES": 2},
    "three times the smoothing": {"junk.margin.SMOOTHING": 0.3},
    "half the lean": {"junk.scorer.LEAN": 0.7},
}
FOLDERS = BOTH | {
    "no replays": {"buckets.softmax.SURE": -1},
    "no focus": {"buckets.softmax.FOCUS": 0},
    "no forgiveness": {"buckets.softmax.FORGIVENESS": 0, "buckets.softmax.RATE": 7},
    "no balance": {"buckets.choice.BALANCE": 0},
    "twice the rate": {"buckets.softmax.RATE": 22},
}


def per_cent(flags):
    flags = list(flags)
    return 100 * sum(flags) / len(flags)


def missed_and_struck(title, outcomes):
    return {
        f"{title} missed%": per_cent(not it.right for it in outcomes if it.bucket.junk),
        f"{title} struck%": per_cent(it.verdict.junk for it in outcomes if not it.bucket.junk),
    }


def corrected(mail):
    """In both directions."""
    runs = [evaluation.evaluate(mail[::step], PLAIN, "corrections") for step in (1, -1)]
    return per_cent(not it.right for run in runs for it in run)


def lopsided(mail, source):
    """Twenty good messages, and then two hundred junk."""
    for number in range(ORDERS):
        ham, spam = habits.Order(mail, number).ham_and_spam(320, 300)
        replay = evaluation.begin(PLAIN)
        replay.train([Example(*it, source) for it in ham[:20] + spam[:200]])
        yield from replay.judge(ham[20:])


def junk_figures(mail, limit):
    runs = [evaluation.evaluate(mail[-limit:][::step], PLAIN, "full") for step in (1, -1)]
    (fortnight,) = habits.play("files-spam", mail, WITH_STARTER, ORDERS).values()
    _, noisy = habits.play("noisy-folders", mail, PLAIN, ORDERS).values()
    return {
        "corrected%": corrected(mail[-limit:]),
        "1-ROCA": sum(evaluation.summary(run).one_minus_roca for run in runs) / len(runs),
        **missed_and_struck("habit", fortnight),
        **missed_and_struck("noisy", noisy),
        "folder struck%": per_cent(it.verdict.junk for it in lopsided(mail, LabelSource.FOLDER)),
        "run struck%": per_cent(it.verdict.junk for it in lopsided(mail, LabelSource.CORRECTION)),
    }


def folder_figures(mail, limit):
    some = Random(0).sample(mail, min(limit, len(mail)))
    taught, tested = sorted(some[::2], key=lambda it: it.bucket.id), some[1::2]
    replay = evaluation.begin(PLAIN)
    replay.train([Example(*it, LabelSource.FOLDER) for it in taught])
    _, three, _ = habits.play("new-buckets", mail, PLAIN, ORDERS).values()
    young = evaluation.summary(three)
    return {
        "corrected%": corrected(mail[-limit:]),
        "by folder wrong%": per_cent(not it.right for it in replay.judge(tested)),
        "inbox lost%": 100 * (1 - young.inbox_kept),
        "new unfiled%": 100 * (1 - young.others_filed),
    }


def table(index, limit):
    mail = list(evaluation.labelled(evaluation.read_index(index), "margin"))
    has_junk = any(it.bucket.junk for it in mail)
    variants, measure = (JUNK, junk_figures) if has_junk else (FOLDERS, folder_figures)
    found = {}
    for name, constants in variants.items():
        with ExitStack() as stack:
            for constant, value in constants.items():
                stack.enter_context(patch(f"popfilter.engine.{constant}", value))
            found[name] = row = measure(mail, limit or len(mail))
        if len(found) == 1:
            print(f"\n{index.parent.name:<32}", *row, sep="  ")
        cells = (f"{value:{len(title)}.3f}" for title, value in row.items())
        print(f"{name:<32}", *cells, sep="  ", flush=True)
    return found


def badness(row):
    """Each figure counts by its ratio, and the floor keeps a figure near zero from deciding."""
    return sum(
        math.log(value + (0.01 if title == "1-ROCA" else 0.2)) for title, value in row.items()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, help="replay only the last N messages of each")
    parser.add_argument("indexes", nargs="+", type=Path)
    options = parser.parse_args()
    tables = {index: table(index, options.limit) for index in options.indexes}
    print()
    for index, own in tables.items():
        others = [it for name, it in tables.items() if name != index and it.keys() == own.keys()]
        if others:
            best = min(own, key=lambda name: sum(badness(it[name]) for it in others))
            figures = ", ".join(f"{title} {value:.3f}" for title, value in own[best].items())
            print(f"{index.parent.name} left out: the others choose {best}, which gives {figures}")


if __name__ == "__main__":
    main()
