"""From a score to good, unsure or junk. Every verdict and every preview comes from here."""

from typing import Literal

from popfilter.models import Reason

Band = Literal["good", "unsure", "junk"]

REASONS = {
    Reason.SCORE: "The score and the cut-offs decided.",
    Reason.UNTRAINED: "Nothing is called spam until some spam and enough good mail are learned.",
    Reason.LIKE_JUNK: "It is very like a message that you filed as junk.",
    Reason.LIKE_GOOD: "It is very like a message that you filed as good.",
    Reason.FORGED: "It claims to be from a sender whom you know, but fails their authentication.",
    Reason.IMPERSONATED: "It is from the real sender, and the junk that used this name was forged.",
    Reason.CORRESPONDENT: "You have written to this sender.",
    Reason.NO_JUNK_BUCKET: "No bucket is marked as junk.",
}

# What each reason makes of a score that the cut-offs call good, unsure and junk.
_BANDS: dict[Reason, tuple[Band, Band, Band]] = {
    Reason.SCORE: ("good", "unsure", "junk"),
    Reason.UNTRAINED: ("good", "unsure", "unsure"),
    Reason.IMPERSONATED: ("good", "unsure", "unsure"),
    Reason.FORGED: ("unsure", "unsure", "junk"),
    Reason.LIKE_JUNK: ("junk", "junk", "junk"),
    Reason.LIKE_GOOD: ("good", "good", "good"),
    Reason.CORRESPONDENT: ("good", "good", "good"),
    Reason.NO_JUNK_BUCKET: ("good", "good", "good"),
}


def decide(score: float, reason: Reason, ham_cutoff: float, spam_cutoff: float) -> Band:
    good, unsure, junk = _BANDS[reason]
    return junk if score >= spam_cutoff else good if score <= ham_cutoff else unsure
