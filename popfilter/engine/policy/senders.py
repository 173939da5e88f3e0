"""What each sender's mail has been so far. A sender is an address and the provider's word on it."""

from msgspec import Struct

from popfilter.engine.features.extraction import Features
from popfilter.models import Reason

REMEMBERED = 20_000
KNOWN = 1.5  # log-odds, for a proven sender of good mail and against a forgery of one

_PROOFS = {None: 0, True: 1, False: 2}
_LEFT_ALONE, _LABELLED = 1, 2


def identity(features: Features) -> int:
    return features.sender << 2 | _PROOFS[features.authenticated]


class Senders(Struct):
    # By identity, from the latest example: positive for good mail, and stronger for a label.
    standings: dict[int, int] = {}

    def learn(self, features: Features, *, junk: bool, labelled: bool) -> None:
        sender, strength = identity(features), _LABELLED if labelled else _LEFT_ALONE
        old = self.standings.pop(sender, 0)
        self.standings[sender] = old if abs(old) > strength else -strength if junk else strength
        if len(self.standings) > REMEMBERED:
            del self.standings[next(iter(self.standings))]

    def weigh(self, features: Features) -> tuple[float, Reason | None]:
        """What the sender adds to the log-odds of junk, and the rule that they call for, if any."""
        unproven, proven, disproven = (
            self.standings.get(features.sender << 2 | proof, 0) for proof in _PROOFS.values()
        )
        if features.authenticated:
            forgeries = disproven < 0 or (unproven < 0 < proven)
            reason = Reason.IMPERSONATED if forgeries and proven > -_LABELLED else None
            return -KNOWN * (proven > 0), reason
        if features.authenticated is None:
            forged = proven > 0 >= unproven
        else:
            # A mailing list breaks signatures too, and one label says that this is such a case.
            forged = max(proven, unproven) > 0 and disproven < _LABELLED
        return (KNOWN, Reason.FORGED) if forged else (0.0, None)
