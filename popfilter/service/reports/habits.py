"""What real users do, played out on labelled mail in several orders."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random
from typing import Literal

from popfilter.config import Classifier
from popfilter.engine.model import Example
from popfilter.models import Bucket, LabelSource, PopfilterError
from popfilter.service.reports.evaluation import begin
from popfilter.service.reports.replay import INBOX, SPAM, Mail, Outcome

Habit = Literal["files-spam", "casual", "new-buckets", "noisy-folders"]
Columns = Iterator[tuple[str, list[Outcome]]]

DAYS, FIRST_COUNTED = 14, 3
HAM_A_DAY, SPAM_A_DAY = 48, 12
INBOX_A_DAY, BUCKET_A_DAY = 60, 16
LARGEST = 6  # of the folders, among which two become the new buckets
FILED = (1, 3, 6)
IN_A_FOLDER, TESTED = 300, 600
NOISE = 0.1


class Order:
    """Even orders take a stretch of the mail as it came. Odd ones draw from all of it."""

    def __init__(self, mail: Sequence[Mail], number: int) -> None:
        self.mail, self.number, self.random = mail, number, Random(number)

    def take(self, count: int, wanted: Callable[[Bucket], bool], name: str) -> list[Mail]:
        found = [it for it in self.mail if wanted(it.bucket)]
        if len(found) < count:
            raise PopfilterError(
                f"This habit needs {count} messages of {name}, and the index has {len(found)}."
            )
        if self.number % 2:
            return self.random.sample(found, count)
        start = self.random.randint(0, len(found) - count)
        return found[start : start + count]

    def ham_and_spam(self, hams: int, spams: int) -> tuple[list[Mail], list[Mail]]:
        ham = self.take(hams, lambda bucket: not bucket.junk, "good mail")
        spam = self.take(spams, lambda bucket: bucket.junk, "spam")
        return [it._replace(bucket=INBOX) for it in ham], spam

    def shuffled(self, mail: list[Mail]) -> list[Mail]:
        return self.random.sample(mail, len(mail))


def _two_weeks(order: Order, config: Classifier, *, files: float, rescues: float) -> Columns:
    """The user files a share of the missed spam, and rescues a share of the struck ham."""

    def user(it: Outcome) -> bool:
        mistaken = it.bucket.junk != it.verdict.junk
        return mistaken and order.random.random() < (files if it.bucket.junk else rescues)

    ham, spam = order.ham_and_spam(DAYS * HAM_A_DAY, DAYS * SPAM_A_DAY)
    replay = begin(config)
    for day in range(DAYS):
        mail = ham[day * HAM_A_DAY :][:HAM_A_DAY] + spam[day * SPAM_A_DAY :][:SPAM_A_DAY]
        outcomes = replay.deliver(order.shuffled(mail), user)
        if day + 1 >= FIRST_COUNTED:
            yield f"Days {FIRST_COUNTED} to {DAYS}", outcomes


def _new_buckets(order: Order, config: Classifier) -> Columns:
    """On one day the user files a few messages of two folders. All other mail is the inbox's."""
    sizes = Counter(it.bucket for it in order.mail if it.bucket not in (INBOX, SPAM))
    if len(sizes) < 2:
        raise PopfilterError("This habit needs an index with two labels beside ham and spam.")
    large = [b for b, size in sizes.most_common(LARGEST) if size >= 2 * BUCKET_A_DAY]
    new = order.random.sample(large, 2) if len(large) > 1 else [b for b, _ in sizes.most_common(2)]
    rest = order.take(2 * INBOX_A_DAY, lambda b: b not in (*new, SPAM), "other good mail")
    streams = [[it._replace(bucket=INBOX) for it in rest]]
    streams += [order.take(2 * BUCKET_A_DAY, bucket.__eq__, bucket.name) for bucket in new]
    today = order.shuffled([it for mail in streams for it in mail[: len(mail) // 2]])
    tomorrow = [it for mail in streams for it in mail[len(mail) // 2 :]]

    def user(left: Counter[Bucket], it: Outcome) -> bool:
        left[it.bucket] -= 1
        return left[it.bucket] >= 0

    for count in FILED:
        replay = begin(config)
        replay.deliver(today, partial(user, Counter(dict.fromkeys(new, count))))
        yield f"{count} filed in each", replay.judge(tomorrow)


def _noisy_folders(order: Order, config: Classifier) -> Columns:
    """The user trains an inbox and a junk folder, either one first."""
    ham, spam = order.ham_and_spam(IN_A_FOLDER + TESTED, IN_A_FOLDER + TESTED)
    for title, strays in (("Clean folders", 0), ("Noisy folders", int(NOISE * IN_A_FOLDER))):
        inbox = ham[:IN_A_FOLDER]
        for stray in spam[:strays]:
            inbox.insert(order.random.randrange(len(inbox)), stray._replace(bucket=INBOX))
        junk = spam[strays:IN_A_FOLDER]
        folders = inbox + junk if order.number % 4 < 2 else junk + inbox
        replay = begin(config)
        replay.train([Example(*it, LabelSource.FOLDER) for it in folders])
        yield title, replay.judge(ham[IN_A_FOLDER:] + spam[IN_A_FOLDER:])


_HABITS: dict[Habit, Callable[[Order, Classifier], Columns]] = {
    "files-spam": partial(_two_weeks, files=1, rescues=0),
    "casual": partial(_two_weeks, files=0.7, rescues=0.5),
    "new-buckets": _new_buckets,
    "noisy-folders": _noisy_folders,
}


def play(
    habit: Habit, mail: Sequence[Mail], config: Classifier, orders: int
) -> dict[str, list[Outcome]]:
    """The outcomes of all the orders together, under the title of what they measure."""
    found = defaultdict[str, list[Outcome]](list)
    for number in range(orders):
        for title, outcomes in _HABITS[habit](Order(mail, number), config):
            found[title] += outcomes
    return found
