"""The batting average, its intervals, and the rules for counting verdicts. No I/O."""

import math
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from popfilter.models import Method, Tally

_Z_95 = 1.959964
_FEW = 100  # with fewer of either kind, one message moves a rate by a per cent or more
SAMPLE = 10  # the fewest verdicts of one kind that may speak for the unreviewed ones
_COVERAGE = 0.1  # of the unreviewed ones, when they were not drawn at random
_NEARLY_ALL = 0.9

Range = tuple[float, float]


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def format_rate(rate: float | None, digits: int = 3) -> str:
    return "—" if rate is None else f"{rate:.{digits}f}".removeprefix("0")


def digits_for(*rates: float | None) -> int:
    """Three, or as many as it takes to show the rarest mistake without rounding it up or away."""
    gaps = [min(rate, 1 - rate) for rate in rates if rate is not None and 0 < rate < 1]
    return max([3, *(math.ceil(-math.log10(gap) - 1e-9) for gap in gaps)])


def batting_average(hit_rate: float | None, strike_rate: float | None) -> str:
    digits = digits_for(hit_rate, strike_rate)
    return f"{format_rate(hit_rate, digits)}/{format_rate(strike_rate, digits)}"


def format_range(ends: Range) -> str:
    """Rounded outwards, so that it claims no more than is known."""
    rounded = []
    for end, outwards in zip(ends, (math.floor, math.ceil), strict=True):
        digits = digits_for(end)
        rounded.append(format_rate(outwards(round(end * 10**digits, 6)) / 10**digits, digits))
    return " to ".join(rounded)


def format_bound(least: float) -> str:
    """Rounded down, for the same reason."""
    return f"{int(least):,}" if least >= 10 else f"{int(least * 10) / 10:g}"


def combined_score(hit_rate: float | None, strike_rate: float | None) -> float | None:
    return hit_rate / strike_rate if hit_rate is not None and strike_rate else None


def interval(part: float, whole: float) -> Range:
    """Wilson's 95% interval, which stays honest at rates of 0 and 1."""
    if not whole:
        return 0.0, 1.0
    centre = part + _Z_95**2 / 2
    spread = _Z_95 * math.sqrt(part * (whole - part) / whole + _Z_95**2 / 4)
    total = whole + _Z_95**2
    return max(0.0, (centre - spread) / total), min(1.0, (centre + spread) / total)


class Figures(Struct, frozen=True, kw_only=True):
    """What the dashboard shows and `popfilter stats` prints."""

    messages: int = 0
    corrections: int = 0
    unsure: int = 0  # and not yet labelled
    spam: int = 0
    spam_hit: int = 0
    spam_reviewed: int = 0
    ham: int = 0
    ham_struck: int = 0
    ham_reviewed: int = 0
    right: int = 0
    by_magnet: int = 0
    by_failure: int = 0
    while_off: int = 0
    ham_struck_by_magnet: int = 0
    junk_unreviewed: int = 0  # verdicts among which struck ham may hide
    good_unreviewed: int = 0
    reviewed: int
    presumed: int
    checked: bool  # enough verdicts have had a look to speak for the rest
    nearly_all_reviewed: bool
    little_mail: bool
    hit_rate: float | None
    hit_rate_if_unsure_is_spam: float | None
    strike_rate: float | None
    accuracy: float | None
    batting_average: str | None
    hit_interval: Range | None
    strike_interval: Range | None
    combined_score: float | None
    combined_score_at_least: float | None  # stands in where the score itself is not known
    spot_checked: int
    spot_check_wrong: int
    estimated_hit_rate: float | None  # these two allow for the mistakes that nobody has seen
    estimated_strike_rate: float | None


class _Verdicts(Struct, frozen=True):
    """Those that said junk, or those that said good. A wrong one belongs on the other side."""

    unreviewed: int
    right: int
    wrong: int
    drawn_right: int  # those of the last two that a spot check drew
    drawn_wrong: int

    @property
    def drawn(self) -> int:
        return self.drawn_right + self.drawn_wrong

    @property
    def sampled(self) -> bool:
        return self.drawn >= min(self.unreviewed, SAMPLE)

    @property
    def covered(self) -> bool:
        """Corrections alone do not count, since they show nothing but mistakes."""
        enough = min(self.unreviewed, max(SAMPLE, _COVERAGE * self.unreviewed))
        return self.right - self.drawn_right >= enough

    @property
    def hidden_estimate(self) -> float:
        return self.unreviewed * (share(self.drawn_wrong, self.drawn) or 0)

    @property
    def hidden_by_sample(self) -> Range:
        # After one or two finds Wilson's low end is too high, so one is put down to chance.
        low, _ = interval(max(0, self.drawn_wrong - 1), self.drawn)
        _, high = interval(self.drawn_wrong, self.drawn)
        return self.unreviewed * low, self.unreviewed * high

    @property
    def hidden_by_review(self) -> Range:
        """People review what is doubtful or wrong, so the rest is taken to be no worse."""
        return 0, self.unreviewed * interval(self.wrong, self.right + self.wrong)[1]


class _Counts(Struct, frozen=True):
    hit: float
    spam: float
    struck: float
    ham: float

    def with_hidden(self, strikes: float, misses: float) -> "_Counts":
        moved = misses - strikes
        return _Counts(
            self.hit - strikes, self.spam + moved, self.struck + strikes, self.ham - moved
        )

    @property
    def rates(self) -> tuple[float | None, float | None]:
        return share(self.hit, self.spam), share(self.struck, self.ham)


