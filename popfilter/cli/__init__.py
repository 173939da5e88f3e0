"""The command line: each module parses, calls the service and prints.

Modules import the service inside their commands, so that each command loads only what it uses.
"""

import gc
import io
import os
import sys

import click

from popfilter import __version__
from popfilter.cli import (
    accounts,
    backup,
    daemon,
    evaluate,
    judging,
    popfile,
    reports,
    saved_mail,
    scripting,
    sorting,
    teaching,
)
from popfilter.cli.common import warn
from popfilter.cli.logs import log_warnings
from popfilter.models import PopfilterError


@click.group(
    "popfilter",
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
        *(daemon.serve, daemon.demo, daemon.open_ui, daemon.autostart),
        *(accounts.doctor, accounts.oauth_sign_in, saved_mail.train, teaching.reclassify),
        *(saved_mail.classify, judging.explain, judging.filter_message, evaluate.evaluate),
        *(reports.history, reports.stats, backup.backup, backup.restore, popfile.import_popfile),
        *(sorting.sort, teaching.buckets, teaching.magnets),
        *(scripting.status, scripting.token, scripting.completion),
    ],
)
@click.version_option(__version__, message="popfilter %(version)s")
@click.pass_context
def app(context: click.Context) -> None:
    """A POP3 proxy that tags your mail with a Bayesian classifier's verdict.

    \b
    Examples:
      popfilter demo             see it work on sample mail
      popfilter serve            run it; then `popfilter open` shows the set-up guide
      popfilter train --help     more about one command
    """
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> None:
    # The arrays are small, and starting BLAS's threads takes longer than most commands.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Windows gives a pipe a legacy code page, and elsewhere a terminal may lack a subject's script.
    encoding = "utf-8" if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="replace")
    log_warnings()
    try:
        # Click would expand a * in any word, such as a magnet. `paths` does it for paths alone.
        status = app(prog_name="popfilter", standalone_mode=False, windows_expand_args=False)
    except PopfilterError as error:
        warn(str(error))
        status = 1
    except OSError as error:
        what = error.filename or "a file or stream"
        warn(f"Cannot use {what} ({error.strerror}); check its path, permissions and disk.")
        status = 1
    except click.ClickException as error:
        warn(f"{error.format_message().rstrip('.')} (see `popfilter --help`).")
        status = 2
    except click.Abort:  # Ctrl-C
        status = 130
    gc.freeze()  # or the interpreter walks every loaded module once more before it ends
    sys.exit(status)
