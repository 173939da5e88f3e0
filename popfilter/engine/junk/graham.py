"""Paul Graham's method, from "A Plan for Spam"."""

import numpy as np

from popfilter.engine.results import Floats

DECIDING_TOKENS = 15
SUREST = 0.99


def spam_ratio(in_spam: Floats, all_spam: float, in_ham: Floats, all_ham: float) -> Floats:
    """One half for a token that was never seen."""
    spam_rate, ham_rate = in_spam / max(all_spam, 1), in_ham / max(all_ham, 1)
    both = spam_rate + ham_rate
    ratios: Floats = np.divide(spam_rate, both, out=np.full(len(both), 0.5), where=both > 0)
    return ratios


def log_odds(ratios: Floats) -> Floats:
    """Their sum is the log-odds of P1…Pn / (P1…Pn + (1 − P1)…(1 − Pn))."""
    return np.log(ratios / (1 - ratios))


def weights(in_spam: Floats, all_spam: float, in_ham: Floats, all_ham: float) -> Floats:
    """Each token's log-odds, or 0 if it is not among the most telling."""
    seen = in_spam + in_ham
    # The rule of succession keeps a token that was seen once from being certain.
    surest = np.minimum((seen + 1) / (seen + 2), SUREST)
    found = log_odds(spam_ratio(in_spam, all_spam, in_ham, all_ham).clip(1 - surest, surest))
    # Rounded, so that a tie between opposite extremes goes to the token seen more often.
    found[np.lexsort((-seen, -np.abs(found).round(9)))[DECIDING_TOKENS:]] = 0
    return found
