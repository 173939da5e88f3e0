import sqlite3
import zipfile
from contextlib import closing

import pytest

from tests.support.letters import ham, mail, mbox, spam


def labelled(labels, message):
    return f"X-GM-THRID: 1\r\nX-Gmail-Labels: {labels}\r\n".encode() + message


TAKEOUT = mbox(
    [
        labelled("Inbox,Opened", ham(1)),
        labelled("Archived", ham(2)),
        labelled("Inbox,Büro", ham(3)),
        labelled("Spam,Unread", spam(1)),
        labelled("Trash", spam(2)),
        labelled("Sent", mail(sender="me@example.com")),
    ]
)


@pytest.fixture
def takeout(tmp_path):
    with zipfile.ZipFile(tmp_path / "takeout.zip", "w") as archive:
        archive.writestr("Takeout/Mail/All mail Including Spam and Trash.mbox", TAKEOUT)
    return tmp_path / "takeout.zip"


@pytest.fixture
def account(tmp_path):
    folder = tmp_path / "Mail" / "pop.example.com"
    (folder / "Inbox.sbd").mkdir(parents=True)
    for name, messages in {
        "Inbox": [ham(1), ham(2), ham(3)],
        "Inbox.sbd/Lists": [ham(3), ham(4)],
        "Courrier indésirable": [spam(1)],
        "Papelera": [spam(2)],
    }.items():
        (folder / name).write_bytes(mbox(messages))
    return folder


def said(popfilter, *arguments, **options):
    return popfilter.run("train", *arguments, **options).stdout.decode().replace("\r\n", "\n")


def test_takeout_spam_and_trash_are_not_good_mail(popfilter, takeout):
    assert said(popfilter, "inbox", takeout).splitlines() == [
        "Learned 3 messages as inbox.",
        "Learned from: Archived (1), Büro (1), Inbox (1).",
        "Left out: Sent (1), Spam (1), Trash (1).",
        "Your sent mail went to 1 address, whose mail will not be called junk.",
    ]
    assert "Learned 1 message as spam.\nLearned from: Spam (1)." in said(popfilter, "spam", takeout)


def test_a_junk_folder_is_good_mail_only_when_named_by_itself(popfilter, account):
    left_out = "Left out: Courrier indésirable (1), Papelera (1)."
    assert left_out in said(popfilter, "inbox", account)
    assert left_out in said(popfilter, "inbox", *account.iterdir())
    assert "Learned 1 message" in said(popfilter, "inbox", account / "Papelera")
    assert "Learned 1 message" in said(popfilter, "inbox", account, "--all-folders")


def test_the_good_folders_beside_a_junk_folder_are_not_junk(popfilter, account):
    assert "Learned from: Courrier indésirable (1)." in said(popfilter, "spam", account)


@pytest.mark.parametrize("bucket", ["spam", "inbox"])
def test_a_list_of_all_the_folders_is_taken_as_the_mailbox(popfilter, account, bucket):
    (account / "Sent").write_bytes(mbox([mail(sender="me@example.com")]))
    (account / "Work").write_bytes(mbox([ham(5)]))
    wanted = {"spam": "Courrier indésirable (1)", "inbox": "Inbox (3), Inbox/Lists (2), Work (1)"}
    assert f"Learned from: {wanted[bucket]}.\n" in said(popfilter, bucket, *account.iterdir())


def test_a_folder_that_is_named_beside_junk_is_junk_too(popfilter, account):
    (account / "Scams").write_bytes(mbox([spam(5)]))
    named = account / "Courrier indésirable", account / "Scams"
    assert "Learned 2 messages as spam." in said(popfilter, "spam", *named)


def test_it_says_when_everything_was_left_out(popfilter, tmp_path):
    (tmp_path / "export").write_bytes(mbox([labelled("Trash", ham(1))]))
    done = popfilter.run("train", "old", tmp_path / "export", status=1)
    assert (b"Created" in done.stdout, b"--all-folders" in done.stderr) == (False, True)


def test_by_folder_shows_the_plan_and_then_learns(popfilter, takeout):
    plan = said(popfilter, "--by-folder", "--dry-run", takeout)
    assert [line.split(maxsplit=2) for line in plan.splitlines()[1:]] == [
        ["Archived", "1", "inbox"],
        ["Büro", "1", "buro (new)"],
        ["Inbox", "1", "inbox"],
        ["Sent", "1", "left out (sent mail; its recipients are noted)"],
        ["Spam", "1", "spam (junk)"],
        ["Trash", "1", "left out (trash)"],
    ]
    whole = said(popfilter, "--by-folder", takeout)
    assert whole.startswith(f"{plan}Created the bucket buro, which is not junk.\nLearned 4 ")


def test_by_folder_prefers_a_folder_to_the_inbox_and_counts_once(popfilter, account):
    first = said(popfilter, "--by-folder", account.parent)
    assert "Created the bucket lists" in first
    assert "Learned 5 messages in 3 buckets.\nAlready known: 1." in first
    assert "Learned 0 messages" in said(popfilter, "--by-folder", account.parent)


def test_by_folder_skips_what_the_user_names(popfilter, account):
    assert "Created" not in said(popfilter, "--by-folder", account, "--skip", "lists")
    assert "no folder 'Lost'" in popfilter.error("train", "--by-folder", account, "--skip", "Lost")


def test_by_folder_learns_in_the_order_of_arrival(popfilter, tmp_path):
    def came(day, claimed):
        fields = f"Received: by mx.example;\n Mon, {day} May 2026 09:00:00 +0000\nDate: {claimed}\n"
        return mail(f"Day {day}", extra=fields)

    (tmp_path / "Clubs").write_bytes(mbox([came(4, "soon"), came(2, "1 Jan 2099 09:00")]))
    (tmp_path / "Inbox").write_bytes(mbox([came(3, "1 Jan 1980 09:00"), came(1, "")]))
    said(popfilter, "--by-folder", tmp_path / "Clubs", tmp_path / "Inbox")
    with closing(sqlite3.connect(popfilter.data_dir / "popfilter.db")) as sql:
        learned = sql.execute("SELECT subject FROM examples ORDER BY position").fetchall()
    assert learned == [(f"Day {day}",) for day in (1, 2, 3, 4)]


def test_someone_written_to_is_not_junk(trained, tmp_path):
    def verdicts():
        return [it["bucket"] for it in trained.json("classify", tmp_path / "new")]

    (tmp_path / "new").write_bytes(mbox([spam(1), spam(2)]))
    assert verdicts() == ["spam", "spam"]
    (tmp_path / "Mail").mkdir()
    sent = mail(sender="user2@offers.test", extra="Cc: user1@offers.test, user2@offers.test\n")
    (tmp_path / "Mail" / "Gesendet").write_bytes(mbox([sent]))
    assert "Learned 0 messages." in said(trained, "inbox", tmp_path / "Mail")
    assert [it == "spam" for it in verdicts()] == [False, True]
