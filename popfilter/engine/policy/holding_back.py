"""Knows when too little good mail has been seen for a junk verdict to be safe."""

import math

import numpy as np

from popfilter.engine.state import State

LEAST_HAM = 3
ENOUGH_HAM = 50
# Labels that keep changing kind come from mail as it arrives, and show its true mix. A folder of
# junk and a handful of good messages say nothing about the mix.
TURNS = 3
# This much junk to one ham is not believed behind the starter, where good mail passes
# unlabelled, nor just after one of the first few hams, when more may be coming.
LOPSIDED = 8
FEW_HAM = 20
PROOF = 1.6
PROOF_HALF = 200
# A small junk folder, trained after all the ham, has had the last word. With 30 of each, this proof
# cuts the ham struck from 4% to 1% on text alone.
FOLDER = 5
FOLDER_PROOF = 1.8
FOLDER_PROOF_HALF = 100


class HoldingBack:
    def __init__(self) -> None:
        self.hams = self.junks = 0
        self._turns = 0  # from junk to ham
        self._hams_in_a_row = 0

    def learn(self, junk: bool) -> None:
        self.junks += junk
        self.hams += not junk
        self._turns += not (junk or self._hams_in_a_row) and self.junks > 0
        self._hams_in_a_row = 0 if junk else self._hams_in_a_row + 1

    @property
    def fewer(self) -> int:
        return min(self.hams, self.junks)

    @property
    def ham_wanted(self) -> int:
        return max(min(self.junks // LOPSIDED, ENOUGH_HAM), LEAST_HAM, self.hams) - self.hams

    def extra_proof(self, *, behind_starter: bool) -> float:
        """The log-odds by which a junk verdict must clear the cut-off."""
        if self.hams < LEAST_HAM or not self.junks:
            return math.inf
        return max(self._after_folders(), self._lopsided(behind_starter))

    def _after_folders(self) -> float:
        if self._turns or self.junks < FOLDER:
            return 0.0
        return FOLDER_PROOF / (1 + self.hams / FOLDER_PROOF_HALF)

    def _lopsided(self, behind_starter: bool) -> float:
        turning = self._hams_in_a_row > 0 and self.hams < FEW_HAM
        doubted = (behind_starter or turning) and self.junks > LOPSIDED * self.hams
        if self.junks <= self.hams or (self._turns >= TURNS and not doubted):
            return 0.0
        return PROOF * math.log((self.junks + 1) / (self.hams + 1)) / (1 + self.hams / PROOF_HALF)

    def state(self) -> State:
        return {"numbers": np.array([self.hams, self.junks, self._turns, self._hams_in_a_row])}

    def restore(self, state: State) -> None:
        self.hams, self.junks, self._turns, self._hams_in_a_row = state["numbers"].tolist()
