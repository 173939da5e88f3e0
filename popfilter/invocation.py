"""How to spell a popfilter command so that it works when the user types it."""

import os
import sys
from pathlib import Path

from popfilter.config import Settings, platform_data_folder


def command_line(words: str, settings: Settings | None = None) -> str:
    """Such as `/home/ann/popfilter/.venv/bin/popfilter open`, where it is not on the PATH.

    With `settings`, it also names a data folder or a configuration that is not the default.
    """
    parts = [_quoted(_program()), words]
    if settings:
        if settings.data_dir != platform_data_folder():
            parts.append(_quoted(["--data-dir", str(settings.data_dir)]))
        if settings.path != settings.data_dir / "config.toml":
            parts.append(_quoted(["--config", str(settings.path)]))
    return " ".join(parts)


def _program() -> list[str]:
    import shutil
    import sysconfig

    ours = shutil.which("popfilter", path=sysconfig.get_path("scripts"))
    if not ours:
        return [sys.executable.replace("pythonw.exe", "python.exe"), "-m", "popfilter"]
    # An activated environment is on the PATH of one terminal only.
    found = None if "VIRTUAL_ENV" in os.environ else shutil.which("popfilter")
    return ["popfilter" if found and Path(found).samefile(ours) else ours]


def _quoted(words: list[str]) -> str:
    import shlex
    import subprocess

    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
