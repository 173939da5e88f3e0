import base64

import pytest

from popfilter.mail.extract import extract

RUSSIAN, GERMAN = "Заберите выигрыш и подарок", "Schöne Grüße aus München"


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("", "utf-8", RUSSIAN),
        ("", "cp1251", RUSSIAN),
        ("", "latin-1", "Un café noir"),
        ("US-ASCII", "utf-8", RUSSIAN),
        ("us-ascii", "latin-1", GERMAN),
        ("unknown-8bit", "utf-8", GERMAN),
        ("unknown-8bit", "latin-1", GERMAN),
        ("latin-1", "latin-1", GERMAN),
        ("iso-8859-1", "cp1252", "It’s €5"),
        ("cp932", "cp932", "髙橋さん①"),
        ("Shift_JIS", "cp932", "髙橋さん①"),
        ("cp949", "cp949", "똠방각하"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("gb2312", "gbk", "朱镕基"),
        ("ISO-2022-KR", "iso2022_kr", "안녕하세요"),
        ("iso-2022-jp", "iso2022_jp", "こんにちは"),
        ("utf-7", "utf-7", GERMAN),
        ("utf-16", "utf-16", GERMAN),
        ("", "utf-16", GERMAN),
        ("", "utf-8-sig", GERMAN),
    ],
)
def test_the_text_is_decoded(label, codec, text):
    charset = f'; charset="{label}"' if label else ""
    header = f"Content-Type: text/plain{charset}\nContent-Transfer-Encoding: BASE64;\n\n"
    assert extract(header.encode() + base64.encodebytes(text.encode(codec))).text == text


@pytest.mark.parametrize(
    "meta",
    [
        '<meta charset="koi8-r">',
        '<meta http-equiv=Content-Type content="text/html;charset=koi8-r">',
    ],
)
def test_a_charset_may_be_named_in_the_html_alone(meta):
    assert extract(f"Content-Type: text/html\n\n{meta}да".encode("koi8-r")).text == "да"


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("utf-8", "utf-8", RUSSIAN),
        ("iso-8859-1", "utf-8", GERMAN),
        ("utf-8", "latin-1", "café"),
        ("us-ascii", "koi8-r", RUSSIAN),
        ("gb2312", "gbk", "发票"),
        ("iso-2022-jp", "iso2022_jp", "請求書"),
    ],
)
def test_a_raw_header_is_decoded(label, codec, text):
    header = (
        f"From: {text} <a@b.example>\nSubject: {text}\nContent-Type: text/plain; charset={label}"
    )
    it = extract(header.encode(codec) + b"\n\nHello")
    assert (it.sender, it.subject) == (f"{text} <a@b.example>", text)


@pytest.mark.parametrize(
    ("value", "subject"),
    [
        ("=?UTF-8?Q?M=C3?=\n =?utf-8?b?pHJ6?=", "März"),
        ("=?shift_jis?q?=93=FA=96?= =?shift_jis?q?=7B?=", "日本"),
        ("=?iso-2022-jp?b?GyRCRnwbKEI=?= =?iso-2022-jp?b?GyRCS1wbKEI=?=", "日本"),
        ("=?latin-1?q?caf=E9?= =?koi8-r*ru?b?xME=?= now", "caféда now"),
        ("=?unknown-8bit?q?caf=E9_noir?=", "café noir"),
    ],
)
def test_encoded_words(value, subject):
    assert extract(f"Subject: {value}\n\n".encode()).subject == subject
