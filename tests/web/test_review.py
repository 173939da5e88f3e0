from popfilter.config import Account
from popfilter.service.reports import history
from popfilter.service.teaching import buckets
from tests.support.letters import INBOX, SPAM, ham, mail, spam
from tests.support.web import record

REST = "form.finish [name=id]"


async def test_unsure_mail_comes_first_and_then_ham_that_may_have_been_struck(ui):
    await record(
        ui,
        ("sure ham", INBOX, 0.001),
        ("sure spam", SPAM, 0.999),
        ("doubtful ham", INBOX, 0.29),
        ("doubtful spam", SPAM, 0.9),
        ("unsure", None, 0.5),
    )
    subjects = (await ui.get("/review")).read(".subject")
    assert subjects[:3] == ["unsure", "doubtful spam", "doubtful ham"]


async def test_a_backlog_of_unsure_mail_does_not_hide_a_strike(ui):
    await record(ui, ("struck", SPAM, 0.7), *[("unsure", None, 0.5)] * 50)
    assert (await ui.get("/review")).read(".subject") == ["unsure"] * 20 + ["struck"]


async def test_the_rest_are_right_learns_only_what_is_on_the_screen(ui):
    unsure, wrong, *_ = await record(
        ui, ("unsure", None, 0.5), ("wrong", SPAM, 0.7), *[("fine", INBOX, 0.1)] * 30
    )
    before = await ui.get("/review")
    await record(ui, ("late", SPAM, 0.65))
    after = await ui.post("/file", id=wrong, bucket=INBOX, batch=before.values("[name=batch]")[0])
    assert after.read(".subject") == before.read(".subject")
    assert len(after.values(REST)) == 18

    done = await ui.post("/confirm", id=[unsure, *after.values(REST)])
    assert "Confirmed and learned 18 verdicts." in done.text
    assert await history.example_counts(ui.home) == {INBOX: 19}
    start, stop = done.values(".toast input")
    await ui.post("/undo", start=start, stop=stop)
    assert await history.example_counts(ui.home) == {INBOX: 1}


async def test_a_new_account_is_pointed_out_and_left_out_until_the_owner_knows_it(ui):
    account = Account("pop.odd.example", "eve")
    (number,) = await record(ui, ("no QUIT", INBOX, 0.1), account=account, known=False)
    await ui.post("/confirm", id=number)
    assert not (await ui.figures()).reviewed
    answer = await ui.get("/review")
    assert "A new account, eve at pop.odd.example" in answer.text
    assert not answer.values(REST)
    answer = await ui.post("/account/acknowledge", mailbox=account.mailbox)
    assert "new account" not in answer.text
    assert answer.values(REST)


async def test_a_removed_strangers_mail_no_longer_fills_the_page(ui):
    eve = Account("pop.odd.example", "eve")
    await record(ui, ("mine", INBOX, 0.01))
    await record(ui, *[("planted", SPAM, 0.7)] * 25, account=eve, known=False)
    await ui.post("/account/remove", mailbox=eve.mailbox)
    answer = await ui.get("/review")
    assert answer.read(".subject, .heading p") == ["1 message not reviewed", "mine"]


async def test_the_starter_is_announced_until_junk_is_confirmed(ui):
    numbers = await ui.deliver(*map(spam, range(30)), *map(ham, range(30)))
    assert "Running on the starter database" in (await ui.get("/review")).text
    await ui.post("/file", id=numbers[:30], bucket=SPAM)
    await ui.post("/file", id=numbers[30:], bucket=INBOX)
    await ui.services.classifier.settled()
    assert "starter database" not in (await ui.get("/review")).text


async def test_every_bucket_is_within_reach_and_junk_always_has_a_button(ui):
    await buckets.delete(ui.home, SPAM)
    for name in ("a", "b", "c", "d", "e", "f", "junk"):
        await buckets.create(ui.home, name, junk=name == "junk")
    await record(ui, ("unsure", None, 0.5))
    answer = await ui.get("/review")
    assert answer.read(".row .choices > .choice") == ["inbox", "a", "b", "junk"]
    assert len(set(answer.values(".row .choice"))) == 8


async def test_empty_pages_say_what_to_do(ui):
    assert "Set up your mail client" in (await ui.get("/review")).text
    assert "Set up an account" in (await ui.get("/history")).text
    assert "Set up an account" in (await ui.get("/dashboard")).text
    (number,) = await ui.deliver(mail())
    assert "Nothing to review" in (await ui.post("/file", id=number, bucket=INBOX)).text
    assert (await ui.get("/")).url.path == "/review"
