"""The real proxy in a thread, over a stand-in for the service that notes what it is told."""

import asyncio
import threading
from types import SimpleNamespace

from popfilter.config import Settings
from popfilter.models import Stamp
from popfilter.proxy.listener import Listener
from popfilter.service.accounts.logins import Accounts
from tests.support.pop3_client import Pop3Client

FIELDS = (("X-Text-Classification", "inbox"), ("X-Popfilter-Score", "0.0100"))


class NotingDeliveries:
    def __init__(self, settings):
        self.settings = settings
        self.stamp = Stamp(FIELDS)
        self.recorded, self.problems, self.true_copies = [], [], []
        self.unfinished = set()

    async def refresh(self):
        self.settings.refresh()

    def begin(self, account):
        token = object()
        self.unfinished.add(token)

        async def finish():
            self.unfinished.discard(token)

        def judge(uid, prefix):
            return SimpleNamespace(stamp=self.stamp, uid=uid, prefix=prefix, account=account)

        return SimpleNamespace(judge=judge, record=self.recorded.append, finish=finish)

    def report(self, account, problem):
        self.problems.append(problem)

    def may_read_ahead(self, account):
        return self.settings.current.proxy.read_ahead

    async def keep_true_copy(self, account, content):
        self.true_copies.append(content)


class Proxy:
    def __init__(self, data_dir, config=""):
        self.settings = Settings(data_dir)
        self.settings.replace(config)
        self.deliveries = NotingDeliveries(self.settings)
        self.accounts = Accounts(self.settings)
        self.listener = Listener(self.deliveries, self.accounts)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self.port = self.run(self.listener.start(0))
        return self

    def __exit__(self, *_):
        self.run(self.listener.close())
        self.run(self._loop.shutdown_asyncgens())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)

    def configure(self, **account):
        """Saves the account "home"."""
        fields = {"host": "localhost", "user": "ann"} | account
        table = {k: v if isinstance(v, int) else str(v) for k, v in fields.items()}
        self.settings.update({("accounts", "home"): table})

    def connect(self):
        return Pop3Client(self.port)

    def logged_in(self, server, user="ann"):
        return self.connect().log_in(f"127.0.0.1:{server.port}:{user}")
