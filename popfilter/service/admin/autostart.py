"""Starts the daemon at login: a systemd user unit, a launchd agent or a Windows task."""

import getpass
import os
import plistlib
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Protocol
from xml.sax.saxutils import escape

from popfilter.config import Settings
from popfilter.files import CRASH_LOG, make_private_folder, write_private
from popfilter.invocation import command_line
from popfilter.models import PopfilterError
from popfilter.service import daemon_file

NAME = "popfilter"


class Manager(Protocol):
    start_now: str

    def is_enabled(self) -> bool: ...
    def enable(self, command: list[str], data_dir: Path) -> None: ...
    def disable(self) -> None: ...


class Systemd:
    start_now = f"systemctl --user start {NAME}"

    def __init__(self) -> None:
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.path = config / "systemd" / "user" / f"{NAME}.service"

    def is_enabled(self) -> bool:
        return self.path.exists()

    def enable(self, command: list[str], data_dir: Path) -> None:
        # systemd.service(5): % begins a specifier and $ a variable, even between quotes.
        escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$", "\n": "\\n"})
        line = " ".join(f'"{word.translate(escapes)}"' for word in command)
        unit = (
            "[Unit]\nDescription=popfilter mail filter\n\n"
            f"[Service]\nExecStart={line}\nExecReload=kill -HUP $MAINPID\n"
            "Restart=on-failure\nRestartSec=10\n\n"
            "[Install]\nWantedBy=default.target\n"
        )
        write_private(self.path, os.fsencode(unit))
        try:
            _run("systemctl", "--user", "enable", self.path.name)
        except PopfilterError:
            self.path.unlink()
            raise

    def disable(self) -> None:
        _run("systemctl", "--user", "disable", self.path.name)
        self.path.unlink()


class Launchd:
    """launchd loads every agent in this folder at login."""

    def __init__(self) -> None:
        self.path = Path.home() / "Library" / "LaunchAgents" / f"local.{NAME}.plist"
        self.start_now = f"launchctl bootstrap gui/$UID {self.path}"

    def is_enabled(self) -> bool:
        return self.path.exists()

    def enable(self, command: list[str], data_dir: Path) -> None:
        agent = {
            "Label": self.path.stem,
            "ProgramArguments": command,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "StandardErrorPath": str(data_dir / CRASH_LOG),
            "SoftResourceLimits": {"NumberOfFiles": 4096},
            "Umask": 0o077,
        }
        make_private_folder(data_dir)
        write_private(self.path, plistlib.dumps(agent))

    def disable(self) -> None:
        self.path.unlink()


class TaskScheduler:
    start_now = f"schtasks /Run /TN {NAME}"

    def is_enabled(self) -> bool:
        try:
            _run("schtasks", "/Query", "/TN", NAME)
        except PopfilterError:
            return False
        return True

    def enable(self, command: list[str], data_dir: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "task.xml")
            path.write_text(self.definition(command), encoding="utf-16")
            _run("schtasks", "/Create", "/F", "/TN", NAME, "/XML", str(path))

    def disable(self) -> None:
        _run("schtasks", "/Delete", "/F", "/TN", NAME)

    @staticmethod
    def definition(command: list[str]) -> str:
        """pythonw has no console. The repetition restarts a daemon that has crashed.

        Priority 4 is that of a program which the user starts; the default of 7 is below normal.
        """
        user = escape("\\".join(filter(None, [os.environ.get("USERDOMAIN"), getpass.getuser()])))
        return f"""<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    <LogonTrigger>
      <Repetition><Interval>PT5M</Interval></Repetition>
      <UserId>{user}</UserId>
    </LogonTrigger>
  </Triggers>
  <Principals>
    <Principal><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>3</Count></RestartOnFailure>
    <Priority>4</Priority>
  </Settings>
  <Actions>
    <Exec>
      <Command>{escape(str(Path(command[0]).with_name("pythonw.exe")))}</Command>
      <Arguments>{escape(subprocess.list2cmdline(command[1:]))}</Arguments>
    </Exec>
  </Actions>
</Task>
"""


def _manager() -> Manager:
    managers: dict[str, type[Manager]] = {"win32": TaskScheduler, "darwin": Launchd}
    return managers.get(sys.platform, Systemd)()


def _run(*command: str) -> None:
    # Not a pipe, which a process that the command starts could hold open for ever.
    with tempfile.TemporaryFile("w+", errors="replace") as said:
        try:
            subprocess.run(
                command,
                check=True,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=said,
                timeout=30,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except (OSError, subprocess.SubprocessError) as error:
            said.seek(0)
            reason = " ".join((said.read() or str(error)).split())
            raise PopfilterError(
                f"{command[0]} failed ({reason}); use your desktop's own start-up settings for "
                f"`{command_line('serve')}`."
            ) from None


def is_enabled() -> bool:
    return _manager().is_enabled()


def enable(settings: Settings) -> str:
    # -P keeps the folder that it starts in, often the home folder, off the import path.
    command = [sys.executable, "-P", "-m", "popfilter", "serve"]
    command += ["--data-dir", str(settings.data_dir)]
    if settings.path != settings.data_dir / "config.toml":
        command += ["--config", str(settings.path)]
    if daemon := daemon_file.running(settings.data_dir):
        command += daemon.options  # the mail client has been told these ports
    manager = _manager()
    manager.enable(command, settings.data_dir)
    return f"popfilter will start when you log in. If it is not running now: {manager.start_now}"


def disable() -> str:
    manager = _manager()
    if manager.is_enabled():
        manager.disable()
    return "popfilter will not start when you log in."
