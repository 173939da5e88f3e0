import sqlite3
from contextlib import closing
from itertools import permutations
from pathlib import Path

import pytest

from popfilter import store
from popfilter.config import Settings
from popfilter.engine.policy.magnets import normalised
from popfilter.mail.extract import extract
from popfilter.models import Bucket, Magnet, MagnetField, PopfilterError
from popfilter.service.home import open_home
from popfilter.service.learning.magnet_matching import MagnetMatcher
from popfilter.service.teaching import magnets as service

BUCKETS = {1: Bucket(1, "inbox", False), 2: Bucket(2, "spam", True)}


def match(magnets, header, account=""):
    message = extract(f"{header}\n\nText.\n".encode())
    return MagnetMatcher(magnets, BUCKETS).match(message, account)


def deciding(rules, header):
    fields = [(MagnetField(field), value) for field, value in rules]
    magnets = [Magnet(n, f, normalised(f, value), 1) for n, (f, value) in enumerate(fields)]
    magnet = match(magnets, header)
    return magnet and rules[magnet.id]


@pytest.mark.parametrize(
    ("field", "value", "header", "fits"),
    [
        ("from", "Ann@Example.com", "From: Ann <ANN@example.COM>", True),
        ("from", "Ann <ann@example.com>", "From: ann@example.com", True),
        ("from", "ann@example.com", "From: joann@example.com", False),
        ("from", "ann@example.com", "From: ann@example.com.evil.test", False),
        ("from", "ann@example.com", 'From: "ann@example.com" <x@evil.test>', False),
        ("from", "ann@example.com", "From: ann@example.com <x@evil.test>", False),
        ("from", "ann@example.com", "From: =?utf-8?q?=3Cann=40example.com=3E?= <x@e.test>", False),
        ("from", "example.com", "From: a@example.com", True),
        ("from", "example.com", "From: a@mail.example.com", True),
        ("from", "example.com", "From: a@badexample.com", False),
        ("from", "example.com", "From: example.com", False),
        ("from", "@example.com", "From: a@example.com", True),
        ("from", "@example.com", "From: a@mail.example.com", False),
        ("from", ".example.com", "From: a@example.com", False),
        ("from", ".example.com", "From: a@mail.example.com", True),
        ("to", "b@example.com", "To: a@example.com,\n B <b@example.com>", True),
        ("cc", "b@example.com", "To: b@example.com", False),
        ("name", "ann lee", "From: Dr Ann  Lee <a@example.com>", True),
        ("name", "ann", "From: Joanna <ann@example.com>", False),
        ("subject", "[ILUG]", "Subject: Re:[ilug]kernel", True),
        ("subject", "sale", "Subject: Wholesale", False),
        ("subject", "sale", "Subject: Big sa\u200ble", True),
        ("subject", "发票", "Subject: 代开发票优惠", True),
        ("subject", "Grüße", "Subject: =?iso-8859-1?q?Gr=FC=DFe?=", True),
        ("list-id", "dev.example.org", "List-Id: Developers <dev.example.org>", True),
        ("list-id", "dev.example.org", "List-Id: dev.example.org <other.example.org>", False),
        ("from", "noreply@", "From: Shop <NoReply@shop.example>", True),
        ("from", "noreply@", "From: x-noreply@shop.example", False),
        ("from", "*@shop.*", "From: a@shop.co.uk", True),
        ("from", "*@shop.*", 'From: "a@shop.com" <x@evil.test>', False),
        ("from", "news-*@example.com", "From: news-eu@example.com", True),
        ("from", "news-*@example.com", "From: news-eu@example.com.evil.test", False),
        ("to", "*ilug*", "To: Irish Users <social@ilug.example>", True),
        ("to", "*irish users*", "To: Irish Users <social@ilug.example>", True),
        ("to", "*undisclosed*", "To: undisclosed-recipients:;", True),
        ("subject", "invoice", "Subject: Your invoices", False),
        ("subject", "invoice*", "Subject: Your invoices", True),
        ("subject", "voice*", "Subject: Your invoices", False),
        ("subject", "order * shipped", "Subject: Re: Order 12 has shipped today", True),
        ("subject", "***SPAM***", "Subject: ***SPAM*** cheap", True),
        ("subject", "***SPAM***", "Subject: About spam", False),
        ("subject", r"5\* hotel", "Subject: A 5* hotel", True),
        ("subject", r"5\* hotel", "Subject: 50 km to the hotel", False),
        ("subject", "a*" * 60 + "c*b", "Subject: c" + "a" * 900, False),
        ("list-id", "*-dev.*", "List-Id: Developers <tool-dev.example.org>", True),
        ("from", "jo@müller.example", "From: jo@xn--mller-kva.example", True),
        ("from", "xn--mller-kva.example", "From: jo@post.MÜLLER.example", True),
        ("from", "*@müller.*", "From: jo@xn--mller-kva.example", True),
        ("from", "bank.example", "From: jo@xn--bank-.example", False),
    ],
)
def test_matching(field, value, header, fits):
    assert bool(deciding([(field, value)], header)) == fits


