"""Builds the starter database from the SpamAssassin public corpus.

    python scripts/build_starter.py INDEX popfilter/engine/junk/starter.txt

INDEX is in the format that `popfilter evaluate` reads.
"""

import re
import sys
from collections import Counter
from pathlib import Path

from popfilter.engine.features import tokens
from popfilter.engine.features.passages import TEXT_WORDS_READ
from popfilter.service.reports.evaluation import read_index

CREDIT = """\
# Each line is a word, then the number of ham and of spam messages that hold it.
# Counted by scripts/build_starter.py in subjects and texts of the SpamAssassin public corpus,
# which Justin Mason and contributors collected and labelled.
"""

# Headers, host names and words that few senders use describe that mailbox, not mail at large.
FEWEST_SENDERS = 4
PLAIN_WORD = re.compile(r"[a-z$][a-z'-]{0,19}")


def main(index: Path, output: Path) -> None:
    counts = {"ham": Counter[str](), "spam": Counter[str]()}
    senders: dict[str, set[str]] = {}
    for label, message in read_index(index):
        text = tokens.wording(f"{message.subject}\n{message.text}")[:TEXT_WORDS_READ]
        _, starts, ends = tokens.words(text)
        words = {text[a:b].decode(errors="replace") for a, b in zip(starts, ends, strict=True)}
        counts[label].update(words)
        for word in words:
            senders.setdefault(word, set()).add(message.sender)
    lines = [
        f"{word} {counts['ham'][word]} {counts['spam'][word]}\n"
        for word in sorted(senders)
        if len(senders[word]) >= FEWEST_SENDERS and PLAIN_WORD.fullmatch(word)
    ]
    output.write_bytes("".join([CREDIT, "\n", *lines]).encode())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
