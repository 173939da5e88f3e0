"""What must hold for any input. The property tests and the fuzzers both check these.

Each expected result is worked out on the whole input, which the product cannot afford to do.
"""

import itertools
import re

from popfilter import pop3
from popfilter.config import Account, Config, Proxy
from popfilter.mail.quarantine import unwrap
from popfilter.mail.splice import Splicer
from popfilter.models import RENAMED_FIELDS, PopfilterError, Stamp
from popfilter.proxy.user_name import find_account

FIELDS = (("X-Text-Classification", "spam"), ("X-Popfilter-Score", "0.9971"))


def split(data, sizes):
    blocks, start = [], 0
    for size in itertools.cycle(sizes):
        if start >= len(data):
            break
        blocks.append(data[start : start + size])
        start += size
    return blocks


def check_reader(stream, sizes):
    """`stream` is taken as multi-line replies, one after another."""
    expected, rest = [], stream
    while b"\n" in rest:
        status, _, rest = rest.partition(b"\n")
        data, closed, rest = (b"\r\n" + rest).partition(b"\r\n.\r\n")
        if closed:
            expected.append((status.removesuffix(b"\r"), (data + b"\r\n")[2:]))
    reader, replies, status, data = pop3.Reader(len(stream) + 1), [], None, b""
    for block in split(stream, sizes):
        reader.feed(block)
        while status is not None or (status := reader.line()) is not None:
            more, done = reader.data()
            data += more
            if not done:
                break
            replies.append((status, data))
            status, data = None, b""
    assert replies == expected


def check_command(line):
    try:
        command = pop3.parse_command(*pop3.split_command(line))
    except pop3.ProtocolError:
        return
    assert re.fullmatch(r"[A-Z]{3,4}( [0-9]{1,20}){0,2}", str(command))


def check_login(login, separator=":"):
    known = {"home": Account("pop.example.com", "ann", port=995)}
    try:
        account = find_account(login, Config(Proxy(separator=separator), accounts=known))
    except PopfilterError as error:
        refusal = str(error)
        assert refusal.isprintable()
        return
    assert account.host
    assert account.user
    assert (account.host + account.user).isprintable()
    assert account.port is None or 0 < account.port < 65536
    assert account.tls != "none"
    assert login == "home" or account.user in login


def splice(blocks, stamp, newline=None):
    splicer = Splicer(stamp, newline)
    return b"".join([*map(splicer.feed, blocks), splicer.close()])


def check_splicer(message, sizes, before="", after=""):
    got = splice(split(message, sizes), Stamp(FIELDS, before, after), b"\r\n")
    assert got == _edited(message, before.encode(), after.encode())


def check_quarantine(message, sizes):
    got = splice(split(message, sizes), Stamp(FIELDS, quarantine="Held."), b"\r\n")
    assert unwrap(got) == message
    header = got.partition(b"\r\n\r\n--popfilter")[0].lower()
    assert len(re.findall(rb"[\r\n]x-text-classification", b"\n" + header)) == 1


def _edited(message, before, after):
    envelope = re.match(rb"(From (?![ \t]*:)[^\r\n]*\r?\n)?", message)[0]
    lines = re.findall(rb"[^\n]*\n|[^\n]+", message[len(envelope) :])
    header = list(itertools.takewhile(lambda line: line not in (b"\n", b"\r\n"), lines))
    body = lines[len(header) :]
    header = [b"\r".join(map(_renamed, line.split(b"\r"))) for line in header]
    if before or after:
        header = _tagged(header, before, after)
    ours = [f"{name}: {value}\r\n".encode() for name, value in FIELDS]
    return b"".join([envelope, *ours, *header, *body])


def _renamed(line):
    name = re.match(rb"[!-9;-~]*", line)[0]
    new = {old.lower().encode(): new.encode() for old, new in RENAMED_FIELDS.items()}
    return new.get(name.lower(), name) + line[len(name) :]


def _tagged(header, before, after):
    def append(index, text):
        ending = re.search(rb"(\r?\n)?\Z", header[index]).start()
        header[index] = header[index][:ending] + text + header[index][ending:]

    for index, line in enumerate(header):
        if name := re.match(rb"(?i)subject[ \t]{0,32}:[ \t]?", line):
            header[index] = name[0] + before + line[name.end() :]
            folds = itertools.takewhile(lambda fold: fold[:1] in b" \t", header[index + 1 :])
            append(index + len(list(folds)), after)
            return header
    subject = b"Subject: " + (before + after).strip()
    if not header:
        return [subject + b"\r\n"]
    append(-1, b"\r\n" + subject)
    return header
