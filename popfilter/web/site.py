"""What the web UI keeps from one request to the next."""

import asyncio
import hashlib
from collections.abc import Mapping
from typing import Self
from weakref import WeakKeyDictionary

from msgspec import Struct
from yarl import URL

from popfilter.service.accounts.logins import SignIn
from popfilter.service.reports.comparison import Comparison
from popfilter.service.services import Services
from popfilter.service.teaching.uploads import Uploads
from popfilter.web.templating import Templates


class Flash(Struct, frozen=True):
    """What the next page says about the change that was just made."""

    text: str
    undo: range | None = None
    link: tuple[str, str] | None = None  # its words and its address


class Site:
    def __init__(self, services: Services, pop3_port: int, sample: bool) -> None:
        self.services = services
        self.pop3_port = pop3_port
        self.sample = sample
        self.origin = URL(services.deliveries.web_url).origin()
        # Cookies ignore ports, so each data folder needs a name of its own.
        folder = ascii(str(services.home.settings.data_dir.resolve())).encode()
        self.cookie = f"popfilter-{hashlib.sha256(folder).hexdigest()[:10]}"
        self.templates = Templates()
        self.users: WeakKeyDictionary[asyncio.Transport, str] = WeakKeyDictionary()
        self.flashes: dict[str, Flash] = {}  # by browser
        self.sign_ins: dict[str, SignIn] = {}  # OAuth sign-ins under way, by account name
        self.uploads = Uploads(services)
        self.comparison = Comparison(services.home)
        self._saving = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for sign_in in self.sign_ins.values():
            sign_in.cancel()
        await self.uploads.stop()
        await self.comparison.stop()

    async def save_settings(self, changes: Mapping[tuple[str, ...], object]) -> None:
        async with self._saving:
            await asyncio.to_thread(self.services.home.settings.update, changes)
