import sys

import pytest

from tests.support.command import Popfilter
from tests.support.letters import ham
from tests.support.programs import posix_only

AS_ON_WINDOWS = """
import os, types, click.core, popfilter.cli
click.core.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
popfilter.cli.paths._SHELL_EXPANDS = False
popfilter.cli.main()
"""


@pytest.fixture(autouse=True)
def _among_mail(tmp_path, monkeypatch):
    (tmp_path / "[Gmail]").mkdir()
    for number, name in enumerate(["b.eml", "a.eml", "[Gmail]/c.eml"]):
        (tmp_path / name).write_bytes(ham(number))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def windows(popfilter):
    if sys.platform == "win32":
        return popfilter
    return Popfilter(popfilter.data_dir, (sys.executable, "-c", AS_ON_WINDOWS))


def test_windows_expands_wildcards_in_paths(windows):
    found = windows.json("classify", "*.eml", "[Gmail]/?.eml")
    assert [it["path"][-5:] for it in found] == ["a.eml", "b.eml", "c.eml"]
    assert b"Learned 2 " in windows.run("train", "inbox", "*.eml").stdout
    assert b"Verdict: " in windows.run("explain", "a.*").stdout
    assert "*.eml fits 2 paths" in windows.error("explain", "*.eml", status=2)
    assert "*.mbox" in windows.error("classify", "*.mbox")


def test_windows_leaves_other_words_whole(windows):
    windows.run("magnets", "add", "subject", "*.eml", "spam")
    assert [it["value"] for it in windows.json("magnets")] == ["*.eml"]
    windows.run("token", "--name", "a.*")
    assert [it["name"] for it in windows.json("token", "list")] == ["a.*"]
    windows.error("train", "a.*", "b.eml")
    assert [it["name"] for it in windows.json("buckets")] == ["inbox", "spam"]


def test_windows_expands_the_home_folder(windows, tmp_path):
    windows.env |= {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    windows.run("backup", "~/saved.backup")
    assert (tmp_path / "saved.backup").is_file()


@posix_only
def test_elsewhere_a_wildcard_is_the_shells_business(popfilter):
    assert "*.eml" in popfilter.error("classify", "*.eml")
