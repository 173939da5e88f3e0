"""A move that is cut short or refused."""

import pytest

from popfilter.models import PopfilterError
from popfilter.service.teaching import buckets, labelling
from tests.support.dovecot import SPECIAL_FOLDERS
from tests.support.imap_user import DELETED, FLAGGED
from tests.support.letters import SPAM, ham, spam
from tests.support.sorting import (
    DOVECOTS,
    configure,
    corrections,
    fill,
    history_id,
    query,
    sort,
    subject,
)

CUTS = [("whole", b"UID MOVE"), ("move-alone", b"UID MOVE")] + [
    ("no-move", command) for command in (b"UID COPY", b"UID STORE", b"UID EXPUNGE")
]


async def interrupted(home, user, link, command, done):
    user.deliver([spam(1)])
    link.cut(command, done=done)
    with pytest.raises(PopfilterError, match="closed the connection"):
        await sort(home)


@pytest.mark.parametrize("done", [False, True])
@pytest.mark.parametrize(("kind", "command"), CUTS)
async def test_it_is_finished_once_and_is_not_taken_for_the_users(home, user, link, command, done):
    await interrupted(home, user, link, command, done)
    await sort(home)
    assert user.where(spam(1)) == ["Junk"]
    assert user.contents()["Junk"][-1] == (spam(1), set())
    assert await corrections(home) == []
    assert await query(home, "SELECT count(*) FROM messages") == [(1,)]


@pytest.mark.parametrize(
    ("kind", "command", "target"),
    [(*cut, target) for cut in CUTS for target in ("INBOX", "Lists")]
    + [(*cut, "Family") for cut in CUTS if cut[1] != b"UID COPY"],
)
async def test_the_user_may_rescue_it_before_we_are_back(home, user, link, command, target):
    user.client.create_folder("Family")
    await interrupted(home, user, link, command, True)
    user.move(spam(1), "Junk", target)
    await sort(home)
    assert user.where(spam(1)) == [target]
    bucket = "lists" if target == "Lists" else "inbox"
    assert await corrections(home) == [(subject(spam(1)), bucket)]


@pytest.mark.parametrize("kind", ["no-move"])
async def test_our_copy_goes_if_the_user_has_moved_the_original(home, user, link):
    await interrupted(home, user, link, b"UID COPY", True)
    user.move(spam(1), "INBOX", "Lists")
    await sort(home)
    assert user.where(spam(1)) == ["Lists"]


@pytest.mark.parametrize("kind", ["no-move"])
async def test_our_copy_goes_if_the_user_has_flagged_the_original(home, user, link):
    await interrupted(home, user, link, b"UID COPY", True)
    user.flag(spam(1), "INBOX", FLAGGED)
    await sort(home)
    assert (user.where(spam(1)), user.contents()["INBOX"][-1][1]) == (["INBOX"], {FLAGGED})


@pytest.mark.parametrize("kind", ["no-move"])
@pytest.mark.parametrize("target", ["Family", "Trash"])
@pytest.mark.parametrize(("moved", "other"), [("Junk", "INBOX"), ("INBOX", "Junk")])
async def test_both_stay_if_one_went_where_no_bucket_is(home, user, link, moved, other, target):
    user.client.create_folder("Family")
    await interrupted(home, user, link, b"UID COPY", True)
    user.move(spam(1), moved, target)
    await sort(home)
    assert user.where(spam(1)) == sorted([other, target])


@pytest.mark.parametrize("kind", ["no-move"])
async def test_a_copy_that_is_flagged_as_deleted_is_not_waited_for(home, user, link):
    user.client.create_folder("Family")
    await interrupted(home, user, link, b"UID COPY", True)
    user.move(spam(1), "Junk", "Family")
    user.flag(spam(1), "Family", DELETED)
    user.deliver([spam(2)])
    await sort(home)
    assert (user.where(spam(1)), user.where(spam(2))) == (["Family", "INBOX"], ["Junk"])


@pytest.mark.parametrize("kind", ["scripted UIDPLUS"])
async def test_a_copy_is_not_removed_for_one_that_has_gone_since_the_scan(home, user, link):
    await interrupted(home, user, link, b"UID COPY", True)
    link.cut(b"SELECT", instead=lambda: user.delete(spam(1), "Junk"))
    await sort(home)
    assert not link.armed
    assert user.where(spam(1)) == ["INBOX"]


VIRTUAL = """
mail_plugins = virtual
namespace views {
  prefix = Views/
  separator = /
  location = virtual:~/views:INDEX=~/view-indexes
}
"""


@pytest.mark.parametrize("kind", [DOVECOTS["no-move"] + VIRTUAL], ids=["virtual"])
@pytest.mark.parametrize("shown", ["INBOX", "Junk", "INBOX\nJunk"])
@pytest.mark.parametrize("done", [False, True])
@pytest.mark.parametrize("command", [b"UID COPY", b"UID STORE", b"UID EXPUNGE"])
async def test_a_view_of_a_message_is_no_copy_of_it(home, server, user, link, shown, command, done):
    view = server.folder / "mail" / user.name / "views" / "Recent"
    view.mkdir(parents=True)
    (view / "dovecot-virtual").write_text(f"{shown}\n  all\n")
    await interrupted(home, user, link, command, done)
    user.deliver([spam(2)], "Junk")  # so that something has passed through it unseen
    user.delete(spam(2), "Junk")
    await sort(home)
    assert user.messages("Views/Recent")
    assert [it for it in user.where(spam(1)) if it != "Views/Recent"] in (["INBOX"], ["Junk"])
    assert await corrections(home) == []


