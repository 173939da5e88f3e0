"""Accepts mail clients, and gives each its own session."""

import asyncio
import contextlib
import errno
import logging
import secrets
import ssl

from popfilter import pop3
from popfilter.listening import accepting, bind, server_context
from popfilter.models import PopfilterError
from popfilter.proxy.authorization import Authorization
from popfilter.proxy.client import Client, ClientGoneError
from popfilter.proxy.session import BrokenOff, Session
from popfilter.service.accounts.logins import Accounts
from popfilter.service.delivery.fetch import Deliveries

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 200
_CLOSE_SECONDS = 3.0


class Listener:
    def __init__(self, deliveries: Deliveries, accounts: Accounts) -> None:
        self._deliveries = deliveries
        self._accounts = accounts
        # It shows a login that leads back here, by whatever name or tunnel. Angle brackets would
        # make it an APOP timestamp.
        self._greeting = b"+OK popfilter %b is ready." % secrets.token_hex(4).encode()
        self._context: ssl.SSLContext | None = None
        self._accepting = contextlib.AsyncExitStack()
        self._broken_off: BrokenOff = set()
        self._sessions: set[asyncio.Task[None]] = set()

    async def start(self, port: int) -> int:
        """The port that was bound; 0 picks a free one."""
        settings = self._deliveries.settings
        listen = settings.current.network.listen
        self._context = server_context(settings)
        try:
            sockets = bind(listen, port)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise PopfilterError(
                    f"Port {port} is in use; stop the program that holds it, or choose another "
                    "with --pop3-port."
                ) from None
            raise PopfilterError(
                f"Cannot listen on {listen} port {port} ({error.strerror}); check listen under "
                "[network], or choose another port with --pop3-port."
            ) from None
        await self._accepting.enter_async_context(accepting(sockets, self._protocol))
        return int(sockets[0].getsockname()[1])

    async def close(self) -> None:
        """Drops every session, with no QUIT and no closing dot."""
        await self._accepting.aclose()
        # The first round lets each session check what it has served; the second does not wait.
        while self._sessions:
            for session in self._sessions:
                session.cancel()
            await asyncio.wait(self._sessions, timeout=_CLOSE_SECONDS)

    def _protocol(self) -> asyncio.StreamReaderProtocol:
        return asyncio.StreamReaderProtocol(asyncio.StreamReader(), self._accept)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._sessions) >= MAX_CONNECTIONS:
            if not self._context:
                refusal = f"[SYS/TEMP] popfilter has {MAX_CONNECTIONS} connections; try again soon."
                writer.write(pop3.one_line(pop3.error(refusal)))
            writer.close()
            return
        client = Client(reader, writer)
        session = asyncio.create_task(self._serve(client))
        self._sessions.add(session)
        session.add_done_callback(self._sessions.discard)
        session.add_done_callback(lambda _: client.close())

    async def _serve(self, client: Client) -> None:
        authorization = Authorization(client, self._deliveries, self._accounts, self._greeting)
        try:
            if self._context:
                await client.start_tls(self._context)
            login = await authorization.run()
            await Session(client, login, self._deliveries, self._broken_off).run()
        except ClientGoneError as reason:
            log.debug("The client's session is over: %s.", reason)
        except Exception:
            log.exception("A session failed; its mail stays on the server.")
        finally:
            authorization.close()
