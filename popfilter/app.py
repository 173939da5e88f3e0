"""Wires the daemon together: the service, the proxy and the web UI."""

import asyncio
import contextlib
import errno
import logging
import os
import signal
import socket
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass

from popfilter.config import DEFAULT_WEB_PORT, Settings
from popfilter.listening import bind, ignored_settings
from popfilter.models import PopfilterError
from popfilter.proxy.listener import Listener
from popfilter.service import daemon_file
from popfilter.service.delivery.handed_over import taking_handovers
from popfilter.service.memory import share_one_heap
from popfilter.service.services import Services, open_services
from popfilter.sorter.watcher import watching
from popfilter.web.server import serving

log = logging.getLogger(__name__)

_PORTS_TO_TRY = 20
_DESCRIPTORS = 4096  # macOS starts with 256, and each of 200 sessions takes two


@dataclass(frozen=True)
class Daemon:
    services: Services
    pop3_port: int  # 0 while the proxy is turned off
    web_url: str


@contextlib.asynccontextmanager
async def running(
    settings: Settings,
    *,
    pop3_port: int | None = None,
    web_port: int | None = None,
    sample: bool = False,
) -> AsyncIterator[Daemon]:
    """A port of None comes from the settings, and 0 is any free one."""
    settings.pin_listeners()
    config, options = settings.current, list[str]()
    _allow_descriptors()
    share_one_heap()
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(daemon_file.claimed(settings))
        wanted = config.web.port if web_port is None else web_port
        sockets = [stack.enter_context(s) for s in _bind_web(config.web_listen, wanted)]
        web_at = sockets[0].getsockname()[1]
        web_url, pop3_at = config.web_url(web_at), 0
        services = await stack.enter_async_context(open_services(settings, web_url))
        if config.proxy.enabled or pop3_port is not None:
            listener = Listener(services.deliveries, services.accounts)
            pop3_at = await listener.start(config.proxy.port if pop3_port is None else pop3_port)
            stack.push_async_callback(listener.close)
        await stack.enter_async_context(taking_handovers(services.deliveries))
        await stack.enter_async_context(watching(services))
        options += [] if pop3_port is None else ["--pop3-port", str(pop3_at)]
        options += [] if web_port is None else ["--web-port", str(web_at)]
        where = daemon_file.Running(
            pop3_at or None, web_url, config.direct_url(web_at), (*options,)
        )
        daemon_file.announce(settings.data_dir, where)
        await stack.enter_async_context(
            serving(services, sockets, pop3_port=pop3_at, sample=sample)
        )
        services.accounts.remove_unused_tokens()  # after an edit by hand
        if advice := ignored_settings(settings):
            log.warning("%s", advice)
        yield Daemon(services, pop3_at, web_url)


def _allow_descriptors() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _DESCRIPTORS:
            most = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _DESCRIPTORS)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def _bind_web(listen: str, chosen: int | None) -> list[socket.socket]:
    usual = [*range(DEFAULT_WEB_PORT, DEFAULT_WEB_PORT + _PORTS_TO_TRY), 0]
    for port in usual if chosen is None else [chosen]:
        try:
            return bind(listen, port)
        except OSError as error:
            reason = error
    if reason.errno == errno.EADDRINUSE:
        raise PopfilterError(f"Web port {chosen} is in use; choose another with --web-port.")
    raise PopfilterError(
        f"The web UI cannot listen on {listen} ({reason.strerror}); check the setting listen, or "
        "choose another port with --web-port."
    )


class Signals:
    """SIGTERM, Ctrl-C and a closed terminal stop the daemon, and any other SIGHUP reloads it.

    On Windows, Ctrl-C cancels the main task.
    """

    def __init__(self) -> None:
        self._caught: asyncio.Queue[int] = asyncio.Queue()
        self._had_terminal = _has_terminal()
        if sys.platform != "win32":
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if number == signal.SIGHUP and signal.getsignal(number) is signal.SIG_IGN:
                    self._had_terminal = False  # nohup wants it to outlive the terminal
                asyncio.get_running_loop().add_signal_handler(
                    number, self._caught.put_nowait, number
                )

    async def until_stopped(self, services: Services) -> None:
        while await self._caught.get() not in (signal.SIGINT, signal.SIGTERM):
            if self._had_terminal and not _has_terminal():
                return
            await services.changed()
            log.info("Reloaded. A change of port or address waits for the next start.")


def _has_terminal() -> bool:
    """False once the terminal has hung up, or the shell that started us has gone."""
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True
