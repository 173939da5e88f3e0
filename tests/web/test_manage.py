"""Buckets, training and uploads."""

import asyncio
import re

import aiohttp
from yarl import URL

from popfilter.models import Bucket
from popfilter.service.reports import history
from popfilter.service.teaching import buckets, uploads
from tests.support.letters import INBOX, SPAM, ham, mbox, spam
from tests.support.web import running


async def test_a_bucket_is_created_changed_merged_and_deleted(taught):
    ui = taught
    await ui.post("/buckets/create", name="work")
    assert "already a bucket" in (await ui.post("/buckets/create", name="Work")).text
    options = {"colour": "#123456", "junk": "true", "quarantine": "true"}
    answer = await ui.post("/bucket/save", id=3, name="ads", **options)
    assert "Change any mail client rule that looks for “work” to “ads”" in answer.text
    assert (await buckets.current(ui.home))[3] == Bucket(3, "ads", True, "#123456", False, True)

    await ui.post("/bucket/merge", id=SPAM, into=3)
    await ui.post("/bucket/empty", id=INBOX)
    assert await history.example_counts(ui.home) == {3: 20}
    assert (await ui.post("/bucket/delete", id=3)).read(".row .bucket") == ["inbox"]
    assert "needs a bucket that is not junk" in (await ui.post("/bucket/delete", id=INBOX)).text


async def test_words_are_looked_up_and_examples_erased(taught):
    ui = taught
    await ui.deliver()
    answer = await ui.get("/training", word="Casino", bucket=SPAM)
    assert float(answer.read("#word b")[0]) > 0.9
    assert "has not met" in (await ui.get("/training", word="qzxjvw")).text
    await ui.post("/training/erase", position=answer.values("[name=position]")[:5])
    assert await history.example_counts(ui.home) == {INBOX: 20, SPAM: 15}
    await ui.post("/training/afresh")
    assert await history.example_counts(ui.home) == {}


async def upload(ui, bucket, files):
    form = aiohttp.FormData({"bucket": str(bucket)}, quote_fields=False, default_to_multipart=True)
    for name, content in files.items():
        form.add_field("mail", content, filename=name)
    headers = {"Origin": ui.url, "Referer": f"{ui.url}/training"}
    answer = await ui.ask("POST", "/training/upload", data=form, headers=headers)
    while answer.tree.css("#upload[data-live]"):
        answer = await ui.get("/training")
    waiting = answer.tree.css("select[name=row]")
    assert (ui.settings.data_dir / ".popfilter-uploads").exists() == bool(waiting)
    return answer


async def test_uploads_are_learned_and_what_is_not_mail_is_named(ui):
    files = {"Junk": mbox(map(spam, range(300))), "../one.EML": spam(0), "old.pst": b"!BDN...."}
    answer = await upload(ui, SPAM, files)
    assert "Learned 300 messages as spam. Already known: 1." in answer.text
    assert answer.read("#upload .problem")[0].startswith("old.pst is an Outlook data file")
    assert await history.example_counts(ui.home) == {SPAM: 300}
    assert "Choose one or more" in (await upload(ui, SPAM, {})).text
    assert "no longer exists" in (await upload(ui, 99, files)).text


async def test_an_upload_past_the_limit_is_refused_before_it_is_sent(ui, monkeypatch):
    url, (cookie,) = URL(ui.url), ui.http.cookie_jar
    reader, writer = await asyncio.open_connection(url.host, url.port)
    writer.write(
        f"POST /training/upload HTTP/1.1\r\nHost: {url.authority}\r\nOrigin: {url}\r\n"
        f"Cookie: {cookie.key}={cookie.value}\r\nContent-Length: {uploads.MAX_BYTES + 1}\r\n"
        "Content-Type: multipart/form-data; boundary=x\r\n\r\n".encode()
    )
    assert b"An upload may hold up to 2 GB" in await reader.readuntil(b"</html>")
    writer.close()

    monkeypatch.setattr(uploads, "MAX_FILES", 2)
    answer = await upload(ui, INBOX, {f"{n}.eml": ham(n) for n in range(3)})
    assert (answer.status, await history.example_counts(ui.home)) == (400, {})


async def test_a_broken_upload_is_refused(ui):
    headers = {"Origin": ui.url, "Content-Type": "multipart/form-data; boundary=x"}
    part = '--x\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n{}'
    begun = part.format("bucket", "", "2\r\n") + part.format("mail", '; filename="a"', "From: a")
    for body in ("", "nonsense", begun):
        answer = await ui.ask("POST", "/training/upload", data=body.encode(), headers=headers)
        assert "did not arrive whole" in answer.text
    assert not (ui.settings.data_dir / ".popfilter-uploads").exists()


async def test_a_restart_in_mid_upload_leaves_word_of_what_was_learned(settings):
    form = aiohttp.FormData({"bucket": str(INBOX)})
    form.add_field("mail", mbox(map(ham, range(19_000))), filename="Inbox")
    async with running(settings) as ui:
        await ui.ask("POST", "/training/upload", data=form, headers={"Origin": ui.url})
        while "Learning: 0 " in (await ui.get("/training")).text:
            await asyncio.sleep(0.02)
    async with running(settings) as ui:
        said = (await ui.get("/training")).read("#upload")[0]
        learned = int(re.search(r"Learned ([\d,]+)", said)[1].replace(",", ""))
        assert "stopped in the middle" in said
        assert 0 < learned <= (await history.example_counts(ui.home))[INBOX]
        assert (await ui.post("/training/upload/close", "/training")).read("#upload") == [""]


async def test_a_plan_is_answered_once_and_never_from_an_old_tab(ui):
    old = await upload(ui, "folders", {"Clubs": mbox([ham(1)])})
    new = await upload(ui, "folders", {"Taxes": mbox([ham(2)])})
    old_id, new_id = (it.values("#upload [name=id]")[0] for it in (old, new))
    assert "no longer here" in (await ui.post("/training/upload/accept", id=old_id)).text
    await ui.post("/training/upload/close", id=old_id)
    for _ in range(2):
        answer = await ui.post("/training/upload/accept", "/training", id=new_id, row="0:taxes")
    while answer.tree.css("#upload[data-live]"):
        answer = await ui.get("/training")
    assert await history.example_counts(ui.home) == {3: 1}
