import pytest
from msgspec.structs import replace

from popfilter.engine.features.extraction import features, features_of
from popfilter.engine.features.passages import passages
from popfilter.mail.extract import extract
from popfilter.markup import with_attachments
from tests.support.letters import ham, mail, spam

SHOP = "Shop <news@mail.shop.example>"
HTML = "Content-Type: text/html\n"
CHECKED = "Authentication-Results: mx.provider.example; "


def facts(**parts):
    return passages(extract(mail(**{"sender": SHOP} | parts))).facts


@pytest.mark.parametrize(
    ("parts", "fact"),
    [
        ({"extra": f"{CHECKED}dkim=pass header.d=shop.example\n"}, "proven mail from shop.example"),
        ({"extra": f"{CHECKED}dkim=pass header.d=esp.example\n"}, "signed by another domain"),
        ({"extra": f"{CHECKED}dmarc=fail\n"}, "DMARC check: fail"),
        ({"extra": "Return-Path: <b@shop.example>\n"}, "bounces go to the From domain"),
        ({"extra": 'Reply-To: "a@shop.example" <a@x.test>\n'}, "replies go to another domain"),
        ({"sender": '"help@bank.example" <a@x.test>'}, "the sender's name claims another domain"),
        ({"sender": "PayPаl.com <a@x.test>"}, "the sender's name claims another domain"),
        ({"sender": "Bank <a@x.test>"}, "the sender's name is unlike the From domain"),
        ({"extra": "List-Unsubscribe-Post: x\n"}, "offers to unsubscribe in one click"),
        ({"extra": "X-Spam-Status: Yes, score=6.1\n"}, "the provider calls it spam"),
        ({"extra": "X-Spam-Score: 6.1\n"}, "the provider's spam score is 5 or more"),
        ({"extra": "X-Microsoft-Antispam: BCL:7;\n"}, "the provider's bulk level is 5 or more"),
        ({"body": "See http://203.0.113.9/a."}, "links to 203.0.113.9"),
        ({"subject": "Re: you"}, "looks like a reply, but answers nothing"),
        ({"subject": "𝐏𝐫𝐢𝐳𝐞"}, "styled letters in place of plain ones in the sender or subject"),
        ({"body": "pri\u200bze"}, "invisible characters inside words in the text"),
        (
            {"extra": HTML, "body": '<a href="http://x.test">bank.example</a>'},
            "a link shows one address and leads to another domain",
        ),
        (
            {"extra": HTML, "body": '<a href="http://www.shop.example/a">Buy</a>'},
            "all of its links lead to the From domain",
        ),
    ],
)
def test_a_fact_is_found_where_it_holds(parts, fact):
    assert fact in facts(**parts)
    assert fact not in facts()


def test_a_long_header_pushes_nothing_out():
    signatures = "".join(f"X-Provider-Data-{n}: {'aB3d' * 500}\n" for n in range(25))
    top = f"{CHECKED}dmarc=pass\nX-Spam-Flag: YES\n".encode()
    plain, long = (passages(extract(top + mail(extra=extra))) for extra in ("", signatures))
    assert long == plain
    assert long.authenticated


def test_a_disguise_changes_no_word():
    plain, disguised = (extract(mail(body=it)) for it in ("a cash prize", "a ｃａｓｈ рri\xadze"))
    assert list(features("margin", disguised).words()) == list(features("margin", plain).words())


def test_attachments_that_were_listed_after_the_verdict_change_no_feature():
    message = extract(ham(1))
    listed = replace(message, markup=with_attachments(message.markup, ["image/png a.png"]))
    assert passages(listed) == passages(message)


@pytest.mark.parametrize("engine", ["margin", "graham"])
def test_a_batch_gives_each_message_the_features_that_it_has_alone(engine):
    messages = [b"", b"a", ham(1), b"", spam(2), *[mail(body="word 中文 " * 2000)] * 40, b"To: a"]
    extracts = list(map(extract, messages))
    for found, message in zip(features_of(engine, extracts), extracts, strict=True):
        alone = features(engine, message)
        assert (found.keys.tolist(), found.edges) == (alone.keys.tolist(), alone.edges)
    assert not len(features_of(engine, []))
