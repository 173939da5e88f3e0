"""What the daemon's sorters and its pages tell each other."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from popfilter.service.jobs import Job

if TYPE_CHECKING:
    from popfilter.service.sorting.previews import Preview
    from popfilter.service.sorting.setup import Draft


@dataclass
class Activity:
    """Of one mailbox."""

    learned: int = 0  # of the messages that are being learned just now
    to_learn: int = 0
    passes: int = 0  # that have ended, well or not
    limitation: str | None = None  # why it cannot move mail
    wake: asyncio.Event = field(default_factory=asyncio.Event)  # asks for a pass
    retry: asyncio.Event = field(default_factory=asyncio.Event)  # ends the wait after an error
    preview: "Job[Preview] | None" = None  # of the newest mail
    clean_up: "Job[Preview] | None" = None  # of the inbox

    def check_now(self) -> None:
        """At the user's word, even a password that was refused is tried again."""
        self.retry.set()
        self.wake.set()


class Sorting:
    def __init__(self) -> None:
        self.activity: defaultdict[str, Activity] = defaultdict(Activity)  # by mailbox
        self.changed = asyncio.Event()  # the settings or the labels may have
        self.drafts: dict[str, Draft] = {}  # by the account's name

    async def keep_draft(self, name: str, draft: "Draft") -> None:
        """The guide has one account at a time, so that no abandoned password stays in memory."""
        await self.drop_drafts()
        self.drafts[name] = draft

    async def drop_drafts(self) -> None:
        while self.drafts:
            if flow := self.drafts.popitem()[1].flow:
                await flow.stop()

    async def forget(self, mailbox: str) -> None:
        """When its sorter stops, since what was worked out under other settings is no use."""
        activity = self.activity.pop(mailbox, Activity())
        for job in filter(None, (activity.preview, activity.clean_up)):
            await job.stop()
