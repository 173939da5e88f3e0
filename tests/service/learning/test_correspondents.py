from popfilter.service.learning import correspondents
from popfilter.store import state

SENT = (
    b"From: Ann <ann@example.com>\r\n"
    b"To: Bob <Bob@Example.org>, ann@example.com, ann+notes@example.com\r\n"
    b"Cc: jo@xn--mller-kva.example,\r\n ann@work.example\r\nBcc: cy@example.net\r\n"
    b"\r\nTo: quoted@example.org\r\n"
)


async def current(home):
    async with home.database.reading() as sql:
        return await correspondents.current(sql, home.settings.current), await state.read(sql)


async def test_recipients_count_and_the_users_own_addresses_do_not(home):
    sent = correspondents.SentAddresses()
    sent.read(SENT)
    await sent.save(home)
    account = {"host": "pop.work.example", "user": "ann"}
    home.settings.update({("accounts", "work"): account})
    found, before = await current(home)
    assert found == {"bob@example.org", "jo@müller.example", "cy@example.net"}
    await sent.save(home)
    assert (await current(home))[1].revision == before.revision
