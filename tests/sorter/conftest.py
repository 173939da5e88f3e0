import contextlib

import pytest

from tests.support.dovecot import Dovecot
from tests.support.imap_server import ImapServer
from tests.support.imap_user import CuttableLink, ImapUser
from tests.support.sorting import DOVECOTS, configure, fill, sort


@pytest.fixture(scope="session")
def dovecot():
    """Gives the running Dovecot that has these settings, or that kind of DOVECOTS."""
    with contextlib.ExitStack() as stack:
        running = {}

        def of_kind(kind):
            if kind not in running:
                running[kind] = stack.enter_context(Dovecot(imap=DOVECOTS.get(kind, kind)))
            return running[kind]

        yield of_kind


@pytest.fixture
def kind():
    return "whole"


@pytest.fixture
def server(kind, dovecot):
    """The kind "scripted …" is the server in memory, with the capabilities that follow."""
    if kind.startswith("scripted"):
        with ImapServer(kind.removeprefix("scripted")) as scripted:
            yield scripted
    else:
        yield dovecot(kind)


@pytest.fixture
def link(server):
    with CuttableLink(server.imap_port) as running:
        yield running


@pytest.fixture
def new_user(server):
    with ImapUser(server) as user:
        yield user


@pytest.fixture
async def user(home, new_user, link):
    """Their account has a folder Lists, and has had its first pass."""
    fill(new_user)
    configure(home.settings, new_user, port=link.port, folders={"lists": "Lists"})
    await sort(home)
    return new_user
