"""One message, as text, with the reasons for its verdict. The link in the mail opens this."""

import asyncio
import re
from contextlib import suppress

from popfilter.engine.features.clues import in_words
from popfilter.engine.features.passages import passages
from popfilter.engine.policy.decision import REASONS
from popfilter.engine.results import Clue, Explanation, Place
from popfilter.mail.headers import header_fields
from popfilter.markup import Markup
from popfilter.models import Extract
from popfilter.service.accounts import account_list
from popfilter.service.learning.judge import Judge
from popfilter.service.reports import history
from popfilter.service.teaching import magnets
from popfilter.spelling import INVISIBLE, plain_spelling
from popfilter.text import whole_words
from popfilter.web.context import PageContext, Response
from popfilter.web.pages.filing import choices

_MARKED = 20  # deciding words that are coloured in the text
_LISTED = 8  # each way
_FAINT = 0.005  # would be shown as 0.00
_PATIENCE = 2.0  # seconds that the page waits for a rebuild
_FIRST_TEXT_LIMIT = 8192  # where the first release cut a text, without noting it
_WORD = re.compile(rf"[\w{INVISIBLE}]++")


async def show(context: PageContext) -> Response:
    typed = context.request.query.get("view", "")
    try:
        number = int(typed) if re.fullmatch("[0-9]{1,16}", typed) else -1
        message, extract = await history.message(context.home, number)
    except history.UnknownMessageError:
        return await context.error(
            404,
            "popfilter has no record of this message",
            "The link may be cut short, or come from another popfilter, from POPFile or from "
            "before a restore. Your mail client's copy is unaffected. To teach the filter, save "
            "the message as a file and upload it under Training.",
        )
    classifier = context.services.classifier
    if extract:
        await classifier.refresh()
        with suppress(TimeoutError):  # the page then catches up by itself
            await asyncio.wait_for(classifier.settled(), _PATIENCE)
    rules = await magnets.current(context.home)
    return await context.page(
        "message.html",
        message=message,
        extract=extract,
        choices=await choices(context),
        accounts=await account_list.read(context.home),
        magnet=next((rule for rule in rules if rule.id == message.magnet_id), None),
        reasons=REASONS,
        **(_reading(classifier.judge, extract) if extract else {}),
    )


def _reading(judge: Judge, extract: Extract) -> dict[str, object]:
    explanation, judgement = judge.explain(extract), judge.judgement(extract)
    weights: dict[Place, dict[str, float]] = {place: {} for place in Place}
    for clue in explanation.clues[:_MARKED]:
        if abs(clue.weight) >= _FAINT:
            weights[clue.place][clue.text] = clue.weight
    shares = {bucket: judgement.shares.get(bucket.id, 0.0) for bucket in judge.buckets.values()}
    junk = [clue for clue in explanation.clues if clue.weight >= _FAINT][:_LISTED]
    good = [clue for clue in explanation.clues if clue.weight <= -_FAINT][:_LISTED]
    markup = Markup.parse(extract.markup)

    def rows(clues: list[Clue]) -> list[tuple[str, str, bool, float]]:
        return [(*in_words(clue), _can_look_up(judge, clue), clue.weight) for clue in clues]

    return {
        "explanation": explanation,
        "today": judgement.verdict,
        "shares": sorted(shares.items(), key=lambda share: -share[1]),
        "for_junk": rows(junk),
        "for_good": rows(good),
        "for_bucket": rows(explanation.bucket_clues[:_LISTED]),
        "facts": list(dict.fromkeys(passages(extract).facts)),
        "terms": _terms(explanation, junk, good),
        "subject": marked(extract.subject, weights[Place.SUBJECT]),
        "text": marked(re.sub(r"\n\s*\n", "\n\n", extract.text.strip()), weights[Place.BODY]),
        "markup": markup,
        "partial": markup.partial or len(extract.text) == _FIRST_TEXT_LIMIT,
        "fields": [
            (name, value, weights[Place.FIELD].get(name.lower(), 0))
            for name, value in header_fields(extract.header)
        ],
    }


def _can_look_up(judge: Judge, clue: Clue) -> bool:
    """A word that was never learned can still weigh, by the runs of letters that it shares."""
    is_word = clue.place not in (Place.FIELD, Place.EVIDENCE)
    return is_word and judge.word(clue.text).spam_ratio is not None


def _terms(explanation: Explanation, junk: list[Clue], good: list[Clue]) -> dict[str, float]:
    """Rounded as they are printed. What rounding leaves over goes with the weaker clues."""
    listed = {
        "like junk, as listed": sum(round(clue.weight, 2) for clue in junk),
        "like good mail, as listed": sum(round(clue.weight, 2) for clue in good),
    }
    rest = {name: round(weight, 2) for name, weight in explanation.remainder.items()}
    weaker = round(explanation.log_odds, 2) - sum(listed.values()) - sum(rest.values())
    terms = listed | {"all weaker clues": weaker} | rest
    return {name: weight for name, weight in terms.items() if abs(weight) >= _FAINT}


def marked(text: str, weights: dict[str, float]) -> list[tuple[str, float]]:
    """The text in pieces, each with its weight, which is 0 between the deciding words."""
    spellings = {word: plain_spelling(word).lower() for word in _WORD.findall(text)}
    weights = weights | {
        word.lower(): weights[plain] for word, plain in spellings.items() if plain in weights
    }
    pieces = (
        re.split(f"({whole_words(*weights)})", text, flags=re.IGNORECASE) if weights else [text]
    )
    return [
        (piece, weights.get(piece.lower(), 0) if n % 2 else 0) for n, piece in enumerate(pieces)
    ]
