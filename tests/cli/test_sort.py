import pytest

from popfilter.config import Settings
from tests.support.command import Popfilter
from tests.support.imap_server import ImapServer
from tests.support.imap_user import ImapUser
from tests.support.letters import ham, spam
from tests.support.sorting import configure, fill, subject


@pytest.fixture
def popfilter(tmp_path):
    return Popfilter(tmp_path / "data")


@pytest.fixture
def user(popfilter):
    with ImapServer() as server, ImapUser(server) as user:
        fill(user)
        configure(Settings(popfilter.data_dir), user)
        yield user


def said(popfilter, *arguments):
    return popfilter.run(*arguments).stdout.decode().splitlines()


def test_sort_learns_then_files_and_reclassify_moves_it_back(popfilter, user, tmp_path):
    assert said(popfilter, "sort") == ["home: 40 learned from folders."]
    user.deliver([spam(1), ham(1)])
    assert said(popfilter, "sort", "--dry-run")[0].endswith(subject(spam(1)))
    assert said(popfilter, "sort", "home") == ["home: 2 new, 1 moved to Junk."]
    _, junked = popfilter.json("history")
    user.deliver([spam(2)])
    assert "home: 1 moved to INBOX." in said(popfilter, "reclassify", junked["id"], "inbox")
    assert user.where(spam(1)) == user.where(spam(2)) == ["INBOX"]
    assert "Junk is moved to Junk." in popfilter.run("doctor").stdout.decode()


def test_one_accounts_failure_is_one_sentence_and_stops_no_other(popfilter, user):
    settings = Settings(popfilter.data_dir)
    account = user.account(user="bob", password_file="lost")
    settings.update({("accounts", "home"): None, ("accounts", "away"): account})
    configure(settings, user)
    done = popfilter.run("sort", status=1)
    assert done.stdout.decode().splitlines() == ["home: 40 learned from folders."]
    (sentence,) = done.stderr.decode().splitlines()
    assert sentence.startswith("away: Cannot read the password")
    assert "choose from away, home" in popfilter.error("sort", "hmoe")


def test_with_no_imap_account_it_says_how_to_add_one(popfilter):
    assert 'protocol = "imap"' in popfilter.error("sort")