async def interrupted_from_a_bucket_that_goes(home, user, link, command):
    user.deliver([ham(1)])
    await sort(home)
    user.move(ham(1), "INBOX", "Lists")
    await sort(home)
    await labelling.label(home, [await history_id(home, ham(1))], SPAM)
    link.cut(command, done=True)
    with pytest.raises(PopfilterError, match="closed the connection"):
        await sort(home)
    await buckets.delete(home, (await buckets.require_named(home, "lists")).id)


@pytest.mark.parametrize(("kind", "command"), CUTS)
async def test_its_folder_may_lose_its_bucket_before_we_are_back(home, user, link, command):
    await interrupted_from_a_bucket_that_goes(home, user, link, command)
    user.deliver([spam(1)])
    await sort(home)
    assert ("Junk" in user.where(ham(1)), user.where(spam(1))) == (True, ["Junk"])


@pytest.mark.parametrize("kind", ["scripted UIDPLUS"])
async def test_no_uid_is_trusted_in_a_folder_that_has_lost_its_bucket(home, user, link):
    await interrupted_from_a_bucket_that_goes(home, user, link, b"UID COPY")
    user.deliver([ham(2)], "Lists")
    user.renumber("Lists")
    await sort(home)
    assert user.where(ham(2)) == ["Lists"]


QUOTA = """
imap_capability = IMAP4rev1 UIDPLUS
mail_plugins = quota
plugin {
  quota = maildir:mail
  quota_rule = *:messages=41
}
"""


@pytest.mark.parametrize("kind", [SPECIAL_FOLDERS + QUOTA], ids=["quota"])
async def test_a_full_mailbox_is_reported_and_the_move_is_made_when_there_is_room(home, user):
    user.deliver([spam(1)])
    for _ in range(2):
        with pytest.raises(PopfilterError, match="the mailbox is full"):
            await sort(home)
    assert user.where(spam(1)) == ["INBOX"]
    assert "the mailbox is full" in (await query(home, "SELECT error FROM accounts"))[0][0]
    user.delete(ham(1000), "INBOX")
    await sort(home)
    assert (user.where(spam(1)), await corrections(home)) == (["Junk"], [])


@pytest.mark.parametrize("kind", ["scripted MOVE"])
async def test_a_folder_that_cannot_be_made_is_reported_and_stops_no_other(home, user):
    home.settings.update({("accounts", "home", "folders", "bills"): "[Bills]"})
    user.deliver([spam(1)] * 25)
    with pytest.raises(PopfilterError, match=r"refused to create the folder \[Bills"):
        await sort(home)
    assert user.where(spam(1)) == ["Junk"] * 25


async def test_a_first_pass_that_was_cut_short_goes_on(home, new_user, link):
    fill(new_user)
    configure(home.settings, new_user, port=link.port)
    link.cut(rb"UID FETCH .*PEEK\[\]", skip=1)
    with pytest.raises(PopfilterError):
        await sort(home)
    new_user.deliver([spam(1)])
    assert (await sort(home)).summary() == "40 learned from folders, 1 new, 1 moved to Junk"


@pytest.mark.parametrize("kind", ["scripted MOVE"])
@pytest.mark.parametrize("part", [b"BODY", b"BODY.PEEK[]"])
@pytest.mark.parametrize("folder", ["Junk", "Lists"], ids=["among others", "alone"])
async def test_mail_that_the_server_cannot_read_holds_up_no_other(home, server, user, part, folder):
    server.unreadable = lambda raw, item: raw == spam(1) and item.startswith(part)
    user.deliver([spam(1)], folder)
    user.deliver([spam(2)])
    assert (await sort(home)).summary() == "1 new, 1 moved to Junk"


@pytest.mark.parametrize("kind", ["scripted MOVE"])
@pytest.mark.parametrize("part", [b"BODY", b"BODY.PEEK[]"])
async def test_nothing_is_passed_over_while_the_server_reads_no_mail(home, server, user, part):
    server.unreadable = lambda _, item: item.startswith(part)
    user.deliver([spam(1)], "Junk")
    user.deliver([spam(2)])
    with pytest.raises(PopfilterError, match="refused to send mail"):
        await sort(home)
    server.unreadable = lambda *_: False
    assert (await sort(home)).summary() == "1 learned from folders, 1 new, 1 moved to Junk"


@pytest.mark.parametrize("kind", ["scripted MOVE"])
async def test_a_message_is_not_passed_over_for_one_refusal(home, server, user):
    refusals = iter([True])
    server.unreadable = lambda *_: next(refusals, False)
    user.deliver([spam(1)])
    assert (await sort(home)).summary() == "1 new, 1 moved to Junk"
