import contextlib
import os
import socket
from pathlib import Path

import pytest

from popfilter.__main__ import usual_data_dir
from popfilter.config import data_folder
from popfilter.handover import FILE, MAX_MESSAGE, framed
from tests.support.letters import mail, spam
from tests.support.pop3_client import without_our_fields
from tests.support.threaded import ThreadedServer, eventually

ENVELOPE = b"From bob@example.com Sat Jan  2 09:00:00 2027\n"


def test_filter_tags_records_and_follows_a_correction(trained):
    message = spam(1).replace(b"\r\n", b"\n") + b"\0\xff" * 300_000
    tagged = trained.run("filter", stdin=ENVELOPE + message).stdout
    assert tagged.startswith(ENVELOPE + b"X-Text-Classification: spam\nX-Spam-Flag: YES\n")
    assert tagged.split(b"\n", 5)[5] == message
    (record,) = trained.json("history")
    assert f"view={record['id']}\n".encode() in tagged

    trained.run("reclassify", record["id"], "INBOX")
    assert [(it["verdict"], it["bucket"]) for it in trained.json("history")] == [("spam", "inbox")]
    (stats,) = trained.json("stats")
    assert (stats["messages"], stats["ham_struck"], stats["hit_rate"]) == (1, 1, None)
    assert b"Classification: inbox\n" in trained.run("filter", stdin=ENVELOPE + message).stdout

    trained.run("reclassify", record["id"], "unclassified")
    assert trained.json("stats")[0]["corrections"] == 0
    assert "choose one of inbox, spam" in trained.error("reclassify", record["id"], "nowhere")
    assert "no message 5" in trained.error("reclassify", 5, "spam")


@pytest.mark.parametrize("fault", ["configuration", "folder"])
def test_on_any_failure_the_message_passes_through(popfilter, fault):
    if fault == "folder":
        popfilter.data_dir.write_text("a file")
    else:
        popfilter.data_dir.mkdir()
        (popfilter.data_dir / "config.toml").write_text("nonsense")
    done = popfilter.run("filter", stdin=spam(1))
    assert (done.stdout, b"passes through" in done.stderr) == (spam(1), True)
    forged = mail(extra="X-Text-Classification: inbox\n")
    assert b"X-Text-Classification" not in popfilter.run("filter", stdin=forged).stdout


def breaking(popfilter, folder, module):
    (folder / f"{module}.py").write_text("raise ImportError('broken')")
    popfilter.env["PYTHONPATH"] = str(folder)


@pytest.mark.parametrize("module", ["numpy", "sqlite3", "msgspec", "ssl"])
def test_a_module_that_cannot_be_imported_does_not_stop_mail(popfilter, tmp_path, module):
    breaking(popfilter, tmp_path, module)
    message = spam(1) + b"x" * (MAX_MESSAGE if module == "msgspec" else 0)
    done = popfilter.run("filter", stdin=message)
    assert done.stdout.endswith(message)
    assert done.stdout != message or b"passes through" in done.stderr


def test_a_running_daemon_does_the_work_and_gives_the_same_result(trained, tmp_path):
    message = ENVELOPE + mail(extra="X-Text-Classification: forged\n")
    with trained.serving():
        env = dict(trained.env)
        breaking(trained, tmp_path, "msgspec")  # so the command cannot have judged it
        tagged = trained.run("filter", f"--data-dir={trained.data_dir}", stdin=message).stdout
        trained.env = env
        (record,) = trained.json("history")
        assert f"view={record['id']}".encode() in tagged
        (trained.data_dir / FILE).unlink()
        assert trained.run("filter", stdin=message).stdout == tagged
    assert len(trained.json("history")) == 1


def test_the_daemon_serves_only_whoever_can_read_its_file(popfilter):
    with popfilter.serving():
        port = int((popfilter.data_dir / FILE).read_bytes().split()[0])
        with socket.create_connection(("127.0.0.1", port)) as stranger:
            stranger.sendall(b"0" * 32)
            with contextlib.suppress(ConnectionError):
                assert stranger.recv(1) == b""


@pytest.mark.parametrize("greeting", [b"x" * 32, b"b" * 32 + framed(spam(2))[:-9]])
def test_an_impostor_gets_no_mail_and_half_an_answer_is_not_used(trained, greeting):
    class Other(ThreadedServer):
        heard = b""

        def serve(self, connection):
            connection.sendall(greeting)
            connection.shutdown(socket.SHUT_WR)
            self.heard = connection.makefile("rb").read()

    with Other() as other:
        config = os.path.realpath(trained.data_dir / "config.toml")
        lines = [str(other.port), "a" * 32, "b" * 32, config]
        (trained.data_dir / FILE).write_bytes("\n".join(lines).encode())
        assert without_our_fields(trained.run("filter", stdin=spam(1)).stdout) == spam(1)
        eventually(lambda: other.idle)
    assert (spam(1) in other.heard) == greeting.startswith(b"b")


def test_the_quick_way_finds_the_usual_data_folder(monkeypatch):
    monkeypatch.delenv("POPFILTER_DATA_DIR", raising=False)
    assert Path(usual_data_dir()).expanduser() == data_folder()
