"""What the steps of one pass over a mailbox share."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from popfilter.config import Account
from popfilter.remote.imap.session import ImapSession
from popfilter.service.home import Home
from popfilter.service.learning.judge import Judge
from popfilter.service.sorting.activity import Activity
from popfilter.service.sorting.folder_map import FolderMap


@dataclass
class PassReport:
    learned: int = 0
    corrections: int = 0
    judged: int = 0
    moved: Counter[str] = field(default_factory=Counter)  # by the folder that they went to
    planned: list[str] = field(default_factory=list)  # a dry run's moves, one line each

    def summary(self) -> str:
        parts = [
            f"{count:,} {what}"
            for count, what in (
                (self.learned, "learned from folders"),
                (self.corrections, "corrected by your moves"),
                (self.judged, "new"),
                *((count, f"moved to {name}") for name, count in self.moved.most_common()),
            )
            if count
        ]
        return ", ".join(parts)


@dataclass
class Context:
    home: Home
    account: Account
    session: ImapSession
    folder_map: FolderMap
    judge: Callable[[], Awaitable[Judge]]  # gives one that knows all that was taught so far
    activity: Activity
    report: PassReport
    in_daemon: bool = False  # it comes back soon, so it can wait to see what the user does next
    dry_run: bool = False

    @property
    def mailbox(self) -> str:
        return self.account.mailbox

    @property
    def sorting(self) -> bool:
        return self.account.sort and self.session.can_move
