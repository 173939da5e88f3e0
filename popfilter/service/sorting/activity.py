"""What the daemon's sorters and its pages tell each other."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Activity:
    """Of one mailbox."""

    learned: int = 0  # of the messages that are being learned just now
    to_learn: int = 0
    passes: int = 0  # that have ended, well or not
    limitation: str | None = None  # why it cannot move mail
    wake: asyncio.Event = field(default_factory=asyncio.Event)  # asks for a pass
    retry: asyncio.Event = field(default_factory=asyncio.Event)  # ends the wait after an error

    def check_now(self) -> None:
        """At the user's word, even a password that was refused is tried again."""
        self.retry.set()
        self.wake.set()


class Sorting:
    def __init__(self) -> None:
        self.activity: defaultdict[str, Activity] = defaultdict(Activity)  # by mailbox
        self.changed = asyncio.Event()  # the settings or the labels may have
