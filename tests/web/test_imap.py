"""The guide for IMAP, the preview and the clean-up."""

import asyncio

import pytest
from keyring.backends import fail

from popfilter.service.admin import backup
from tests.support.authority import CLIENT_ID, Authority
from tests.support.certificates import Certificates
from tests.support.imap_server import ImapServer, Microsoft
from tests.support.imap_user import FLAGGED, SEEN, ImapUser
from tests.support.keyrings import MemoryKeyring, in_use
from tests.support.letters import ham, mail, spam
from tests.support.sorting import configure, corrections, fill, query, subject

PASSWORD = "correct horse"
ADDRESS = "ann@example.com"


@pytest.fixture(autouse=True)
def keyring():
    with in_use(MemoryKeyring()) as backend:
        yield backend


@pytest.fixture
def user():
    with ImapServer() as server, ImapUser(server) as user:
        server.accepts = lambda _, message: message.endswith(PASSWORD.encode())
        fill(user, count=30)
        yield user


async def page_with(ui, words, path="/imap", without=None):
    async with asyncio.timeout(60):
        while words not in (page := await ui.get(path, **name_of(ui))).text or (
            without and without in page.text
        ):
            await asyncio.sleep(0.05)
    return page


def name_of(ui):
    return {"name": next(iter(ui.settings.current.accounts))}


async def log_in(ui, user, **changes):
    page = await ui.get("/imap/setup", address=ADDRESS)
    typed = {"host": "127.0.0.1", "port": user.server.port, "password": PASSWORD}
    return await ui.submit(page, "/imap/setup", **typed | changes)


async def accept_plan(ui, plan, **changes):
    form = {
        "name": plan.values("[name=name]")[0],
        "junk": plan.values("[name=junk] [selected]")[0],
        "folder": plan.values("[name=folder]"),
        "bucket": plan.values("[name=bucket]"),
        "use": plan.values("[name=use][checked]"),
    } | changes
    pairs = [(k, it) for k, v in form.items() for it in (v if isinstance(v, list) else [v])]
    headers = {"Origin": ui.url, "Referer": str(plan.url)}
    return await ui.ask("POST", "/imap/folders", data=pairs, headers=headers)


@pytest.mark.parametrize(
    ("address", "host"),
    [
        ("a@gmail.com", "imap.gmail.com"),
        ("a@hotmail.com", "outlook.office365.com"),
        ("a@me.com", "imap.mail.me.com"),
        ("a@yahoo.de", "imap.mail.yahoo.com"),
        ("a@fastmail.com", "imap.fastmail.com"),
    ],
)
async def test_the_guide_knows_the_providers(ui, address, host):
    assert (await ui.get("/imap/setup", address=address)).values("[name=host]") == [host]


async def test_from_a_password_to_sorted_mail_with_no_labelling(ui, user, keyring):
    for folder in ("B<b>ü", "Tiny", "Archive"):
        user.client.create_folder(folder)
    user.deliver([mail(f"Bill {n}", "invoice due", "shop@bills.test") for n in range(12)], "B<b>ü")
    refused = await log_in(ui, user, password="wrong")
    assert "refused the login" in refused.text
    plan = await log_in(ui, user)
    assert plan.values("[name=use]") == ["Archive", "B<b>ü", "Tiny"]
    assert plan.values("[name=use][checked]") == ["B<b>ü"]
    assert "Junk (30 messages)" in plan.text
    assert ui.settings.current.accounts == keyring.kept == {}
    assert "another than spam" in (await accept_plan(ui, plan, bucket=["a", "spam", "c"])).text
    before = user.contents()
    await accept_plan(ui, plan, bucket=["a", "bills", "c"])
    assert "out of date" in (await accept_plan(ui, plan)).text
    (account,) = ui.settings.current.accounts.values()
    assert (account.sort, account.folders) == (False, {"spam": "Junk", "bills": "B<b>ü"})
    page = await page_with(ui, "without having learned them")
    assert page.read("#agreement b") == ["40"]
    assert user.contents() == before
    assert await query(ui.home, "SELECT count(*) FROM labels") == [(72,)]

    await ui.submit(page, "/imap/switch")
    await page_with(ui, "Last look", without="Learning only")
    user.deliver([spam(1)])
    await page_with(ui, "1 new message")
    assert user.where(spam(1)) == ["Junk"]
    assert list(keyring.kept.values()) == [PASSWORD]


