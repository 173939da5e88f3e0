import pytest
from msgspec.structs import replace

from popfilter.config import Account
from popfilter.models import PopfilterError
from popfilter.service.accounts import account_list, editing
from popfilter.service.reports import dashboard, history
from popfilter.store import accounts, status
from tests.support.web import record_in

ANN = Account("pop.example.com", "ann")
MOVED = replace(ANN, host="mail.example.com")


async def fetch(home, account):
    await account_list.follow_configuration(home)
    ids = await record_in(home, ("Hello", 1, 0.1), account=account)
    async with home.database.writing() as sql:
        await status.note_fetches(sql, {account.mailbox: (1.0, 1)})
    return ids


async def titles(home):
    return [entry.title for entry in (await account_list.read(home)).values()]


async def owned(home):
    async with home.database.reading() as sql:
        return await accounts.owned(sql, home.settings.current)


def identity(home, account):
    return accounts.identity(home.database, home.settings.current, account.mailbox)


async def test_mail_of_an_unknown_account_is_a_strangers_however_the_fetch_ended(home):
    await record_in(home, ("No QUIT", 1, 0.1), account=ANN)
    assert (await account_list.read(home))[ANN.mailbox].stranger
    assert await owned(home) == {"filter"}
    await account_list.acknowledge(home, ANN.mailbox)
    assert not (await account_list.read(home))[ANN.mailbox].stranger
    assert ANN.mailbox in await owned(home)


@pytest.mark.parametrize("by_hand", [False, True])
async def test_a_removed_account_is_gone_and_its_mail_stays_the_owners(home, by_hand):
    await editing.save(home, "ann", ANN)
    await fetch(home, ANN)
    if by_hand:
        home.settings.replace("")
    else:
        await editing.remove(home, ANN.mailbox, "ann")
    assert await titles(home) == []
    assert ANN.mailbox in await owned(home)


async def test_a_removed_stranger_stays_one_and_returns_with_its_next_mail(home):
    await fetch(home, ANN)
    await editing.remove(home, ANN.mailbox)
    assert await titles(home) == []
    assert ANN.mailbox not in await owned(home)
    await record_in(home, ("Again", 1, 0.1), account=ANN)
    assert await titles(home) == ["ann at pop.example.com"]


@pytest.mark.parametrize("name", ["by hand", "ann", "renamed"])
async def test_an_edit_keeps_identity_and_history_and_resets_the_state(home, name):
    await editing.save(home, "ann", ANN)
    ids = await fetch(home, ANN)
    if name == "by hand":
        home.settings.update({("accounts", "ann", "host"): MOVED.host})
        assert identity(home, MOVED) == ANN.mailbox
    else:
        await editing.save(home, name, MOVED, "ann")
    (entry,) = (await account_list.read(home)).values()
    assert (entry.status.mailbox, entry.status.fetched_at) == (MOVED.mailbox, None)
    assert identity(home, MOVED) == ANN.mailbox
    assert (await history.message(home, ids[0]))[0].account == MOVED.mailbox
    assert (await dashboard.overall(home, dashboard.Scope(account=MOVED.mailbox))).messages == 1
    assert (await dashboard.overall(home, dashboard.Scope())).messages == 1


async def test_saving_what_was_there_keeps_the_state(home):
    await editing.save(home, "ann", ANN)
    await fetch(home, ANN)
    await editing.save(home, "ann", ANN)
    assert (await account_list.read(home))[ANN.mailbox].status.fetched == 1


async def test_a_name_is_not_taken_over_and_a_removed_account_is_not_revived(home):
    await editing.save(home, "ann", ANN)
    with pytest.raises(PopfilterError, match="already an account"):
        await editing.save(home, "ann", MOVED)
    await editing.remove(home, ANN.mailbox, "ann")
    with pytest.raises(PopfilterError, match="no longer exists"):
        await editing.save(home, "ann", MOVED, "ann")
