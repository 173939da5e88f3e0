"""The daemon's long-lived parts, as the proxy and the web UI see them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from popfilter.config import Settings
from popfilter.service.accounts.logins import Accounts
from popfilter.service.admin.upkeep import Upkeep
from popfilter.service.delivery.fetch import Deliveries
from popfilter.service.delivery.recorder import Recorder
from popfilter.service.home import Home, open_home
from popfilter.service.learning.live_model import LiveClassifier
from popfilter.service.sorting.activity import Sorting
from popfilter.store import status


@dataclass(frozen=True)
class Services:
    home: Home
    classifier: LiveClassifier
    deliveries: Deliveries
    accounts: Accounts
    recorder: Recorder
    upkeep: Upkeep
    sorting: Sorting = field(default_factory=Sorting)

    async def changed(self) -> None:
        """Call after the user has changed anything, so that it applies at once."""
        await self.deliveries.refresh()
        self.upkeep.soon()
        self.sorting.changed.set()

    def problems(self) -> list[str]:
        """What is wrong just now, in plain words."""
        parts = (self.deliveries, self.classifier, self.recorder, self.upkeep)
        return list(dict.fromkeys(part.problem for part in parts if part.problem))

    async def notices(self) -> list[status.Notice]:
        """News that stays on every page until the user dismisses it."""
        async with self.home.database.reading() as sql:
            return await status.notices(sql)

    async def dismiss(self, notice_id: int) -> None:
        async with self.home.database.writing() as sql:
            await status.dismiss(sql, notice_id)


@asynccontextmanager
async def open_services(settings: Settings, web_url: str) -> AsyncIterator[Services]:
    async with open_home(settings, lenient=True) as home, LiveClassifier(home) as classifier:
        settings.expect_file()
        recorder, upkeep = Recorder(home), Upkeep(home)
        deliveries = Deliveries(home, classifier, recorder, web_url)
        tasks = [asyncio.create_task(recorder.run()), asyncio.create_task(upkeep.run())]
        try:
            yield Services(home, classifier, deliveries, Accounts(settings), recorder, upkeep)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            await recorder.close()
