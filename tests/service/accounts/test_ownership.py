"""An account that only the mail client knows becomes the owner's by their corrections."""

from popfilter.config import Account, Settings
from popfilter.models import LINK_FIELD, VERDICT_FIELD
from popfilter.service.accounts import account_list, editing
from popfilter.service.teaching import labelling
from popfilter.store.sql import rows
from tests.support.letters import INBOX, SPAM, ham, spam
from tests.support.pop3_server import Pop3Server
from tests.support.web import record_in, running

ANN, EVE = Account("pop.example.com", "ann"), Account("pop.odd.example", "eve")


async def strangers(home):
    return [mailbox for mailbox, it in (await account_list.read(home)).items() if it.stranger]


async def correct(home, account, count=1):
    numbers = await record_in(home, *[("offer", INBOX, 0.1)] * count, account=account)
    return await labelling.label(home, numbers, SPAM)


async def test_a_login_in_popfiles_form_catches_spam_after_corrections_alone(tmp_path):
    async def fetch(start):
        mail = [(spam if n % 5 == 0 else ham)(n) for n in range(start, start + 60)]
        with Pop3Server(mail) as server:
            return await ui.fetch(f"127.0.0.1:{server.port}:ann")

    async with running(Settings(tmp_path)) as ui:
        for missed in (await fetch(0))[::5]:
            await ui.post("/file", id=missed[LINK_FIELD].rpartition("=")[2], bucket=SPAM)
        await ui.services.classifier.settled()
        junk = [it[VERDICT_FIELD] == "spam" for it in await fetch(60)]
        assert not await strangers(ui.home)
    assert sum(junk) == sum(junk[::5]) >= 10


async def test_only_the_first_account_to_be_corrected_is_trusted_at_once(home):
    await record_in(home, ("planted", INBOX, 0.1), account=EVE)
    first = await correct(home, ANN)
    assert await strangers(home) == [EVE.mailbox]
    await labelling.undo(home, first.positions)
    assert len(await strangers(home)) == 2
    await correct(home, ANN)
    await correct(home, EVE, 20)
    assert await strangers(home) == [EVE.mailbox]


async def test_beside_a_configured_account_it_takes_corrections_on_two_days(home):
    await editing.save(home, "ann", ANN)
    await correct(home, EVE, 20)
    assert await strangers(home) == [EVE.mailbox]
    async with home.database.writing() as sql:
        await rows(sql, "UPDATE labels SET at = at - 2 * 86400")
    await correct(home, EVE)
    assert not await strangers(home)
