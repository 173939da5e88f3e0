"""What the proxy asks of the service during a fetch. Nothing here ever stops mail."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Iterable

from popfilter.config import Account
from popfilter.files import write_private
from popfilter.models import Delivery, PopfilterError, Stamp
from popfilter.service.delivery.batching import Batcher
from popfilter.service.delivery.identity import message_id
from popfilter.service.delivery.judging import Arrival, judged_once
from popfilter.service.delivery.recorder import Recorder
from popfilter.service.delivery.stamps import stamp
from popfilter.service.home import Home
from popfilter.service.learning.live_model import LiveClassifier
from popfilter.service.problems import Reporting
from popfilter.store import accounts, quick_reads, status

log = logging.getLogger(__name__)


class Fetch:
    """One logged-in session."""

    def __init__(self, mailbox: str, deliveries: "Deliveries") -> None:
        config = deliveries.settings.current
        self._mailbox = mailbox
        self._identity = accounts.identity(deliveries.database, config, mailbox)
        self._style = config.subject_tag
        self._deliveries = deliveries
        self._recorder = deliveries.recorder
        self._verdicts: dict[int, str] = {}  # by message
        self._began = time.monotonic()
        self._finished = False

    def arrival(self, uid: str | None, prefix: bytes) -> Arrival:
        number = message_id(self._identity, uid, prefix)
        return Arrival(number, self._mailbox, self._deliveries.clock(), prefix)

    async def judge(self, arrivals: Iterable[Arrival]) -> list[Delivery]:
        """The first of them, and as many more as fit in a batch. It takes no more than it judges.

        It leaves no trace, so it may be called before the client asks.
        """
        return await self._deliveries.batcher.judge(arrivals)

    def stamp(self, delivery: Delivery) -> Stamp:
        return stamp(delivery.verdict, delivery.id, self._deliveries.web_url, self._style)

    def record(self, delivery: Delivery) -> None:
        self._verdicts.setdefault(delivery.id, delivery.verdict.name)
        self._recorder.add(delivery)

    async def finish(self) -> None:
        if self._finished:
            return
        self._finished = True
        if self._mailbox != accounts.FILTER:  # which would log a line for every message
            total, seconds = len(self._verdicts), time.monotonic() - self._began
            names = Counter(self._verdicts.values()).most_common()
            mix = "".join(f", {count} {name}" for name, count in names)
            log.info("%s: %d fetched in %.2f s%s", self._mailbox, total, seconds, mix)
            self._recorder.note_fetch(self._mailbox, total)
        if self._verdicts:
            await self._recorder.flush(next(reversed(self._verdicts)))


class Deliveries(Reporting):
    def __init__(
        self, home: Home, classifier: LiveClassifier, recorder: Recorder, web_url: str
    ) -> None:
        self.settings = home.settings
        self.web_url = web_url
        self.clock = time.time  # the demo turns it back, to show a month of mail
        self.problem: str | None = None  # why the configuration file is not in effect
        self.classifier = classifier
        self.recorder = recorder
        self.database = home.database
        self.batcher = Batcher(self._judged)
        self._on_record: dict[str, bool] = {}  # whether each server was safe at its last login
        self._caught_out: set[str] = set()  # in case the database cannot record that

    def _judged(self, arrivals: list[Arrival]) -> list[Delivery]:
        return judged_once(self.classifier.judge, arrivals, self.database, self.recorder.waiting)

    async def refresh(self) -> None:
        """Take up edits to the configuration, and new training."""
        try:
            self.settings.refresh()
            self.problem = None
        except PopfilterError as error:
            self._report(str(error))
        await self.classifier.refresh()

    def begin(self, account: Account) -> Fetch:
        host = account.host.lower()
        self._on_record[host] = bool(quick_reads.is_safe_server(self.database, host))
        return Fetch(account.mailbox, self)

    def begin_filter(self) -> Fetch:
        return Fetch(accounts.FILTER, self)

    def report(self, account: Account, problem: str) -> None:
        log.warning("%s: %s", account.mailbox, problem)
        self.recorder.note_error(account.mailbox, problem)

    def may_read_ahead(self, account: Account) -> bool:
        """Asked before every command, so it answers from memory."""
        host = account.host.lower()
        safe = self._on_record.get(host, False) and host not in self._caught_out
        return safe and self.settings.current.proxy.read_ahead

    async def keep_true_copy(self, account: Account, content: bytes) -> None:
        """The client was served a copy that differs from what RETR then gave."""
        host = account.host.lower()
        self._caught_out.add(host)
        path = self.settings.data_dir / "rescued" / f"{time.time_ns()}.eml"
        news = (
            f"{host} sent two versions of one message, and your mail client got the wrong one. "
            "Nothing was deleted, and popfilter no longer reads ahead on that server."
        )
        try:
            await asyncio.to_thread(write_private, path, content)
            news += f" The true message is in {path}."
        except PopfilterError as error:
            news += f" The true message is still on the server. {error}"
        self.report(account, news)
        try:
            async with self.database.writing() as sql:
                await status.add_unsafe_server(sql, host)
                await status.add_notice(sql, news)
        except PopfilterError as error:
            log.warning("%s", error)
