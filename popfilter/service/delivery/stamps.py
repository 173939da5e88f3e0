"""What a verdict looks like in the message that the client gets."""

from popfilter.config import SubjectTag
from popfilter.models import (
    FLAG_FIELD,
    LINK_FIELD,
    SCORE_FIELD,
    VERDICT_FIELD,
    Stamp,
    Verdict,
)


def stamp(verdict: Verdict, message_id: int, web_url: str, style: SubjectTag) -> Stamp:
    link = f"{web_url}/jump_to_message?view={message_id}"
    fields = (
        (VERDICT_FIELD, verdict.name),
        *([(FLAG_FIELD, "YES")] if verdict.junk else []),
        (SCORE_FIELD, f"{verdict.score:.4f}"),
        (LINK_FIELD, link),
    )
    bucket = verdict.bucket
    tagged = bucket.subject_tag if bucket else style.unclassified
    tag = f"{style.left}{verdict.name}{style.right}"
    return Stamp(
        fields,
        subject_before=f"{tag} " if tagged and style.position == "start" else "",
        subject_after=f" {tag}" if tagged and style.position == "end" else "",
        quarantine=_notice(verdict, link) if bucket and bucket.quarantine else "",
    )


def _notice(verdict: Verdict, link: str) -> str:
    return (
        f'popfilter filed this message under "{verdict.name}", which is set to quarantine.\n'
        "The original is attached, unchanged. Open it only if you trust it.\n\n"
        f"To read it safely as text, or to correct the verdict:\n{link}\n"
    )