async def test_with_no_keyring_it_asks_before_using_a_file_that_no_backup_holds(ui, user, tmp_path):
    with in_use(fail.Keyring()):
        assert "Tick the box" in (await log_in(ui, user)).text
        await accept_plan(ui, await log_in(ui, user, allow_file="true"))
        page = await page_with(ui, "Last look")
        await backup.back_up(ui.home, tmp_path / "backup")
        form = await ui.get("/imap/setup", **name_of(ui))
    holders = [
        p for p in tmp_path.rglob("*") if p.is_file() and PASSWORD.encode() in p.read_bytes()
    ]
    assert [path.parent.name for path in holders] == ["passwords"]
    assert PASSWORD not in page.html + form.html


async def test_a_stored_password_is_not_sent_to_an_edited_server(ui, user):
    await accept_plan(ui, await log_in(ui, user))
    form = await ui.get("/imap/setup", **name_of(ui))
    with ImapServer() as other:
        assert "Type the password" in (await ui.submit(form, "/imap/setup", port=other.port)).text
    assert other.connections == 0
    assert "The login works" in (await ui.submit(form, "/imap/setup", name="work")).text
    assert ui.settings.current.accounts["work"].folders == {"spam": "Junk"}


async def test_microsoft_signs_in_by_oauth(ui, tmp_path):
    with (
        Authority(Certificates(tmp_path)) as authority,
        Microsoft(authority) as server,
        ImapUser(server) as user,
    ):
        authority.scope = "https://outlook.office.com/IMAP.AccessAsUser.All"
        form = await ui.get("/imap/setup", address="ann@outlook.com")
        typed = {"host": "127.0.0.1", "port": server.port, "tls": "none"}
        typed |= {"oauth_client_id": CLIENT_ID, "oauth_authority": authority.url}
        ca_file = str(authority.certificates.ca_file)
        waiting = await ui.submit(form, "/imap/setup", **typed, ca_file=ca_file)
        await asyncio.to_thread(authority.browse, waiting.values("#oauth a", "href")[0])
        while not (ready := await ui.ask("GET", str(waiting.url))).tree.css("#oauth form"):
            await asyncio.sleep(0.02)
        await accept_plan(ui, await ui.submit(ready, "/imap/oauth"))
        await page_with(ui, "hold no mail yet")
        assert user.folders() == list(server.folders)


async def test_the_inbox_is_cleaned_up_as_previewed_and_that_is_undone_in_one_step(ui, user):
    user.deliver([spam(1), spam(2), spam(3), ham(1)], flags=[SEEN])
    user.deliver([spam(4)], flags=[FLAGGED])
    configure(ui.settings, user, password=PASSWORD)
    await ui.services.changed()
    await ui.submit(await page_with(ui, "Last look"), "/imap/clean-up/preview")
    preview = await page_with(ui, "would move", "/imap/clean-up")
    offered = dict(zip(preview.read(".subject"), preview.values("[name=keep]"), strict=True))
    assert offered.keys() == {subject(spam(n)) for n in (1, 2, 3)}
    assert user.where(spam(1)) == ["INBOX"]

    await ui.submit(preview, "/imap/clean-up", keep=offered[subject(spam(3))])
    assert "out of date" in (await ui.submit(preview, "/imap/clean-up")).text
    page = await page_with(ui, "The last clean-up moved 2 messages", without="still to be moved")
    assert [user.where(spam(n)) for n in (1, 2, 3)] == [["Junk"], ["Junk"], ["INBOX"]]

    await ui.submit(page, "/imap/clean-up/undo")
    await page_with(ui, "Clean up", without="still to be moved")
    assert [user.where(spam(n)) for n in (1, 2)] == [["INBOX"], ["INBOX"]]
    assert user.contents()["INBOX"][-1][1] == {SEEN}
    assert await corrections(ui.home) == await query(ui.home, "SELECT * FROM messages") == []


async def test_folders_are_changed_later_and_the_rest_of_the_account_stays(ui, user):
    for folder in ("Lists", "Family"):
        user.client.create_folder(folder)
    user.deliver([ham(1)], "Family")
    configure(ui.settings, user, password=PASSWORD, folders={"groups": "lists"})
    await ui.services.changed()
    plan = await ui.submit(await page_with(ui, "Last look"), "/imap/folders/read")
    assert plan.values("[name=bucket]") == ["family", "groups"]
    assert plan.values("[name=use][checked]") == ["Lists"]
    await accept_plan(ui, plan, use=["Family"])
    account = ui.settings.current.accounts["home"]
    assert account.folders == {"spam": "Junk", "family": "Family"}
    assert (account.sort, account.password_file) == (True, "secret")
    await page_with(ui, "Family", without="Lists")
