"""Chooses what the margin learns from and when, and turns its evidence into log-odds."""

import math
from collections import deque

import numpy as np

from popfilter.engine.features.extraction import Features, Group, Scoring
from popfilter.engine.junk.margin import Margin, Reading
from popfilter.engine.state import State, lottery, packed, part, unpacked, within

REPLAYS = 8  # of recent hard examples, after each new one; 25% better than none
RECENT = 20

# An example is easy while the other kind has none to oppose it, so a run of one kind is kept.
# Without that, a whole inbox trained before a whole junk folder strikes over half of later ham.
BACKLOG = 2000
BACKLOG_VISITS = 8
RUN = 16

GAIN = 4.4
HAM_LEAN = 1.35
# When only mistakes get labels, nothing widens the margin, and the fair gain is over twice as high.
CORRECTIONS_GAIN = 3.0
# Mail whose header is gone gets none of that boldness: it would strike three times the ham.
FULL_HEADER = 8
BARE_GAIN = -0.3
PRIOR = 0.035
NOVELTY = 0.2  # what is new is likelier of the kind that has been seen less
PRIOR_FADING = 0.06


class Trainer:
    def __init__(self) -> None:
        self._margin = Margin()
        self._seen = [0, 0]  # ham and junk, here and below
        self._recent = [deque[Features](maxlen=RECENT) for _ in range(2)]
        self._backlog = [deque[tuple[Features, bool]]() for _ in range(2)]  # True once counted
        self._plain_ham = 0  # that needed no label
        self._replays = 0
        self._run, self._junk_last = 0, False

    def score(self, features: Features, *, weigh: bool = False) -> Scoring:
        reading = self._margin.read(features)
        gain, offset = self._calibration(reading)
        log_odds = gain * reading.evidence + offset
        if not weigh:
            return Scoring(log_odds)
        weights = self._margin.weights(reading) * gain
        return Scoring(log_odds, features.keys[: len(weights)], weights)

    def _calibration(self, reading: Reading) -> tuple[float, float]:
        hams, junks = self._seen
        fewer = min(hams, junks)
        corrected = (1 - (self._plain_ham + 2) / (hams + 2)) ** 2
        header = min(reading.sizes[Group.FIELD_ORDER] / 2 / FULL_HEADER, 1) ** 2
        gain = GAIN * (1 + corrected * (CORRECTIONS_GAIN * header + BARE_GAIN * (1 - header)))
        imbalance = math.log((junks + 1) / (hams + 1)) / (1 + PRIOR_FADING * fewer)
        offset = gain * (PRIOR - NOVELTY * reading.novelty) * imbalance - HAM_LEAN
        return gain * (fewer + 10) / (fewer + 17), offset

    def learn(self, features: Features, junk: bool) -> None:
        reading = self._margin.read(features)
        if not junk:
            gain, offset = self._calibration(reading)
            self._plain_ham += gain * reading.evidence + offset < -2
        self._seen[junk] += 1
        self._run = self._run + 1 if junk == self._junk_last else 1
        self._junk_last = junk
        self._margin.correct(reading, junk)
        if hard := reading.is_hard(junk):
            self._count(features, reading, junk)
            self._replay(junk)
        if hard or self._run < RUN:
            self._revisit(not junk)
        if self._run >= RUN:
            backlog = self._backlog[junk]
            backlog.append((features, hard))
            if len(backlog) > max(BACKLOG - len(self._backlog[not junk]), BACKLOG // 8):
                del backlog[lottery(self._seen[junk], len(backlog))]

    def _count(self, example: Features, reading: Reading, junk: bool) -> None:
        # Counting hard examples alone is 10 to 20% better than counting all.
        self._margin.count(reading, junk)
        self._recent[junk].append(example)

    def _revisit(self, junk: bool) -> None:
        """Works through the backlog, and keeps it for as long as the other kind is scarce."""
        backlog, in_run = self._backlog[junk], self._run >= RUN
        needed = in_run or len(backlog) > self._seen[not junk] / 4
        for _ in range(min(BACKLOG_VISITS, len(backlog))):
            example, counted = backlog.popleft()
            # Old junk that is set against mail as it arrives gets half as much ham again struck.
            if in_run or not junk:
                reading = self._margin.read(example)
                self._margin.correct(reading, junk)
                if reading.is_hard(junk) and not counted:
                    self._count(example, reading, junk)
                    counted = True
            if needed:
                backlog.append((example, counted))

    def _replay(self, junk: bool) -> None:
        for turn in range(REPLAYS):
            kind = junk == bool(turn % 2)
            # The example that was just learned is the last of its kind.
            choices = len(self._recent[kind]) - (kind == junk)
            if turn // 2 < choices:
                self._replays += 1
                example = self._recent[kind][lottery(self._replays, choices)]
                self._margin.correct(self._margin.read(example), kind)

    def state(self) -> State:
        numbers = [*self._seen, self._plain_ham, self._replays, self._run, self._junk_last]
        state = {"numbers": np.array(numbers), **within("margin", self._margin.state())}
        for kind, backlog in enumerate(self._backlog):
            state |= packed(f"recent{kind}", self._recent[kind])
            state |= packed(f"backlog{kind}", (example for example, _ in backlog))
            state[f"counted{kind}"] = np.array([counted for _, counted in backlog], np.bool_)
        return state

    def restore(self, state: State) -> None:
        *self._seen, self._plain_ham, self._replays, self._run, last = state["numbers"].tolist()
        self._junk_last = bool(last)
        self._margin.restore(part("margin", state))
        for kind, backlog in enumerate(self._backlog):
            self._recent[kind].extend(unpacked(f"recent{kind}", state))
            counted = state[f"counted{kind}"].tolist()
            backlog.extend(zip(unpacked(f"backlog{kind}", state), counted, strict=True))
