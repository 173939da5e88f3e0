"""What the web UI keeps from one request to the next."""

import asyncio
import hashlib
from collections import defaultdict, deque
from typing import Self
from weakref import WeakKeyDictionary

from msgspec import Struct
from yarl import URL

from popfilter.service.accounts.logins import OAuthFlow
from popfilter.service.reports.comparison import Comparison
from popfilter.service.services import Services
from popfilter.service.teaching.uploads import Uploads
from popfilter.web.refusals import Refusal
from popfilter.web.templating import Templates

_UNDO_STEPS = 100


class Flash(Struct, frozen=True):
    """What the next page says about the change that was just made."""

    text: str
    undo: range | None = None
    link: tuple[str, str] | None = None  # its words and its address


class UndoStep(Struct, frozen=True):
    positions: range  # of its labels
    what: str  # like "filing 2 messages under spam"


class BrowserState:
    """What is kept for one signed-in browser."""

    def __init__(self) -> None:
        self.flash: Flash | None = None
        self.refusal: Refusal | None = None
        self.undo_steps: deque[UndoStep] = deque(maxlen=_UNDO_STEPS)
        self.new_passwords: dict[str, tuple[str, float]] = {}  # by mailbox, with when it was made

    def take_news(self) -> tuple[Flash | None, Refusal | None]:
        news, self.flash, self.refusal = (self.flash, self.refusal), None, None
        return news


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
        self.browsers: defaultdict[str, BrowserState] = defaultdict(BrowserState)  # by cookie
        self.oauth_flows: dict[str, OAuthFlow] = {}  # under way, by account name
        self.uploads = Uploads(services.home, services.changed)
        self.comparison = Comparison(services.home)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for flow in self.oauth_flows.values():
            await flow.stop()
        await self.uploads.stop()
        await self.comparison.stop()

    async def keep_flow(self, name: str, flow: OAuthFlow) -> None:
        earlier, self.oauth_flows[name] = self.oauth_flows.get(name), flow
        if earlier:
            await earlier.stop()
