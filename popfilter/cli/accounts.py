"""The commands that deal with mail servers: doctor and sign-in."""

import os
import sys
import threading

import click

from popfilter.cli.common import Place, command, say
from popfilter.invocation import command_line
from popfilter.models import PopfilterError


@command()
@click.argument("account", required=False)
def doctor(place: Place, account: str | None) -> None:
    """Check the configuration, the data folder, the ports and each server. Changes no mail.

    ACCOUNT is an account's name, or a login in POPFile's form. The default is every account.

    \b
    Examples:
      popfilter doctor
      popfilter doctor pop.example.com:ann
    """
    import asyncio

    from popfilter.proxy.user_name import find_account
    from popfilter.service.admin.doctor import examine

    settings = place.settings()
    accounts = settings.current.accounts
    if account is not None:
        accounts = {account: accounts.get(account) or find_account(account, settings.current)}

    async def report() -> int:
        problems = 0
        async for finding in examine(settings, accounts):
            say(f"{'ok ' if finding.ok else 'FIX'}  {finding.subject}: {finding.text}")
            problems += not finding.ok
        return problems

    problems = asyncio.run(report())
    if not accounts:
        example = command_line("doctor SERVER:USER", settings)
        say(f"No account is configured. To check a server, run `{example}`.")
    if problems:
        raise PopfilterError("Put right what is marked FIX, then run this command again.")


@command("sign-in")
@click.argument("account")
@click.option("--address", metavar="ADDRESS", help="With --client-id, sets up a Microsoft account.")
@click.option("--client-id", metavar="ID", help="Your own application's client ID.")
def oauth_sign_in(place: Place, account: str, address: str | None, client_id: str | None) -> None:
    """Sign in to Outlook.com or Microsoft 365, and get the mail client's password.

    You need the client ID of an application that you have registered in a Microsoft Entra tenant.
    Each sign-in gives a new password.

    \b
    Examples:
      popfilter sign-in work --address ann@outlook.com --client-id ID
      popfilter sign-in work
    """
    import webbrowser

    from popfilter.service.accounts import oauth_setup
    from popfilter.service.accounts.logins import Accounts
    from popfilter.service.home import Home

    def show(url: str, code: str | None) -> None:
        if code:
            say(f"On any device, open {url} and type the code {code}.")
        else:
            say(f"Sign in in your browser. If it does not open, go to {url}")
            # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        sys.stdout.flush()

    async def run(home: Home) -> None:
        wanted = oauth_setup.wanted_account(home.settings.current, account, address, client_id)
        flow = await Accounts(home.settings).begin_oauth(wanted, device=not _has_browser())
        show(flow.url, flow.code)
        for line in await oauth_setup.finish(home, account, wanted, flow):
            say(line)

    place.in_home(run)


def _has_browser() -> bool:
    import webbrowser

    # Without a display Python would choose a text browser, which Microsoft's page does not suit.
    if sys.platform not in ("win32", "darwin") and not any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    ):
        return False
    try:
        webbrowser.get()
    except webbrowser.Error:
        return False
    return True
