import pytest

from popfilter.mail.headers import addresses, decode_value, header_fields


def test_fields_come_in_order_unfolded_and_decoded():
    header = b"B: one\n\ttwo\nnot a field\nA : =?iso-8859-1?q?caf=E9?=\nB:\n"
    assert header_fields(header) == [("B", "one two"), ("A", "café"), ("B", "")]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("Grüße".encode(), "Grüße"),
        (b"Gr\xfc\xdfe", "Grüße"),
        (b"=?utf-8?q?a?= =?utf-8?b?Yg==?=", "ab"),
        (b"Re:x=?koi8-r?b?xME=?=", "Re:xда"),
        (b"=?NONE?B?VEVTVA=?=", "TEST"),
        (b"=?utf-8?q?a=0D=0AB:_c?=", "a B: c"),
        (b"is 1 =? 2", "is 1 =? 2"),
    ],
)
def test_values(value, text):
    assert decode_value(value) == text


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (b"Bob <BOB@Example.com>, c@d.example", [("Bob", "bob@example.com"), ("", "c@d.example")]),
        ('"Иван Петров" <a@b.example>'.encode("cp1251"), [("Иван Петров", "a@b.example")]),
        (b"team: a@b.example;", [("", "a@b.example")]),
        (b"Smith, Bob <bob@example.com>", [("Smith, Bob", "bob@example.com")]),
        (b"The list <talk.lists.example>", [("The list", "talk.lists.example")]),
        (b"undisclosed-recipients:;", []),
    ],
)
def test_addresses(value, expected):
    assert addresses(b"Cc: x@y.example\nTO: %b\n" % value, "to") == expected


@pytest.mark.parametrize(
    "value",
    [
        b'"boss@work.example" <evil@bad.test>',
        b'"<boss@work.example>" <evil@bad.test>',
        b"boss@work.example <evil@bad.test>",
        b"evil@bad.test (boss@work.example)",
        b"=?utf-8?q?=3Cboss=40work.example=3E=2C?= <evil@bad.test>",
        b'a, "<boss@work.example>" <evil@bad.test>',
    ],
)
def test_a_name_never_passes_for_an_address(value):
    assert [address for _, address in addresses(b"From: %b\n" % value, "from")] == ["evil@bad.test"]
