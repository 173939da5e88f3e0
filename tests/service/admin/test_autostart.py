import plistlib
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from popfilter import app
from popfilter.config import Settings
from popfilter.models import PopfilterError
from popfilter.service.admin import autostart


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return Settings(tmp_path / "my 100% $mail & co")


@pytest.fixture
def calls(monkeypatch):
    made = []
    monkeypatch.setattr(autostart, "_run", lambda *command: made.append(command))
    return made


def test_systemd(settings, calls, monkeypatch):
    monkeypatch.setattr(autostart, "_manager", autostart.Systemd)
    autostart.enable(settings)
    unit = autostart.Systemd().path.read_text()
    assert 'my 100%% $$mail & co"\n' in unit
    assert "Restart=on-failure" in unit
    assert autostart.is_enabled()
    autostart.disable()
    assert not autostart.is_enabled()
    assert [call[2] for call in calls] == ["enable", "disable"]


def test_without_systemd_nothing_is_left_behind(settings, monkeypatch):
    monkeypatch.setattr(autostart, "_manager", autostart.Systemd)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(PopfilterError, match="start-up settings"):
        autostart.enable(settings)
    assert not autostart.is_enabled()


def test_launchd(settings, monkeypatch):
    monkeypatch.setattr(autostart, "_manager", autostart.Launchd)
    autostart.enable(settings)
    agent = plistlib.loads(autostart.Launchd().path.read_bytes())
    assert agent["ProgramArguments"][0] == sys.executable
    assert agent["ProgramArguments"][-3:] == ["serve", "--data-dir", str(settings.data_dir)]
    assert agent["KeepAlive"] == {"SuccessfulExit": False}
    assert agent["StandardErrorPath"] == str(settings.data_dir / "crash.log")
    autostart.disable()
    assert not autostart.is_enabled()


async def test_the_ports_that_the_daemon_was_given_are_kept(settings, monkeypatch):
    monkeypatch.setattr(autostart, "_manager", autostart.Launchd)
    settings.update({("web", "port"): 0})
    async with app.running(settings, pop3_port=0) as daemon:
        autostart.enable(settings)
    command = plistlib.loads(autostart.Launchd().path.read_bytes())["ProgramArguments"]
    assert command[-3:] == [str(settings.data_dir), "--pop3-port", str(daemon.pop3_port)]


def test_the_windows_task_has_no_console_and_restarts():
    text = autostart.TaskScheduler.definition([sys.executable, "serve", "C:\\a & b"])
    task = ElementTree.fromstring(text.encode("utf-16"))
    assert task.findtext(".//{*}Command").endswith("pythonw.exe")
    assert task.findtext(".//{*}Arguments") == 'serve "C:\\a & b"'
    assert task.findtext(".//{*}Repetition/{*}Interval") == "PT5M"
    assert task.findtext(".//{*}ExecutionTimeLimit") == "PT0S"
    assert task.findtext(".//{*}Priority") == "4"
