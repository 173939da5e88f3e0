"""Coming over from POPFile."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from popfilter.cli.common import Place, command, say
from popfilter.cli.paths import PATH
from popfilter.models import PopfilterError
from popfilter.text import printable

if TYPE_CHECKING:
    from popfilter.service.home import Home


@command()
@click.argument("path", type=PATH)
@click.option("--junk", multiple=True, metavar="BUCKET", help="A junk bucket. Repeatable.")
def import_popfile(place: Place, path: Path, junk: Sequence[str]) -> None:
    """Bring over POPFile's buckets, word counts, magnets, settings and IMAP account.

    PATH is popfile.db or its folder. Without --junk, it asks which buckets are junk.

    Example: popfilter import-popfile ~/.popfile --junk spam
    """
    import asyncio

    from popfilter.service.admin import popfile
    from popfilter.service.learning.learner import current_judge

    source = asyncio.run(popfile.read(path))
    names = [bucket.name for bucket in source.buckets]
    chosen = junk or place.in_home(lambda home: popfile.likely_junk(home, source))
    if not junk and sys.stdin and sys.stdin.isatty():
        question = printable(f"Which of {', '.join(names)} are junk? (- for none)")
        answer: str = click.prompt(question, default=", ".join(chosen) or "-")
        chosen = [name for name in answer.replace(",", " ").split() if name != "-"]
    wanted = {name.lower() for name in chosen}
    if unknown := wanted - {name.lower() for name in names}:
        raise PopfilterError(f"POPFile has no bucket {min(unknown)!r}; it has {', '.join(names)}.")

    async def work(home: "Home") -> None:
        report = await popfile.bring(home, source, [n for n in names if n.lower() in wanted])
        sections = {"Brought": report.brought, "Changed": report.changed, "Left": report.left}
        for title, lines in sections.items():
            for line in [f"{title}:", *(f"  {line}" for line in lines)] if lines else []:
                say(line)
        say(f"Stop POPFile, and (re)start popfilter on port {home.settings.current.proxy.port}.")
        await current_judge(home)

    place.in_home(work)
