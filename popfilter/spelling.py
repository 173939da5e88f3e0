"""Plain spellings: text without the invisible, styled and look-alike letters that hide a word."""

import re
from enum import IntFlag
from functools import lru_cache
from itertools import filterfalse
from unicodedata import category, name, normalize

# Unicode's default ignorable code points, and the blank Braille pattern. This fits in a class.
INVISIBLE = (
    "\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)

# From Unicode's table of confusables (UTS 39).
_LOOK_ALIKES = {
    "a": "ɑΑαАаᎪꓮ",
    "b": "ΒВЬᏏᏴꓐ",
    "c": "СсᏟⲤⲥꓚ",
    "d": "ԁᎠᏧꓒꓓ",
    "e": "ΕЕеҽᎬꓰ",
    "f": "Ϝքꓝ",
    "g": "ɡԌցᏀᏳꓖ",
    "h": "ΗНһհᎻᏂⲎꓧ",
    "i": "ɩιіΙІӀᎥꓲⲒ",
    "j": "ͿϳЈјᎫꓙ",
    "k": "ΚКᏦⲔꓗ",
    "l": "ǀӏᏞꓡ",
    "m": "ΜМᎷⲘꓟ",
    "n": "ΝոռⲚꓠ",
    "o": "ΟοσОоՕօⲞⲟꓳ",
    "p": "ΡρРрᏢⲢⲣꓑ",
    "q": "ԛԚգզ",
    "r": "ᎡᏒⲅꓣ",
    "s": "ЅѕՏᏕᏚꓢ",
    "t": "ΤТᎢⲦꓔ",
    "u": "υՍսꓴ",
    "v": "νѴѵᏙꓦ",
    "w": "ѡԜԝաᎳᏔꓪ",
    "x": "ΧХхⲬꓫ",
    "y": "ΥγУуҮүᎩᎽⲨꓬ",
    "z": "ΖᏃꓜ",
}
_TO_LATIN = {ord(twin): letter for letter, twins in _LOOK_ALIKES.items() for twin in twins}
# In this order, so that a Russian or Greek word with a Latin letter in it stays what it is.
_READINGS = (
    (_TO_LATIN, re.compile("[A-Za-z\xc0-\u024f]+")),
    (str.maketrans("aceopxykABCEHKMOPTXY", "асеорхукАВСЕНКМОРТХУ"), re.compile("[\u0400-\u052f]+")),
    (str.maketrans("aiouvABEHIKMNOPTXYZ", "αιουνΑΒΕΗΙΚΜΝΟΡΤΧΥΖ"), re.compile("[\u0386-\u03ce]+")),
    # These only resemble a small capital, or a letter in some typefaces.
    (_TO_LATIN | str.maketrans("вгкмнптьεηκτχω", "brkmhntbenktxw"), re.compile("[A-Za-z]+")),
)

_INVISIBLE = re.compile(f"[{INVISIBLE}]+")
# Persian and the scripts of India need invisible joiners. Latin, Greek and Cyrillic do not.
_SPLIT_WORD = re.compile(f"[A-Za-z\xc0-\u052f][{INVISIBLE}]++[A-Za-z\xc0-\u052f]")
_STYLED = re.compile(r"LATIN (?:LETTER SMALL CAPITAL|(?:CAPITAL|SMALL) LETTER) ([A-Z])$")
_STRAY_MARKS = re.compile("(?<=[A-Za-z])[\u0300-\u036f\u20d0-\u20ff]+")
_LETTERS = re.compile(r"[^\W\d_]{2,}")
_LATIN = re.compile("[A-Za-z]")
_LONGEST_CACHED = 40


class Disguise(IntFlag):
    INVISIBLE = 1  # characters inside a word
    STYLED = 2  # wide, bold, circled or small capital letters
    LOOK_ALIKE = 4  # letters from another script


def plain_spelling(text: str) -> str:
    """Letters may change their case."""
    return undisguised(text)[0]


def undisguised(text: str) -> tuple[str, int]:
    """The plain spelling, and the disguises that it was found in."""
    if text.isascii():
        return text, 0
    chunks, respelt, found = text.split(" "), {}, 0
    for chunk in set(filterfalse(str.isascii, chunks)):
        plain, disguises = (_cached if len(chunk) <= _LONGEST_CACHED else _undisguised)(chunk)
        found |= disguises
        if plain != chunk:
            respelt[chunk] = plain
    return " ".join(map(respelt.get, chunks, chunks)) if respelt else text, found


def _undisguised(chunk: str) -> tuple[str, int]:
    found = Disguise.INVISIBLE.value if _SPLIT_WORD.search(chunk) else 0
    visible = normalize("NFC", _INVISIBLE.sub("", chunk))
    plain = _STRAY_MARKS.sub("", normalize("NFC", "".join(map(_unstyled, visible))))
    if not _LATIN.search(plain):
        return plain, found
    # One alone is an ordinal, a unit or a ligature.
    if len(_LATIN.findall(plain)) > len(_LATIN.findall(visible)) + 2:
        found |= Disguise.STYLED.value
    whole = plain if plain.isascii() else _LETTERS.sub(_in_one_script, plain)
    return whole, found | Disguise.LOOK_ALIKE.value * (whole != plain)


_cached = lru_cache(maxsize=8192)(_undisguised)


@lru_cache(maxsize=8192)
def _unstyled(character: str) -> str:
    """Signs such as ™ and ½ are left alone, since they would join the word before them."""
    if styled := _STYLED.search(name(character, "")):
        return character if character.isascii() else styled[1].lower()
    is_letter_or_digit = character.isalpha() or category(character) == "Nd"
    return normalize("NFKC", character) if is_letter_or_digit else character


def _in_one_script(word: re.Match[str]) -> str:
    letters = word[0]
    if letters.isascii() or not _LATIN.search(letters):
        return letters
    for twins, script in _READINGS:
        if script.fullmatch(reading := letters.translate(twins)):
            return reading
    return letters
