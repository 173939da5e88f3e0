"""Numbered ham and spam, and short cuts for delivering and teaching it."""

from random import Random

from popfilter.config import Account
from popfilter.mail.extract import extract
from popfilter.service.teaching import labelling
from popfilter.store import status

INBOX, SPAM = 1, 2
ACCOUNT = Account("pop.example.com", "ann")

_HAM = "meeting agenda garden lunch notes review thanks tomorrow draft family train photos"
_SPAM = "winner prize cash pills casino urgent claim million free bitcoin loan cheap"


def mail(subject="Hello", body="Hello.", sender="bob@example.com", extra=""):
    text = f"From: {sender}\nTo: ann@example.com\n{extra}Subject: {subject}\n\n{body}\n"
    return text.replace("\n", "\r\n").encode()


def _numbered(number, words, domain):
    random = Random(number)
    subject, body = (" ".join(random.choices(words.split(), k=k)) for k in (3, 20))
    sender = f"user{number % 5}@{domain}"
    return mail(f"{subject} {number}", body, sender, f"Message-ID: <{number}@{domain}>\n")


def ham(number):
    return _numbered(number, _HAM, "friends.example")


def spam(number):
    return _numbered(number, _SPAM, "offers.test")


def mbox(messages):
    return b"".join(b"From - Sat Jan  2 09:00:00 2027\r\n" + m + b"\r\n" for m in messages)


async def teach(home, bucket_id, messages):
    report = labelling.TrainingReport()
    await labelling.learn_saved(home, [(extract(m), bucket_id) for m in messages], report)
    return report


async def teach_both(home, count=20):
    for number in range(1000, 1000 + count):
        await teach(home, INBOX, [ham(number)])
        await teach(home, SPAM, [spam(number)])


async def deliver(services, messages, account=ACCOUNT):
    """One fetch, as the proxy makes it."""
    await services.deliveries.refresh()
    fetch = services.deliveries.begin(account)
    deliveries, left = [], [fetch.arrival("uid", message) for message in messages]
    while len(deliveries) < len(left):
        deliveries += await fetch.judge(left[len(deliveries) :])
    for delivery in deliveries:
        fetch.record(delivery)
    await fetch.finish()
    return deliveries


def stamp_of(services, delivery):
    return services.deliveries.begin(ACCOUNT).stamp(delivery)


async def notices(home):
    async with home.database.reading() as sql:
        return [notice.text for notice in await status.notices(sql)]
