import signal
import sqlite3
import sys
from contextlib import closing

from tests.support.command import Popfilter
from tests.support.letters import ham, mail, mbox, spam
from tests.support.programs import posix_only
from tests.support.threaded import eventually


def test_train_says_what_kind_of_bucket_it_made(popfilter, tmp_path):
    file = tmp_path / "a.eml"
    file.write_bytes(ham(1))
    for arguments, said in [
        (["Work"], "Created the bucket Work, which is not junk."),
        (["WORK"], "Learned 0 messages as Work."),
        (["Spammy"], "Created the bucket Spammy, which is junk."),
        (["scams", "--junk"], "Created the bucket scams, which is junk."),
    ]:
        assert popfilter.run("train", *arguments, file).stdout.decode().startswith(said)
    assert "is not junk" in popfilter.error("train", "work", "--junk", file)
    assert "check the path" in popfilter.error("train", "work", tmp_path / "missing")


def test_classify_keeps_order_across_processes_and_stores_nothing(trained, tmp_path):
    box = tmp_path / "mixed"
    box.write_bytes(mbox((spam if n % 3 else ham)(n) for n in range(700)))
    stored = {path: path.read_bytes() for path in trained.data_dir.rglob("*") if path.is_file()}
    found = trained.json("classify", box)
    assert [it["bucket"] for it in found] == ["spam" if n % 3 else "inbox" for n in range(700)]
    assert (found[699]["path"], found[699]["subject"].split()[-1]) == (str(box), "699")
    assert stored == {p: p.read_bytes() for p in trained.data_dir.rglob("*") if p.is_file()}


def test_workers_that_start_afresh_agree_with_forked_ones(trained, tmp_path):
    """Windows and macOS start them so."""
    script = (
        "import multiprocessing as m, popfilter.cli as c; m.set_start_method('spawn'); c.main()"
    )
    spawning = Popfilter(trained.data_dir, (sys.executable, "-c", script))
    box = tmp_path / "more"
    box.write_bytes(mbox(map(spam, range(300))))
    assert b"Learned 300" in spawning.run("train", "spam", box).stdout
    assert spawning.json("classify", box) == trained.json("classify", box)


def test_a_bad_file_is_named_and_the_rest_go_on(popfilter, tmp_path):
    (tmp_path / "a.pst").write_bytes(b"!BDN")
    (tmp_path / "b.eml").write_bytes(ham(1))
    done = popfilter.run("train", "inbox", tmp_path / "a.pst", tmp_path / "b.eml", status=1)
    assert (b"a.pst is an Outlook" in done.stderr, b"Learned 1 " in done.stdout) == (True, True)


@posix_only
def test_mail_cannot_reach_the_terminal(popfilter, tmp_path):
    file = tmp_path / "a\x1b[2J.eml"
    file.write_bytes(mail("=?utf-8?q?a=1B]0;x=07=C2=9B=E2=80=AEb?=", "\x1b[2J"))
    popfilter.run("filter", stdin=file.read_bytes())
    for command in (["classify", file], ["explain", file], ["history"], ["history", "--json"]):
        assert popfilter.run(*command).stdout.decode().replace("\n", "").isprintable()


def test_explain_adds_up(trained, tmp_path):
    (tmp_path / "a.eml").write_bytes(spam(1))
    said = trained.run("explain", tmp_path / "a.eml").stdout.decode()
    weights = [float(line.split()[0]) for line in said.splitlines() if line.startswith("  ")]
    total = float(said.partition("Log-odds of junk: ")[2].partition(",")[0])
    assert "Verdict: spam" in said
    assert abs(sum(weights) - total) < 0.005 * (len(weights) + 1)


@posix_only
def test_ctrl_c_keeps_what_was_learned(popfilter, tmp_path):
    def stored():
        with closing(sqlite3.connect(popfilter.data_dir / "popfilter.db")) as sql:
            return sql.execute("SELECT count(*) FROM examples").fetchone()[0]

    (tmp_path / "box").write_bytes(mbox(map(ham, range(15_000))))
    popfilter.run("stats")
    with popfilter.start("train", "inbox", tmp_path / "box") as training:
        eventually(lambda: stored() > 600, seconds=60)
        training.send_signal(signal.SIGINT)
        said = training.stdout.read()
    assert training.returncode == 130
    # The signal may fall between a batch's commit and its being counted.
    assert 500 <= int(said.split()[1].replace(",", "")) <= stored()
