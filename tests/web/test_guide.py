import asyncio
import poplib

import pytest

from popfilter.config import Account
from tests.support.authority import CLIENT_ID, Authority
from tests.support.certificates import Certificates
from tests.support.letters import ham
from tests.support.pop3_server import PASSWORD, Pop3Server


@pytest.mark.parametrize(
    ("address", "host", "step"),
    [
        ("ann@GMail.com", "pop.gmail.com", "app password"),
        ("ann@hotmail.co.uk", "outlook.office365.com", "You will need a client ID"),
        ("ann@gmail.com.example", "", "Look up the name of the POP3 server"),
        ("ann@icloud.com", None, "iCloud has no POP3"),
    ],
)
async def test_a_server_is_proposed_only_for_a_known_provider(ui, address, host, step):
    answer = await ui.get("/account", address=address)
    assert [v or "" for v in answer.values("[name=host]")] == ([] if host is None else [host])
    assert step in answer.text


async def test_an_account_is_tested_saved_renamed_and_removed(ui):
    with Pop3Server([ham(1)]) as server:
        form = {"name": "ann@a.example", "host": "127.0.0.1", "port": server.port, "user": "ann"}
        answer = await ui.post("/account", **form, password="hunter2")
        assert "Those are not the words" in answer.read("#error")[0]
        assert "hunter2" not in answer.html
        assert not ui.settings.current.accounts

        answer = await ui.post("/account", **form, password=PASSWORD)
        assert "holds 1 message" in answer.text
        assert not server.sent("RETR", "DELE")
    account = Account("127.0.0.1", "ann", server.port)
    assert ui.settings.current.accounts == {"ann@a.example": account}
    assert PASSWORD not in ui.settings.text().partition('[accounts."ann')[2]
    assert "already an account" in (await ui.post("/account", **form | {"user": "bob"})).text

    form |= {"old_name": form["name"], "name": "home", "port": ""}
    await ui.post("/account", **form, untested="true")
    assert ui.settings.current.accounts == {"home": Account("127.0.0.1", "ann")}
    await ui.post("/account/remove", name="home")
    assert not ui.settings.current.accounts


@pytest.mark.parametrize(
    "bad", [{"user": "ann\r\nDELE 1"}, {"host": "a.example:995"}, {"port": 70000}, {"name": "a b"}]
)
async def test_a_bad_account_is_not_saved(ui, bad):
    form = {"name": "home", "host": "127.0.0.1", "user": "ann", "untested": "true"}
    assert (await ui.post("/account", **form | bad)).status == 400
    assert not ui.settings.current.accounts


async def test_the_status_panel_shows_the_last_error_and_the_last_fetch(ui):
    with Pop3Server([ham(1)]) as server:
        form = {"name": "home", "host": "127.0.0.1", "port": server.port, "user": "ann"}
        await ui.post("/account", **form, untested="true")
        with pytest.raises(poplib.error_proto):
            await ui.fetch("home", "wrong")
        await ui.services.recorder.write()
        assert "Those are not the words" in (await ui.get("/settings")).read(".problem")[0]
        assert "Mail from home is not arriving" in (await ui.get("/review")).text
        await ui.fetch("home")
    await ui.services.recorder.write()
    answer = await ui.get("/settings")
    assert ": 1 message. Last error today" in answer.text
    assert not answer.read(".problem")


async def test_oauth_is_set_up_and_its_expiry_is_shown(ui, tmp_path, monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    certificates = Certificates(tmp_path / "tls")
    with Authority(certificates) as authority, Pop3Server([ham(1)]) as server:
        server.tokens, authority.lifetime = authority.access_tokens, 1
        answer = await ui.post(
            "/account",
            name="work",
            host="127.0.0.1",
            port=server.port,
            tls="none",
            user=authority.user,
            ca_file=str(certificates.ca_file),
            oauth_client_id=CLIENT_ID,
            oauth_authority=authority.url,
        )
        await asyncio.to_thread(authority.browse, answer.values("#oauth a", "href")[0])
        while answer.tree.css("#oauth[data-live]"):
            answer = await ui.get("/setup/oauth", name="work")
        answer = await ui.post(answer.values("#oauth form", "action")[0], name="work")
        (password,) = answer.read("#password")
        assert password in (await ui.get("/setup/client")).html
        assert len(await ui.fetch("work", password)) == 1
        await ui.services.recorder.write()
        assert password not in (await ui.get("/setup/client")).html

        authority.revoke()
        with pytest.raises(poplib.error_proto):
            await ui.fetch("work", password)
        answer = await ui.get("/settings")
        assert "has expired" in answer.read("#status .problem")[0]
        assert "/setup/oauth/begin" in answer.values("#status form", "action")

        tokens = ui.settings.data_dir / "tokens"
        assert list(tokens.iterdir())
        await ui.submit(await ui.get("/account", name="work"), "/account", user="bob@example.com")
        assert not list(tokens.iterdir())


async def test_the_same_user_name_can_be_added_at_another_server(ui):
    page = await ui.get("/account", address="ann")
    await ui.submit(page, "/account", host="127.0.0.1", untested="true")
    again = await ui.get("/account", address="ann")
    another = await ui.get(again.values("main .banner a", "href")[0])
    await ui.submit(another, "/account", host="localhost", untested="true")
    assert [it.host for it in ui.settings.current.accounts.values()] == ["127.0.0.1", "localhost"]


async def test_a_sign_in_that_cannot_start_saves_nothing(ui):
    with Pop3Server([]) as server:
        nobody = f"https://127.0.0.1:{server.port}/common"
    page = await ui.get("/account", address="ann@outlook.com")
    for _ in range(2):
        answer = await ui.submit(page, "/account", oauth_client_id="id", oauth_authority=nobody)
        assert "127.0.0.1" in answer.read("#error")[0]
        assert not ui.settings.current.accounts


async def test_a_login_that_works_again_clears_the_failure_and_any_row_can_be_removed(ui):
    with Pop3Server([]) as server:
        form = {"name": "home", "host": "127.0.0.1", "port": server.port, "user": "ann"}
        await ui.post("/account", **form, untested="true")
        for user in ("home", f"127.0.0.1:{server.port}:mistyped"):
            with pytest.raises(poplib.error_proto):
                await ui.fetch(user, "wrong")
        await ui.services.recorder.write()
        page = await ui.get("/account", name="home")
        assert "Failed" not in (await ui.submit(page, "/account", password=PASSWORD)).text
    mailbox = (await ui.get("/settings")).values("#status [name=mailbox]")[-1]
    answer = await ui.post("/account/remove", mailbox=mailbox)
    assert answer.read(".account h3 > bdi") == ["home"]
