"""Running the daemon: serve, demo, open and autostart."""

import gc
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from popfilter.cli.common import Place, command, say
from popfilter.cli.logs import log_daemon
from popfilter.files import make_private_folder
from popfilter.models import PopfilterError

if TYPE_CHECKING:
    from popfilter.app import Daemon

_PORT = click.IntRange(0, 65535)
_pop3_port = click.option("--pop3-port", type=_PORT, metavar="N", help="Default: 1110.")
_web_port = click.option(
    "--web-port", type=_PORT, metavar="N", help="Default: 8080, or the next free one."
)


@command()
@_pop3_port
@_web_port
@click.option("--debug", is_flag=True, help="Log the POP3 dialogue, without passwords or mail.")
def serve(place: Place, pop3_port: int | None, web_port: int | None, debug: bool) -> None:
    """Run the proxy and the web UI.

    Example: popfilter serve --pop3-port 1111
    """
    import asyncio

    from popfilter import app

    settings = place.settings()
    make_private_folder(settings.data_dir)
    os.umask(0o077)  # for the log, which the logging module creates
    log_daemon(settings.data_dir, debug=debug)

    async def run() -> None:
        stop = app.stop_signal()
        async with app.running(settings, pop3_port=pop3_port, web_port=web_port) as daemon:
            gc.freeze()  # or each full collection walks every loaded module while mail waits
            # Anywhere but on a terminal, the link would end up in a log.
            _greet(daemon, with_link=_on_terminal())
            await stop.wait()

    asyncio.run(run())


@command()
@_pop3_port
@_web_port
def demo(_: Place, pop3_port: int | None, web_port: int | None) -> None:
    """Show popfilter at work on sample mail.

    It runs in a temporary folder, and never reads or changes your own data or settings.

    Example: popfilter demo
    """
    import asyncio

    from popfilter import app
    from popfilter.demo.show import showing

    async def run() -> None:
        stop = app.stop_signal()
        async with showing(pop3_port, web_port) as daemon:
            log_daemon(None, debug=False)
            say("This is a demo on sample mail. Ctrl-C ends it and removes its data.")
            _greet(daemon, with_link=True)
            say(f"For a new link: popfilter open --data-dir {_folder(daemon)}")
            sys.stdout.flush()
            await stop.wait()

    asyncio.run(run())


def _on_terminal() -> bool:
    return bool(sys.stdout and sys.stdout.isatty())


def _folder(daemon: "Daemon") -> Path:
    return daemon.services.home.settings.data_dir


def _greet(daemon: "Daemon", *, with_link: bool) -> None:
    from popfilter.service.admin.access import new_link

    network = daemon.services.home.settings.current.network
    host = network.public_host if network.public else network.listen
    say(f"Mail client: POP3 server {host}, port {daemon.pop3_port}")
    say(f"Web UI:      {daemon.web_url}")
    try:
        way = new_link(_folder(daemon), daemon.web_url) if with_link else "run `popfilter open`"
    except PopfilterError as error:
        way = str(error)
    print(f"Sign in:     {way}", flush=True)


@command("open")
@click.option("--print", "print_link", is_flag=True, help="Print the link instead.")
def open_ui(place: Place, print_link: bool) -> None:
    """Open the web UI in your browser, signed in.

    The link works once, and expires.

    Example: popfilter open --print
    """
    from popfilter.service import daemon_file
    from popfilter.service.admin import access

    folder = place.settings().data_dir
    daemon = daemon_file.running(folder)
    if daemon is None:
        raise PopfilterError(
            f"popfilter is not running on {folder}; start `popfilter serve` first."
        )
    link = access.new_link(folder, daemon.web_url)
    if print_link:
        say(link)
        return
    import webbrowser

    if not webbrowser.open(link):
        say(f"No browser was found. Open this link in one: {link}")


@command()
@click.argument("switch", type=click.Choice(["on", "off", "status"]), default="status")
def autostart(place: Place, switch: str) -> None:
    """Start popfilter when you log in, or stop doing so.

    Example: popfilter autostart on
    """
    from popfilter.service.admin import autostart

    if switch == "on":
        say(autostart.enable(place.settings()))
    elif switch == "off":
        say(autostart.disable())
    else:
        say(f"Start at login is {'on' if autostart.is_enabled() else 'off'}.")