def figures(tallies: Iterable[Tally], drawn: Iterable[Tally] = ()) -> Figures:
    """`drawn` counts again those of them that spot checks drew."""
    n, sample = _counted(tallies), _counted(drawn)
    junk, good = (
        _Verdicts(
            n[f"{side}_unreviewed"],
            *(it[f"{side}_{outcome}"] for it in (n, sample) for outcome in ("right", "wrong")),
        )
        for side in ("junk", "good")
    )
    counts = _Counts(n["spam_hit"], n["spam"], n["ham_struck"], n["ham"])
    seen = _Counts(junk.right, n["spam_reviewed"], junk.wrong, n["ham_reviewed"])
    estimate = None
    if junk.sampled and good.sampled and junk.drawn + good.drawn:
        estimate = counts.with_hidden(junk.hidden_estimate, good.hidden_estimate)
    hit_range, strike_range = _intervals(counts, seen, estimate, junk, good)
    nearly_all = seen.spam >= _NEARLY_ALL * counts.spam and seen.ham >= _NEARLY_ALL * counts.ham
    score = least = None
    if hit_range and strike_range and not nearly_all:
        least = combined_score(hit_range[0], strike_range[1])
    elif hit_range and seen.struck:
        score = combined_score(*seen.rates)
    elif hit_range:
        # The rule of three: after no strike in n, the rate is below 3/n with 95% confidence.
        least = combined_score(seen.rates[0], 3 / max(3, seen.ham))
    judged, reviewed = n["spam"] + n["ham"], n["spam_reviewed"] + n["ham_reviewed"]
    return Figures(
        **{name: n[name] for name in n if name in Figures.__struct_fields__},
        reviewed=reviewed,
        presumed=judged - reviewed,
        checked=hit_range is not None,
        nearly_all_reviewed=nearly_all,
        little_mail=min(n["spam"], n["ham"]) < _FEW,
        hit_rate=counts.rates[0],
        hit_rate_if_unsure_is_spam=share(n["spam_hit"], n["spam"] + n["unsure"]),
        strike_rate=counts.rates[1],
        accuracy=share(n["right"], judged + n["unsure"]),
        batting_average=batting_average(*counts.rates) if judged else None,
        hit_interval=hit_range,
        strike_interval=strike_range,
        combined_score=score,
        combined_score_at_least=least,
        spot_checked=junk.drawn + good.drawn,
        spot_check_wrong=junk.drawn_wrong + good.drawn_wrong,
        estimated_hit_rate=estimate.rates[0] if estimate else None,
        estimated_strike_rate=estimate.rates[1] if estimate else None,
    )


def _intervals(
    counts: _Counts, seen: _Counts, estimate: _Counts | None, junk: _Verdicts, good: _Verdicts
) -> list[Range] | list[None]:
    """Of the hit rate and the strike rate, from a spot check or from enough reviews."""

    def stretched(base: _Counts, strikes: Range, misses: Range) -> list[Range]:
        """Wilson's, and wide enough for as many unseen mistakes as there may be."""
        bounds = (counts.with_hidden(*ends).rates for ends in zip(strikes, misses, strict=True))
        wilson = interval(base.hit, base.spam), interval(base.struck, base.ham)
        points = (
            [*ends, *(it for it in rates if it is not None)]
            for ends, *rates in zip(wilson, *bounds, strict=True)
        )
        return [(min(it), max(it)) for it in points]

    reviewed = None
    if junk.covered and good.covered and seen.spam and seen.ham:
        reviewed = stretched(seen, junk.hidden_by_review, good.hidden_by_review)
    if not (estimate and counts.spam and counts.ham):
        return reviewed or [None, None]
    sampled = stretched(estimate, junk.hidden_by_sample, good.hidden_by_sample)
    # Many reviews say more than a small sample, unless the sample belies them.
    return [
        mine if mine[0] <= (rate or 0) <= mine[1] and mine[1] - mine[0] < it[1] - it[0] else it
        for it, mine, rate in zip(sampled, reviewed or sampled, estimate.rates, strict=True)
    ]


_OWN_COUNTER = {Method.MAGNET: "by_magnet", Method.FAILURE: "by_failure", Method.OFF: "while_off"}


def _counted(tallies: Iterable[Tally]) -> Counter[str]:
    n: Counter[str] = Counter()
    for tally in tallies:
        for counter in _counters(tally):
            n[counter] += tally.count
    return n


def _counters(tally: Tally) -> list[str]:
    """The counters that a kind of delivery adds to."""
    is_spam, labelled = tally.label_junk, tally.label_id is not None
    counters = {"messages": True, "corrections": tally.corrected}
    if tally.method != Method.ENGINE:
        counters[_OWN_COUNTER[tally.method]] = True
        counters["ham_struck_by_magnet"] = tally.junk and not is_spam
    elif tally.verdict_id is None and not labelled:
        counters["unsure"] = True
    else:
        kind, side = "spam" if is_spam else "ham", "junk" if tally.junk else "good"
        counters[kind] = True
        counters[f"{kind}_reviewed"] = labelled
        counters["spam_hit" if is_spam else "ham_struck"] = tally.junk
        counters["right"] = not tally.corrected
        if labelled and tally.verdict_id is not None:
            counters[f"{side}_{'right' if tally.junk == is_spam else 'wrong'}"] = True
        counters[f"{side}_unreviewed"] = not labelled and tally.junk == is_spam
    return [name for name, counts in counters.items() if counts]