def test_the_most_specific_wins():
    header = "From: Ann <ann@mail.example.com>\nList-Id: <dev.example.org>\nSubject: big sale"
    order = [
        ("from", "ann@mail.example.com"),
        ("list-id", "dev.example.org"),
        ("from", "a*@mail.example.com"),
        ("from", "@mail.example.com"),
        ("from", "mail.example.com"),
        ("from", "example.com"),
        ("from", "*example*"),
        ("name", "ann"),
        ("subject", "big sale"),
        ("subject", "sale"),
    ]
    for pair in permutations(order, 2):
        assert deciding(pair, header) == min(pair, key=order.index)


@pytest.mark.parametrize("typed", ["", "ann", "@", "two words.com", "a" * 300 + ".com"])
def test_what_is_no_address_is_refused(typed):
    with pytest.raises(PopfilterError):
        normalised(MagnetField.FROM, typed)


def test_a_magnet_for_one_account_wins_there_and_applies_nowhere_else():
    everywhere = Magnet(1, MagnetField.FROM, "example.com", 1)
    at_work = Magnet(2, MagnetField.FROM, "example.com", 2, "work")
    assert match([everywhere, at_work], "From: a@example.com", "work") == at_work
    assert match([everywhere, at_work], "From: a@example.com", "home") == everywhere
    assert match([at_work], "From: a@example.com") is None


@pytest.mark.parametrize(
    ("field", "value", "bucket", "result", "fits"),
    [
        ("from", "bank.example", 1, "pass", True),
        ("from", "bank.example", 1, "fail", False),
        ("name", "bank", 1, "fail", False),
        ("from", "bank.example", 2, "fail", True),
        ("subject", "statement", 1, "fail", True),
    ],
)
def test_a_sender_magnet_does_not_let_a_forgery_in(field, value, bucket, result, fits):
    header = (
        f"Authentication-Results: mx.provider.example; dmarc={result} header.from=bank.example\n"
        "Received: from out.elsewhere.test by mx.provider.example; Sat, 2 Jan 2027 09:00 +0000\n"
        "From: Bank <info@bank.example>\nSubject: Statement"
    )
    assert bool(match([Magnet(1, MagnetField(field), value, bucket)], header)) == fits


async def test_an_asterisk_in_a_magnet_of_schema_1_stays_an_asterisk(tmp_path):
    first = Path(store.__file__).with_name("migrations") / "01-first.sql"
    with closing(sqlite3.connect(tmp_path / "popfilter.db")) as sql:
        sql.executescript(
            f"""{first.read_text()} PRAGMA user_version = 1;
            INSERT INTO magnets VALUES (1, 'subject', '5* hotel', 2), (2, 'subject', 'gone', 2);
            DELETE FROM magnets WHERE id = 2;"""
        )
    async with open_home(Settings(tmp_path)) as home:
        stored = await service.current(home)
        assert (await service.save(home, MagnetField.SUBJECT, "new", 2)).id == 3
    assert match(stored, "Subject: A 5* hotel")
    assert not match(stored, "Subject: 50 km to the hotel")
