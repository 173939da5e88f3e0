from itertools import permutations

import pytest

from popfilter.config import Classifier
from popfilter.engine.model import Model
from popfilter.engine.policy.magnets import normalised
from popfilter.mail.extract import extract
from popfilter.models import Bucket, Magnet, MagnetField, PopfilterError
from popfilter.service.learning.judge import Judge


def deciding(rules, header):
    fields = [(MagnetField(field), value) for field, value in rules]
    magnets = [Magnet(n, f, normalised(f, value), 1) for n, (f, value) in enumerate(fields)]
    judge = Judge(Model("graham"), {1: Bucket(1, "inbox", False)}, magnets, Classifier())
    magnet = judge.verdict(extract(f"{header}\n\nText.\n".encode())).magnet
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
        ("subject", "发票", "Subject: 代开发票优惠", True),
        ("subject", "Grüße", "Subject: =?iso-8859-1?q?Gr=FC=DFe?=", True),
        ("list-id", "dev.example.org", "List-Id: Developers <dev.example.org>", True),
        ("list-id", "dev.example.org", "List-Id: dev.example.org <other.example.org>", False),
    ],
)
def test_matching(field, value, header, fits):
    assert bool(deciding([(field, value)], header)) == fits


def test_the_most_specific_wins():
    header = "From: Ann <ann@mail.example.com>\nList-Id: <dev.example.org>\nSubject: big sale"
    order = [
        ("from", "ann@mail.example.com"),
        ("list-id", "dev.example.org"),
        ("from", "@mail.example.com"),
        ("from", "mail.example.com"),
        ("from", "example.com"),
        ("name", "ann"),
        ("subject", "big sale"),
        ("subject", "sale"),
    ]
    for pair in permutations(order, 2):
        assert deciding(pair, header) == min(pair, key=order.index)


@pytest.mark.parametrize("typed", ["", "ann", "ann@", "two words.com", "a" * 300 + ".com"])
def test_what_is_no_address_is_refused(typed):
    with pytest.raises(PopfilterError):
        normalised(MagnetField.FROM, typed)
