"""The values that the layers pass to each other."""

from enum import StrEnum

from msgspec import Struct

UNCLASSIFIED = "unclassified"

VERDICT_FIELD = "X-Text-Classification"
FLAG_FIELD = "X-Spam-Flag"
SCORE_FIELD = "X-Popfilter-Score"
LINK_FIELD = "X-POPFile-Link"

# A sender can forge our fields, so incoming ones are renamed. No new name contains an old one,
# because some client rules match substrings.
RENAMED_FIELDS = {
    VERDICT_FIELD: "X-Incoming-Classification",
    SCORE_FIELD: "X-Incoming-Score",
    LINK_FIELD: "X-Incoming-Link",
}


class PopfilterError(Exception):
    """Something that the user can put right, told in one plain sentence."""


class FieldError(PopfilterError):
    """`plain` suits a form, which shows it beside the field that `setting` names, if any.

    `in_config` is a second sentence, for those who see no form.
    """

    def __init__(self, plain: str, setting: str | None = None, in_config: str = "") -> None:
        super().__init__(f"{plain} {in_config}".rstrip())
        self.plain = plain
        self.setting = setting


class Bucket(Struct, frozen=True):
    id: int
    name: str
    junk: bool
    colour: str = "#64748b"
    subject_tag: bool = False
    quarantine: bool = False


class Extract(Struct, frozen=True):
    """The bounded part of a message that is classified, stored and replayed.

    It is the same for a message in any form: by TOP or RETR, from a file or from a mailbox.
    """

    key: bytes  # the message's identity, so that training on it twice counts once
    header: bytes  # LF line ends; without our fields, subject tag or a client's status fields
    sender: str  # From, decoded
    subject: str  # decoded
    text: str  # the decoded body, with HTML reduced to text
    markup: str  # what a reader does not see as text: link targets, attachments' names and types


class MagnetField(StrEnum):
    FROM = "from"
    TO = "to"
    CC = "cc"
    SUBJECT = "subject"
    LIST_ID = "list-id"
    NAME = "name"  # the sender's display name


class Magnet(Struct, frozen=True):
    id: int
    field: MagnetField
    value: str
    bucket_id: int
    account: str = ""  # the only one that it applies to, as the history names it


class Method(StrEnum):
    """How a verdict was reached. Only the engine's verdicts count towards the batting average."""

    ENGINE = "engine"
    MAGNET = "magnet"
    FAILURE = "failure"
    OFF = "off"


class Reason(StrEnum):
    """The rule that stood over a score. With the score and any cut-offs, it gives the verdict."""

    SCORE = "score"  # none did, so the cut-offs decide
    UNTRAINED = "untrained"  # too few examples to call anything junk
    LIKE_JUNK = "like-junk"  # a near duplicate of an example, which it follows
    LIKE_GOOD = "like-good"
    FORGED = "forged"  # it claims a known sender and fails their authentication: never good
    IMPERSONATED = "impersonated"  # the real sender, of whom only forgeries were junk: never junk
    CORRESPONDENT = "correspondent"  # the user has written to the sender
    NO_JUNK_BUCKET = "no-junk-bucket"


class LabelSource(StrEnum):
    CORRECTION = "correction"
    CONFIRMATION = "confirmation"
    FOLDER = "folder"  # saved mail, or an IMAP folder
    LEFT_ALONE = "left-alone"


class Verdict(Struct, frozen=True):
    bucket: Bucket | None  # None is unsure
    score: float  # the probability of junk, whatever the reason made of it
    method: Method = Method.ENGINE
    doubt: float = 0.0  # the probability that the bucket is wrong
    magnet: Magnet | None = None
    reason: Reason = Reason.SCORE

    @property
    def name(self) -> str:
        return self.bucket.name if self.bucket else UNCLASSIFIED

    @property
    def junk(self) -> bool:
        return self.bucket is not None and self.bucket.junk


class Stamp(Struct, frozen=True):
    """The edits that one delivery gets."""

    fields: tuple[tuple[str, str], ...]  # names and values, to go on top of the header
    subject_before: str = ""  # such as "[spam] "
    subject_after: str = ""
    quarantine: str = ""  # when set, the text of a notice that carries the message attached


class Delivery(Struct, frozen=True):
    """A message with its verdict, on its way to the client and then to the history."""

    id: int
    account: str
    at: float
    verdict: Verdict
    extract: Extract | None = None  # None if it could not be read, or is in the history already
    attachments: tuple[str, ...] = ()  # each "type name", when the message goes on past its prefix


class Tally(Struct, frozen=True):
    """How many deliveries had one verdict and one label."""

    method: Method
    verdict_id: int | None
    junk: bool  # as it was at delivery
    label_id: int | None
    label_junk: bool  # whether its label's bucket, or else its verdict's, is junk today
    corrected: bool
    count: int
