"""One message, as text, with the reasons for its verdict. The link in the mail opens this."""

import re

from popfilter.mail.headers import header_fields
from popfilter.markup import Markup
from popfilter.models import Extract
from popfilter.service.accounts import account_list
from popfilter.service.learning.judge import Judge
from popfilter.service.reports import history
from popfilter.service.teaching import magnets
from popfilter.text import whole_words
from popfilter.web.context import PageContext, Response
from popfilter.web.pages.filing import choices

_MARKED = 20  # deciding words that are coloured in the text
_LISTED = 8  # each way
_FAINT = 0.005  # would be shown as 0.00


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
    rules = await magnets.current(context.home)
    return await context.page(
        "message.html",
        message=message,
        extract=extract,
        choices=await choices(context),
        accounts=await account_list.read(context.home),
        magnet=next((rule for rule in rules if rule.id == message.magnet_id), None),
        **(_reasons(context.services.classifier.judge, extract) if extract else {}),
    )


def _reasons(judge: Judge, extract: Extract) -> dict[str, object]:
    explanation = judge.explain(extract)
    weights: dict[str, dict[str, float]] = {"body": {}, "subject": {}, "field": {}, "markup": {}}
    for clue in explanation.clues[:_MARKED]:
        if abs(clue.weight) >= _FAINT:
            weights.setdefault(clue.place, {})[clue.text] = clue.weight
    judgement = judge.judgement(extract)
    shares = {bucket: judgement.shares.get(bucket.id, 0.0) for bucket in judge.buckets.values()}
    junk = [clue for clue in explanation.clues if clue.weight >= _FAINT][:_LISTED]
    good = [clue for clue in explanation.clues if clue.weight <= -_FAINT][:_LISTED]
    return {
        "explanation": explanation,
        "today": judgement.verdict,
        "shares": sorted(shares.items(), key=lambda share: -share[1]),
        "for_junk": junk,
        "for_good": good,
        "unlisted": sum(clue.weight for clue in explanation.clues if clue not in junk + good),
        "subject": marked(extract.subject, weights["subject"]),
        "text": marked(re.sub(r"\n\s*\n", "\n\n", extract.text.strip()), weights["body"]),
        "cut": Markup.parse(extract.markup).partial,
        "fields": [
            (name, value, weights["field"].get(name.lower(), 0))
            for name, value in header_fields(extract.header)
        ],
    }


def marked(text: str, weights: dict[str, float]) -> list[tuple[str, float]]:
    """The text in pieces, each with its weight, which is 0 between the deciding words."""
    pieces = (
        re.split(f"({whole_words(*weights)})", text, flags=re.IGNORECASE) if weights else [text]
    )
    return [
        (piece, weights.get(piece.lower(), 0) if n % 2 else 0) for n, piece in enumerate(pieces)
    ]
