"""Gmail's labels and Microsoft's quirks, on a scripted server."""

import asyncio

import pytest

from popfilter.service.accounts.logins import Accounts
from popfilter.service.teaching import labelling
from tests.support.authority import CLIENT_ID, Authority
from tests.support.certificates import Certificates
from tests.support.imap_server import Gmail, Microsoft
from tests.support.imap_user import ImapUser
from tests.support.letters import INBOX, ham, spam
from tests.support.sorting import configure, corrections, fill, history_id, query, sort, subject

ALL, SPAM = "[Gmail]/All Mail", "[Gmail]/Spam"


@pytest.fixture
async def gmail(home):
    with Gmail() as server, ImapUser(server) as user:
        user.client.create_folder("Lists")
        fill(user, SPAM)
        user.copy(ham(1000), "INBOX", "Lists")
        configure(home.settings, user, folders={"lists": "Lists"})
        assert (await sort(home)).learned == 40
        yield user


async def test_a_message_with_two_labels_is_learned_once_under_the_more_telling(home, gmail):
    found = await query(home, "SELECT bucket_id, count(*) FROM labels GROUP BY 1")
    assert found == [(1, 19), (2, 20), (3, 1)]


async def test_not_spam_and_archiving_from_spam_are_rescues(home, gmail):
    gmail.deliver([spam(1), spam(2), spam(3)])
    await sort(home)
    assert gmail.where(spam(1)) == [SPAM]
    gmail.move(spam(1), SPAM, "INBOX")
    gmail.move(spam(2), SPAM, ALL)
    gmail.delete(spam(3), SPAM)  # as Gmail does after 30 days
    await sort(home)
    assert sorted(await corrections(home)) == sorted((subject(spam(n)), "inbox") for n in (1, 2))
    assert (gmail.where(spam(1)), gmail.where(spam(2))) == (["INBOX", ALL], [ALL])


async def test_archiving_is_no_correction_until_a_label_was_added(home, gmail):
    gmail.deliver([ham(1), ham(2)])
    await sort(home)
    gmail.copy(ham(2), "INBOX", "Lists")
    await sort(home)
    assert await corrections(home) == []
    for number in (1, 2):
        gmail.delete(ham(number), "INBOX")
    await sort(home)
    assert await corrections(home) == [(subject(ham(2)), "lists")]


async def test_what_the_users_gmail_filter_has_labelled_is_left_to_it(home, gmail):
    gmail.deliver([spam(1)])
    gmail.copy(spam(1), "INBOX", "Lists")
    await sort(home)
    assert gmail.where(spam(1)) == ["INBOX", "Lists", ALL]


async def test_marking_a_message_with_two_labels_as_spam_is_one_correction(home, gmail):
    gmail.move(ham(1000), "INBOX", SPAM)
    await sort(home)
    assert await corrections(home) == [(subject(ham(1000)), "spam")]
    assert gmail.where(ham(1000)) == [SPAM]


async def test_filing_under_a_label_that_it_has_already_ends(home, gmail):
    gmail.deliver([ham(1)])
    await sort(home)
    gmail.copy(ham(1), "INBOX", "Lists")
    await sort(home)
    await labelling.label(home, [await history_id(home, ham(1))], 3)
    await sort(home)
    assert gmail.where(ham(1)) == ["Lists", ALL]
    assert (await sort(home)).summary() == ""
    await labelling.label(home, [await history_id(home, ham(1))], INBOX)
    await sort(home)
    assert gmail.where(ham(1)) == ["INBOX", ALL]


@pytest.fixture
async def outlook(home, tmp_path):
    with (
        Authority(Certificates(tmp_path)) as authority,
        Microsoft(authority) as server,
        ImapUser(server) as user,
    ):
        authority.scope = "https://outlook.office.com/IMAP.AccessAsUser.All"
        oauth = {"oauth_client_id": CLIENT_ID, "oauth_authority": authority.url, "tls": "none"}
        oauth["ca_file"] = str(authority.certificates.ca_file)
        configure(home.settings, user, **oauth)
        flow = await Accounts(home.settings).begin_oauth(home.settings.current.accounts["home"])
        await asyncio.to_thread(authority.browse, flow.url)
        configure(home.settings, user, password=await flow.finish(), **oauth)
        fill(user, "Junk Email")
        await sort(home)
        user.authority = authority
        yield user


async def test_a_message_is_known_after_microsoft_has_rebuilt_it(home, outlook):
    outlook.deliver([spam(1)])
    await sort(home)
    assert outlook.where(spam(1)) == ["Junk Email"]
    assert "UID_COPY" not in outlook.server.commands
    outlook.move(spam(1), "Junk Email", "INBOX")
    await sort(home)
    assert outlook.where(spam(1)) == ["INBOX"]
    assert await corrections(home) == [(subject(spam(1)), "inbox")]


async def test_a_token_that_has_ended_is_renewed(home, outlook):
    outlook.authority.access_tokens.clear()
    outlook.deliver([spam(1)])
    assert (await sort(home)).summary() == "1 new, 1 moved to Junk Email"
