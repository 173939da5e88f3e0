"""For scripts and monitors: status, API tokens and shell completion."""

import sys

import click
import msgspec

from popfilter.cli.common import Place, command, group, json_option, say, say_json


@command()
@json_option
def status(place: Place, as_json: bool) -> None:
    """Show whether the daemon and each account work.

    The exit status is 1 when the daemon is down or anything has a problem.

    Example: popfilter status --json
    """
    import asyncio

    from popfilter.service.admin.status import from_outside

    health = asyncio.run(from_outside(place.settings()))
    if as_json:
        say_json(msgspec.to_builtins(health))
    else:
        if health.running:
            pop3 = f"POP3 on port {health.pop3_port}" if health.pop3_port else "no POP3 port"
            say(f"popfilter is running, with {pop3} and its pages at {health.web_url}.")
        for problem in health.problems:
            say(problem)
        for it in health.accounts:
            fetched = (
                f"; last fetch {it.last_fetch[:16].replace('T', ' ')}" if it.last_fetch else ""
            )
            say(
                f"{it.name} ({it.protocol.upper()}): {it.state}{fetched}. {it.error or ''}".rstrip()
            )
    if not health.ok:
        sys.exit(1)


@group()
@click.option("--name", default="", help="What it is for, to tell it from others in the list.")
def token(place: Place, name: str) -> None:
    """Make a token for the API, and print it.

    It is shown only this once.

    Example: popfilter token --name monitor
    """
    from popfilter.service.admin import api_tokens

    say(api_tokens.create(place.settings().data_dir, name))


@command("list", within=token)
@json_option
def list_tokens(place: Place, as_json: bool) -> None:
    """List the tokens, oldest first."""
    from popfilter.service.admin import api_tokens

    for it in api_tokens.current(place.settings().data_dir):
        if as_json:
            say_json(msgspec.to_builtins(it))
        else:
            say(f"{it.id}  {it.created[:10]}  {it.name}".rstrip())


@command(within=token)
@click.argument("which", metavar="ID")
def revoke(place: Place, which: str) -> None:
    """Stop a token from working, by its ID, its name or the token itself."""
    from popfilter.service.admin import api_tokens

    count = api_tokens.revoke(place.settings().data_dir, which)
    say("Revoked the token." if count == 1 else f"Revoked {count} tokens.")


@command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(_: Place, shell: str) -> None:
    """Print the script that lets a shell complete commands and options.

    Example: eval "$(popfilter completion bash)"
    """
    from click.shell_completion import shell_complete

    app = click.get_current_context().find_root().command
    shell_complete(app, {}, "popfilter", "_POPFILTER_COMPLETE", f"{shell}_source")
