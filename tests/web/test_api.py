import asyncio

import aiohttp
import pytest
from yarl import URL

from popfilter.service.admin import api_tokens
from popfilter.web.api import calls
from popfilter.web.api.routes import ROUTES
from tests.support.letters import ham, mail, spam


@pytest.fixture
def token(ui):
    return api_tokens.create(ui.settings.data_dir)


@pytest.fixture
async def api(ui, token):
    headers = {"Authorization": f"Bearer {token}"}
    async with aiohttp.ClientSession(f"{ui.url}/api/v1/", headers=headers) as http:

        async def call(method, path, **options):
            async with http.request(method, path, **options) as response:
                call.links = response.links
                return response.status, await response.json()

        yield call


async def test_only_health_needs_no_token_and_no_cookie_counts(ui, api, token):
    api_tokens.revoke(ui.settings.data_dir, token)
    for path, (method, _) in ROUTES.items():
        url = ui.url + path.replace("ID", "1")
        wanted = (200, None) if path.endswith("health") else (401, "unauthorized")
        async with ui.http.request(method, url, headers={"Origin": ui.url}) as signed_in:
            assert (signed_in.status, (await signed_in.json()).get("code")) == wanted
        assert (await api(method, url))[0] == wanted[0]


async def test_a_token_opens_no_page_and_is_not_on_the_disk(ui, token):
    async with aiohttp.request(
        "GET", f"{ui.url}/history", headers={"Authorization": f"Bearer {token}"}
    ) as page:
        assert page.status == 403
    for path in (ui.settings.data_dir / "api-tokens").iterdir():
        assert token not in path.name + path.read_text()


async def test_train_and_classify(taught, api):
    status, verdict = await api("POST", "classify", data=spam(1))
    assert (status, verdict["bucket"], verdict["score"] > 0.9) == (200, "spam", True)
    assert (await api("GET", "history"))[1] == []

    _, first = await api("POST", "train?bucket=Work", data=ham(1))
    _, again = await api("POST", "train?bucket=work", data=ham(1))
    assert (first["created"], first["learned"], again["created"], again["known"]) == (1, 1, 0, 1)
    found = [(it["name"], it["examples"]) for it in (await api("GET", "buckets"))[1]]
    assert found == [("inbox", 20), ("spam", 20), ("Work", 1)]


async def test_history_is_paged_while_mail_arrives(taught, api):
    ids = await taught.deliver(*map(ham, range(5)))
    seen, path = [], "history?limit=2"
    while path:
        seen += [it["id"] for it in (await api("GET", path))[1]]
        path = api.links.get("next", {}).get("url")
        await taught.deliver(ham(100 + len(seen)))
    assert seen == ids[::-1]


@pytest.mark.parametrize("body", [b'{"bucket": "SPAM"}', b'"spam"', b"spam\n"])
async def test_a_correction(taught, api, body):
    number, _ = await taught.deliver(ham(1), mail("Tulips"))
    _, row = await api("PUT", f"history/{number}/bucket", data=body)
    assert (row["verdict"], row["bucket"]) == ("inbox", "spam")
    assert (await api("GET", "stats"))[1]["corrections"] == 1
    assert (await api("GET", "history?bucket=spam"))[1] == [row]
    assert [it["subject"] for it in (await api("GET", "history?search=tulips"))[1]] == ["Tulips"]


async def test_errors_have_stable_codes(api):
    for method, path, body, wanted in [
        ("GET", "nothing", None, (404, "not_found")),
        ("DELETE", "stats", None, (405, "method_not_allowed")),
        ("GET", "history?limit=0", None, (400, "invalid_request")),
        ("GET", "history?bucket=lost", None, (400, "unknown_bucket")),
        ("POST", "classify", b"", (400, "not_mail")),
        ("POST", "train", ham(1), (400, "invalid_request")),
        ("POST", "train?bucket=a%0Ab", ham(1), (400, "invalid_request")),
        ("PUT", "history/1/bucket", b"spam", (404, "unknown_message")),
        ("PUT", f"history/{'9' * 20}/bucket", b"spam", (404, "unknown_message")),
        ("PUT", "history/ID/bucket", b"spam", (404, "unknown_message")),
        ("PUT", "history/1/bucket", b'{"bucket": 2}', (400, "invalid_request")),
        ("PUT", "history/1/bucket", b"x" * 5000, (413, "too_large")),
    ]:
        status, error = await api(method, path, data=body)
        assert (status, error["code"]) == wanted, path


async def test_an_oversized_body_is_refused_before_it_is_sent(ui, api, token, monkeypatch):
    url = URL(ui.url)
    reader, writer = await asyncio.open_connection(url.host, url.port)
    writer.write(
        f"POST /api/v1/classify HTTP/1.1\r\nHost: {url.authority}\r\n"
        f"Authorization: Bearer {token}\r\nContent-Length: {calls.MAX_MESSAGE + 1}\r\n\r\n".encode()
    )
    assert b" 413 " in await reader.readline()
    writer.close()

    async def chunks():
        yield ham(1) * 10

    monkeypatch.setattr(calls, "MAX_MESSAGE", 1000)
    assert (await api("POST", "classify", data=chunks()))[0] == 413
