import pytest

from popfilter.spelling import Disguise, undisguised


@pytest.mark.parametrize(
    ("text", "plain", "disguise"),
    [
        ("pri\u200bze w\u2060in\xadner", "prize winner", Disguise.INVISIBLE),
        ("по\u200dдарок", "подарок", Disguise.INVISIBLE),
        ("ｐｒｉｚｅ 𝗽𝗿𝗶𝘇𝗲 𝓅𝓇𝒾𝓏ℯ", "prize prize prize", Disguise.STYLED),
        ("ᴘʀɪᴢᴇ ⓟⓡⓘⓩⓔ 🅿🆁🅸🆉🅴", "prize prize prize", Disguise.STYLED),
        ("p̲r̲i̲z̲e̲", "prize", 0),
        ("рrіzе РауРаl Micrοsοft", "prize paypal microsoft", Disguise.LOOK_ALIKE),
        ("пoдapок", "подарок", Disguise.LOOK_ALIKE),
        ("gеschäft", "geschäft", Disguise.LOOK_ALIKE),
        ("bıtcoın", "bıtcoın", 0),
        ("cafe\u0301", "café", 0),
    ],
)
def test_disguises_are_seen_through(text, plain, disguise):
    found, disguises = undisguised(text)
    assert (found.lower(), disguises) == (plain, disguise)


@pytest.mark.parametrize(
    "text",
    [
        "сорок роса а оса",
        "και το νέο",
        "IT-компания",
        "Größe Łódź",
        "Acme™ 5μm ½",
        "日本語のiPhone",
    ],
)
def test_real_words_are_left_alone(text):
    assert undisguised(text) == (text, 0)
