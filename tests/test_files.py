import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from popfilter.files import make_private_folder, remove_abandoned_drafts, replacing, write_private
from popfilter.models import PopfilterError

posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")


@posix
def test_an_existing_folder_is_made_private_but_a_shared_one_is_left_alone(tmp_path):
    tmp_path.chmod(0o755)
    make_private_folder(tmp_path)
    assert tmp_path.stat().st_mode & 0o7777 == 0o700
    tmp_path.chmod(0o1777)
    with pytest.raises(PopfilterError, match="shared by all users"):
        make_private_folder(tmp_path)
    assert tmp_path.stat().st_mode & 0o7777 == 0o1777


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def fail():
        with replacing(path) as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(PopfilterError, match="No space left"):
        fail()
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


def test_only_old_drafts_are_removed(tmp_path):
    old, new, other = (tmp_path / n for n in (".popfilter-draft-1", ".popfilter-draft-2", "draft"))
    for path in (old, new, other):
        path.touch()
    for path in (old, other):
        os.utime(path, (0, 0))
    remove_abandoned_drafts(tmp_path)
    assert set(tmp_path.iterdir()) == {new, other}


def test_on_windows_a_file_that_a_scanner_holds_is_replaced_once_it_lets_go(tmp_path, monkeypatch):
    rename, refusals = Path.replace, [PermissionError()] * 3

    def held(source, target):
        if refusals:
            raise refusals.pop()
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr("popfilter.files.sys", SimpleNamespace(platform="win32"))
    write_private(tmp_path / "file", b"new")
    assert (tmp_path / "file").read_bytes() == b"new"
