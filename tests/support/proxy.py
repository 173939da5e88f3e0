"""The real proxy and service in a thread, with notes of what passes between them."""

import asyncio
import contextlib
import threading
from types import SimpleNamespace

from popfilter.config import Settings
from popfilter.proxy.listener import Listener
from popfilter.service.services import open_services
from tests.support.pop3_client import Pop3Client


class Proxy:
    """`recorded` has each delivery with its UID and prefix, and `unfinished` the open fetches."""

    def __init__(self, data_dir, config=""):
        self.settings = Settings(data_dir)
        self.settings.replace(config)
        self.recorded, self.problems, self.unfinished = [], [], set()
        self._stack = contextlib.AsyncExitStack()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self.run(self._start())
        return self

    def __exit__(self, *_):
        self.run(self._stack.aclose())
        self.run(self._loop.shutdown_asyncgens())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    def configure(self, **account):
        """Saves the account "home"."""
        fields = {"host": "localhost", "user": "ann"} | account
        table = {k: v if isinstance(v, int) else str(v) for k, v in fields.items()}
        self.settings.update({("accounts", "home"): table})

    def connect(self):
        return Pop3Client(self.port)

    def logged_in(self, server, user="ann"):
        return self.connect().log_in(f"127.0.0.1:{server.port}:{user}")

    async def _start(self):
        opening = open_services(self.settings, "http://127.0.0.1:8080")
        self.services = await self._stack.enter_async_context(opening)
        self.deliveries, self.accounts = self.services.deliveries, self.services.accounts
        begin, report = self.deliveries.begin, self.deliveries.report
        self.deliveries.begin = lambda account: self._watched(begin(account))
        self.deliveries.report = lambda *it: (report(*it), self.problems.append(it[1]))
        self.listener = Listener(self.deliveries, self.accounts)
        self.port = await self.listener.start(0)
        self._stack.push_async_callback(self.listener.close)

    def _watched(self, fetch):
        judged = {}

        def arrival(uid, prefix):
            made = fetch.arrival(uid, prefix)
            judged[made.id] = uid, prefix
            return made

        def record(delivery):
            uid, prefix = judged[delivery.id]
            self.recorded.append(SimpleNamespace(uid=uid, prefix=prefix, delivery=delivery))
            fetch.record(delivery)

        async def finish():
            await fetch.finish()
            self.unfinished.discard(fetch)

        self.unfinished.add(fetch)
        return SimpleNamespace(
            arrival=arrival, judge=fetch.judge, stamp=fetch.stamp, record=record, finish=finish
        )
