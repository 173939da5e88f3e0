import pytest
from hypothesis import given
from hypothesis import strategies as st

from popfilter.config import Account, Config, Network, Proxy
from popfilter.models import PopfilterError
from popfilter.proxy.user_name import find_account
from tests.support.invariants import check_login

HOME = Account("pop.example.com", "ann", port=1995, tls="none", ca_file="ca.pem")
CONFIG = Config(accounts={"home": HOME})


@pytest.mark.parametrize(
    ("login", "account"),
    [
        ("h.example:ann", Account("h.example", "ann")),
        ("h.example:110:ann", Account("h.example", "ann", 110)),
        ("h.example:ann:SSL", Account("h.example", "ann", tls="implicit")),
        ("h.example:ann:apop", Account("h.example", "ann", apop=True)),
        ("h.example:9:ann:Ssl,Apop", Account("h.example", "ann", 9, "implicit", True)),
        ("h.example:recent:ann@example.com", Account("h.example", "recent:ann@example.com")),
        ("h.example:995:recent:a:ssl", Account("h.example", "recent:a", 995, "implicit")),
        ("[::1]:110:ann", Account("::1", "ann", 110)),
        ("h.example:12345", Account("h.example", "12345")),
        ("h.example:12345:ssl", Account("h.example", "12345", tls="implicit")),
        ("h.example:ssl", Account("h.example", "ssl")),
        ("h.example:DOMAIN\\Ann Åberg", Account("h.example", "DOMAIN\\Ann Åberg")),
        ("home", HOME),
    ],
)
def test_logins(login, account):
    assert find_account(login, CONFIG) == account


@pytest.mark.parametrize(
    "login",
    [
        *("", "ann", "ann@example.com", "h:", ":ann", "h:110:", "h:0:ann", "h:65536:ann"),
        *("[::1:ann", "[x]:ann", "a b:ann", "h:ann\rDELE 1", "h:a\0", "h:\udcff", "h:\x1b[2J"),
        *("h:" + "a" * 256, "h:" + "9" * 5000 + ":ann", "[::1%\r]:ann"),
    ],
    ids=lambda login: ascii(login[:20]),
)
def test_a_bad_login_is_refused_with_what_to_type(login):
    with pytest.raises(PopfilterError, match="user name"):
        find_account(login, CONFIG)


def test_the_separator_is_a_setting():
    config = Config(Proxy(separator="#"))
    assert find_account("h#995#a:b#ssl", config) == Account("h", "a:b", 995, "implicit")


def test_one_mailbox_is_one_account_however_it_is_spelt():
    logins = ["home", "POP.example.com:Ann", "pop.example.com:1995:recent:ann:ssl"]
    assert {find_account(login, CONFIG).mailbox for login in logins} == {HOME.mailbox}


def test_an_old_login_takes_the_settings_of_its_configured_account():
    assert find_account("pop.example.com:ann", CONFIG) == HOME
    assert find_account("pop.example.com:ann:ssl", CONFIG).tls == "implicit"
    assert find_account("pop.example.com:110:ann", CONFIG).tls == "auto"
    assert find_account("pop.example.com:bob", CONFIG).tls == "auto"


def test_beyond_loopback_only_configured_accounts_are_served():
    config = Config(network=Network("0.0.0.0", "f.example", "c", "k"), accounts=CONFIG.accounts)
    assert find_account("home", config) == HOME
    with pytest.raises(PopfilterError, match="name of an account"):
        find_account("pop.example.com:bob", config)


@given(st.lists(st.sampled_from([":", "[", "]", "::1", "ssl", "995", "h"]) | st.text(max_size=3)))
def test_any_login_gives_an_account_or_a_plain_refusal(pieces):
    check_login("".join(pieces))
