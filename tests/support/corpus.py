"""Generated mail on overlapping topics, hard enough that an engine has something to learn."""

from functools import cache
from itertools import accumulate
from random import Random

from popfilter.config import Classifier
from popfilter.engine.model import Example, Model, features, features_of
from popfilter.engine.policy.decision import judgement
from popfilter.mail.extract import extract
from popfilter.models import Bucket, LabelSource

INBOX, SPAM = Bucket(1, "inbox", junk=False), Bucket(2, "spam", junk=True)
WORK, CLUB = Bucket(3, "work", junk=False), Bucket(4, "club", junk=False)
BUCKETS = {bucket.id: bucket for bucket in (INBOX, SPAM, WORK, CLUB)}

_ZIPF = list(accumulate(1 / rank for rank in range(1, 401)))


@cache
def vocabulary(topic):
    random = Random(topic)
    return ["".join(random.choices("abcdefghiklmnoprstu", k=random.randint(3, 8))) for _ in _ZIPF]


def letter(topic, number, *, sender=None, body=None):
    """Two thirds of its words are common to all topics, and so is most of its header."""
    random = Random(f"{topic} {number}")
    words = random.choices(vocabulary("common"), cum_weights=_ZIPF, k=50)
    words += random.choices(vocabulary(topic), cum_weights=_ZIPF, k=25)
    random.shuffle(words)
    name, host = random.choices(vocabulary(f"{topic} people"), cum_weights=_ZIPF, k=2)
    return (
        f"Received: from mx{random.randint(1, 4)}.example.net by pop.example.com\n"
        f"Return-Path: <bounce@{host}.example>\n"
        f"Message-ID: <{random.getrandbits(40):x}@{host}.example>\n"
        f"Date: Mon, {random.randint(1, 28)} Feb 2027 10:00:00 +0000\n"
        f"From: {sender or f'{name}@{host}.example'}\n"
        "To: ann@example.com\n"
        "MIME-Version: 1.0\n"
        "Content-Type: text/plain; charset=utf-8\n"
        f"Subject: {' '.join(words[:4])}\n\n"
        f"{body or ' '.join(words[4:])}\n"
    ).encode()


def teach(model, examples, source=LabelSource.CORRECTION):
    model.train(
        Example(features(model.engine, extract(message)), bucket, source)
        for message, bucket in examples
    )
    return model


def run_of(bucket, count, start=0):
    return [(letter(bucket.name, number), bucket) for number in range(start, start + count)]


def mixed(count, buckets=(INBOX, SPAM)):
    return [(letter(bucket.name, number), bucket) for number in range(count) for bucket in buckets]


def trained(examples, engine="margin", source=LabelSource.CORRECTION, **options):
    return teach(Model(engine, **options), examples, source)


def judge_all(model, messages, buckets=BUCKETS, cutoffs=(0.3, 0.6)):
    config = Classifier(ham_cutoff=cutoffs[0], spam_cutoff=cutoffs[1])
    batch = features_of(model.engine, [extract(message) for message in messages])
    return [judgement(it, buckets, config) for it in model.assess(batch, buckets)]


def judge(model, message, buckets=BUCKETS, cutoffs=(0.3, 0.6)):
    return judge_all(model, [message], buckets, cutoffs)[0]


def verdicts(model, bucket, count=100):
    """The buckets that fresh mail on one topic goes to."""
    fresh = [message for message, _ in run_of(bucket, count, 10**6)]
    return [it.verdict.bucket for it in judge_all(model, fresh)]
