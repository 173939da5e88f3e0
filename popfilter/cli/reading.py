"""Reading saved mail for a command: remarks, the progress bar and the exit status."""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from popfilter.cli.common import warn

if TYPE_CHECKING:
    from popfilter.models import Extract
    from popfilter.service.teaching.saved_mail import SavedMail


@contextmanager
def reading(paths: Sequence[Path]) -> Iterator["SavedMail"]:
    """Bad files are named as they come and the rest go on; the command then exits with 1."""
    gc.set_threshold(50_000)  # imports and mail make many objects, and hardly a cycle
    from popfilter.service.teaching.saved_mail import SavedMail

    mail = SavedMail({path: str(path) for path in paths}, lambda remark: warn(remark.sentence))
    yield mail
    if not (mail.found or mail.failed):
        warn("No mail was found there; name .eml files, mbox files or Maildirs.")
    if mail.failed or not mail.found:
        sys.exit(1)


def one_message(path: Path) -> "Extract":
    with reading([path]) as mail:
        found = mail.only_message()
    assert found
    return found


@contextmanager
def progress_bar(mail: "SavedMail", title: str, *, wanted: bool = True) -> Iterator[None]:
    if not (wanted and sys.stderr.isatty()):
        yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.progress import Progress as Bars

    bars = Bars()
    task = bars.add_task(title)

    def drawn() -> Bars:
        bars.update(task, total=mail.size or None, completed=mail.done)
        return bars

    console = Console(stderr=True)
    with Live(get_renderable=drawn, console=console, transient=True, redirect_stdout=False):
        yield
