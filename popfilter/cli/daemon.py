"""Running the daemon: serve, demo, open and autostart."""

import gc
import os
import sys
from typing import TYPE_CHECKING

import click

from popfilter.cli.common import Place, command, say
from popfilter.cli.logs import daemon_log
from popfilter.config import data_folder
from popfilter.files import make_private_folder
from popfilter.invocation import command_line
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
    folder = data_folder(place.data_dir)
    make_private_folder(folder)
    os.umask(0o077)  # for the log, which the logging module creates
    with daemon_log(folder, debug=debug):
        import asyncio

        asyncio.run(_serve(place, pop3_port, web_port))


async def _serve(place: Place, pop3_port: int | None, web_port: int | None) -> None:
    from popfilter import app
    from popfilter.service.delivery.judging import warm_up

    signals = app.Signals()
    async with app.running(place.settings(), pop3_port=pop3_port, web_port=web_port) as daemon:
        warm_up(daemon.services.classifier.judge)
        gc.freeze()  # or each full collection walks every loaded module while mail waits
        # Anywhere but on a terminal, the link would end up in a log.
        _greet(daemon, with_link=bool(sys.stdout and sys.stdout.isatty()))
        await signals.until_stopped(daemon.services)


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
        signals = app.Signals()
        async with showing(pop3_port, web_port) as daemon:
            with daemon_log(None, debug=False):
                say("This is a demo on sample mail. Ctrl-C ends it and removes its data.")
                _greet(daemon, with_link=True)
                say(f"For a new link: {command_line('open', daemon.services.home.settings)}")
                sys.stdout.flush()
                await signals.until_stopped(daemon.services)

    asyncio.run(run())


def _greet(daemon: "Daemon", *, with_link: bool) -> None:
    from popfilter.service.admin.access import new_link

    settings = daemon.services.home.settings
    network = settings.current.network
    host = network.public_host if network.public else network.listen
    if daemon.pop3_port:
        say(f"Mail client: POP3 server {host}, port {daemon.pop3_port}")
    say(f"Web UI:      {daemon.web_url}")
    way = f"run `{command_line('open', settings)}`"
    try:
        way = new_link(settings.data_dir, daemon.web_url) if with_link else way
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

    settings = place.settings()
    folder, daemon = settings.data_dir, daemon_file.running(settings.data_dir)
    if daemon is None:
        start = command_line("serve", settings)
        raise PopfilterError(f"popfilter is not running on {folder}; start `{start}` first.")
    if print_link:
        say(access.new_link(folder, daemon.web_url))
        return
    import webbrowser

    # Every user can read a browser's command line, so the link there works for this user alone.
    # Over a network or a reverse proxy, the daemon cannot tell who follows it.
    direct = daemon.web_url == daemon.local_url and daemon.web_url.startswith("http:")
    if not (direct and webbrowser.open(access.new_link(folder, daemon.web_url, only_mine=True))):
        say(f"Open this link in your browser: {access.new_link(folder, daemon.web_url)}")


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
