"""From a score to good, unsure or junk. Every verdict and every preview comes from here."""

import math
from collections.abc import Mapping
from typing import Literal

from popfilter.config import Classifier
from popfilter.engine.results import Assessment, Judgement
from popfilter.models import Bucket, Reason, Verdict

Band = Literal["good", "unsure", "junk"]

REASONS = {
    Reason.SCORE: "The score and the cut-offs decided.",
    Reason.UNTRAINED: "With so few examples, only the plainest spam can be called spam.",
    Reason.LIKE_JUNK: "It is very like a message that you filed as junk.",
    Reason.LIKE_GOOD: "It is very like a message that you filed as good.",
    Reason.FORGED: "It claims to be from a sender whom you know, and your provider does not agree.",
    Reason.IMPERSONATED: "It is from the real sender, and the junk that used this name was forged.",
    Reason.CORRESPONDENT: "You have written to this sender.",
    Reason.NO_JUNK_BUCKET: "No bucket is marked as junk.",
}

# What each reason makes of a score that the cut-offs call good, unsure and junk.
_BANDS: dict[Reason, tuple[Band, Band, Band]] = {
    Reason.SCORE: ("good", "unsure", "junk"),
    Reason.UNTRAINED: ("good", "unsure", "unsure"),
    Reason.FORGED: ("unsure", "unsure", "junk"),
    Reason.LIKE_JUNK: ("junk", "junk", "junk"),
    Reason.LIKE_GOOD: ("good", "good", "good"),
    Reason.IMPERSONATED: ("good", "good", "good"),
    Reason.CORRESPONDENT: ("good", "good", "good"),
    Reason.NO_JUNK_BUCKET: ("good", "good", "good"),
}


def decide(score: float, reason: Reason, ham_cutoff: float, spam_cutoff: float) -> Band:
    good, unsure, junk = _BANDS[reason]
    return junk if score >= spam_cutoff else good if score <= ham_cutoff else unsure


def judgement(it: Assessment, buckets: Mapping[int, Bucket], config: Classifier) -> Judgement:
    score = 1 / (1 + math.exp(min(-it.log_odds, 700)))
    band = decide(score, it.reason, config.ham_cutoff, config.spam_cutoff)
    in_junk = score if it.junk else 0.0
    shares = {bucket_id: chance * (1 - in_junk) for bucket_id, chance in it.good.items()}
    shares |= {bucket_id: chance * in_junk for bucket_id, chance in it.junk.items()}
    if band == "unsure":
        return Judgement(Verdict(None, score, doubt=1.0, reason=it.reason), it.log_odds, shares)
    chances = it.junk if band == "junk" else it.good
    chosen = max(chances, key=chances.__getitem__)
    verdict = Verdict(buckets[chosen], score, doubt=1 - shares[chosen], reason=it.reason)
    return Judgement(verdict, it.log_odds, shares)
