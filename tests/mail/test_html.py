import pytest

from popfilter.mail.extract import extract
from popfilter.markup import Markup


def read(html):
    it = extract(b"Content-Type: text/html; charset=utf-8\n\n" + html.encode())
    return it.text, Markup.parse(it.markup)


@pytest.mark.parametrize(
    "before",
    [
        "<!-->",
        "<!--->",
        "<!-- x --!>",
        "<style-x>",
        "<scripture>",
        '<img alt="<!--">',
        '<a title="a > b">',
        "<!--[if !mso]><!--><p><!--<![endif]-->",
        "<!--[if mso]><p>Outlook alone<![endif]-->",
        "<title>Title</title>",
        "<body><title>Title</title><style>p {color: red}</style>",
        "<style>\n" + ".a { margin: 0 }\n" * 15_000 + "</style>",
        '<img src="data:image/png;base64,' + "AAAA" * 60_000 + '">',
        '<p style="display: none; display: block">',
        '<td style="font-size:0px"><div style="font-size:13px">',
        "<style>@media (max-width: 480px) { .a { display: none } }</style><p class=a>",
        '<style>.a { display: none }</style><p class=a style="display: block">',
    ],
    ids=lambda before: before[:30],
)
def test_the_text_is_found_behind(before):
    assert read(before + "Your booking")[0] == "Your booking"


@pytest.mark.parametrize(
    "opening",
    [
        '<div style="DISPLAY : none !important">',
        '<div style="visibility:hidden">',
        '<div style="opacity: 0;">',
        '<div style="max-height:0;overflow:hidden">',
        '<div style="font-size:1px;color:#fff">',
        "<div hidden>",
        "<style>/* { */ p, div.pre { color: red; display: none }</style><div class=pre>",
    ],
)
def test_a_preheader_is_kept_apart(opening):
    text, markup = read(f"{opening}Big <b>sale</b>{'&zwnj;&nbsp;' * 90}</div><p>Your booking")
    assert (text, markup.hidden) == ("Your booking", "Big sale")


@pytest.mark.parametrize("padding", ["&zwnj;&nbsp;", "&#847; ", "&#8199;&#65279;&#847; ", "&shy;"])
def test_padding_that_is_not_hidden_is_dropped(padding):
    assert read(f"<p>{padding * 50}</p><p>Sale{padding * 50} today")[0] == "Sale today"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<table><tr><th>Room<td>2<td></td><tr><td></td><td>Total<td>€9", "Room 2\nTotal €9"),
        ("<table><tr><td><p>Total</p><td><div>€9</div></table>Thanks", "Total €9\nThanks"),
        ("<table><tr><td><h1>One</h1>two<br>three<table><tr><td>4<td>5", "One\ntwo\nthree\n4 5"),
        ("<a>one<div>two</div>three</a><center>four</center>5", "one\ntwo\nthree\nfour\n5"),
        ("<ol><li>one<li>two</ol><pre>a\n  b</pre>", "one\ntwo\na\nb"),
        ("vou<span hidden>xyz</span>cher", "voucher"),
        ('<body style="display:none">All there is', "All there is"),
        ("می\u200cخواهم", "می\u200cخواهم"),
    ],
)
def test_lines_are_the_readers(html, text):
    assert read(html)[0] == text


def test_links_are_unescaped_and_compared_with_their_text():
    _, markup = read(
        "<A HREF=' HTTP://evil.test/?a=1&amp;b=2'><b>www.bank.example</b></a>"
        '<a href="https://www.shop.example/x">shop.example</a><a href="mailto:a@b.example">Ann</a>'
        '<a href="https://bank.example@thief.test/">https://bank.example/login</a>'
    )
    assert markup.links[:2] == ["http://evil.test/?a=1&b=2", "https://www.shop.example/x"]
    assert markup.shown_as == [("bank.example", "evil.test"), ("bank.example", "thief.test")]


def test_tracking_links_leave_room_for_other_hosts():
    tracked = "".join(f'<a href="https://t.example/{n}{"x" * 400}">a</a>' for n in range(99))
    assert read(tracked + '<a href="https://last.example/">b</a>')[1].links[-1:] == [
        "https://last.example/"
    ]
