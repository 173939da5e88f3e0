"""Puts the ham and the spam of a corpus alike into the dress of today's mail.

    python -m benchmarks.modern INDEX FOLDER

Each message keeps its header, words and files. It gains a provider's long header, a layout from
MJML (which npm fetches), a hidden preheader with its padding, and tracking links. The dress depends
on the sender's address and never on the label. The result is synthetic: it tests reading, and says
nothing of today's wording or senders.
"""

import base64
import email
import html
import quopri
import re
import subprocess
import sys
import tempfile
import textwrap
from contextlib import suppress
from email.utils import parseaddr
from pathlib import Path
from random import Random

from benchmarks.corpus import listed

PACKAGE = "mjml@4.15.3"
LAYOUTS = 12
SERVICES = ("mailpost.example", "sendwave.example", "inboxly.example", "postbird.example")
PADDING = ("&zwnj;&nbsp;", "&#847; ", "&#8199;&#65279;&#847; ", "\u200c\u00a0", "&shy; ")
MENU = ("Home", "Help", "Account", "Privacy", "Terms", "Contact", "Blog", "Preferences")
URL = re.compile(r"https?://[^\s<>\"']+")
MIME_FIELD = re.compile(rb"^(?:content-[\w-]+|mime-version):.*(?:\n[ \t].*)*\n", re.I | re.M)


def layout(random):
    """MJML with places for the title, the preheader, the text and the links."""
    rules = "".join(
        f"@media (max-width: {random.randrange(320, 700)}px) {{\n  .c{n} {{\n"
        f"    padding: {random.randrange(30)}px !important;\n  }}\n}}\n"
        for n in range(random.randrange(40, 200))
    )
    picture = '<mj-column><mj-image src="@PICTURE@" href="@LINK@" alt="" /></mj-column>'
    menu = "".join(f'<mj-navbar-link href="@LINK@">{w}</mj-navbar-link>' for w in MENU[:4])
    footer = " | ".join(f'<a href="@LINK@">{w}</a>' for w in random.sample(MENU, 3))

    def pictures():
        rows = (picture * random.randint(1, 3) for _ in range(random.randint(1, 4)))
        return "".join(f"<mj-section>{row}</mj-section>" for row in rows)

    return f"""<mjml><mj-head><mj-title>@TITLE@</mj-title><mj-preview>@PREVIEW@</mj-preview>
    <mj-style>{rules}</mj-style></mj-head><mj-body>{pictures()}
    <mj-section><mj-column><mj-navbar>{menu}</mj-navbar></mj-column></mj-section>
    <mj-section><mj-column><mj-text>@TEXT@</mj-text></mj-column></mj-section>{pictures()}
    <mj-section><mj-column><mj-button href="@LINK@">View online</mj-button>
    <mj-text font-size="11px">{footer}</mj-text></mj-column></mj-section></mj-body></mjml>"""


def layouts():
    with tempfile.TemporaryDirectory() as folder:
        sources = [Path(folder, f"{number}.mjml") for number in range(LAYOUTS)]
        for number, source in enumerate(sources):
            source.write_text(layout(Random(number)))
        command = ["npx", "--yes", "--loglevel=error", PACKAGE, *sources, "-o", f"{folder}/"]
        subprocess.run(command, cwd=folder, check=True)
        return [source.with_suffix(".html").read_text() for source in sources]


def is_text(part):
    in_line = part.get_content_disposition() != "attachment"
    return in_line and part.get_content_type() in ("text/plain", "text/html")


def attachments(message):
    leaves = [part for part in message.walk() if not part.is_multipart() and part is not message]
    return [part.as_bytes() for part in leaves if not is_text(part)]


def content(message):
    """The message's text as HTML and plain. Python's parser reads it, and not ours."""
    found = {"plain": "", "html": ""}
    for part in message.walk():
        if is_text(part) or not message.is_multipart():
            data = part.get_payload(decode=True)
            text = data.decode("latin-1")
            with suppress(LookupError, ValueError):
                text = data.decode(part.get_content_charset() or "utf-8")
            found["html" if part.get_content_subtype() == "html" else "plain"] += text
    plain = found["plain"]
    linked = URL.sub(r'<a href="\g<0>">\g<0></a>', html.escape(plain, quote=False))
    frame = r"(?is)<title.*?</title>|</?(?:html|head|body|meta|!doctype)\b[^>]*>"
    own = re.sub(frame, "", found["html"])
    has_twin = any(part.get_content_subtype() == "alternative" for part in message.walk())
    return own + ("" if own and has_twin else linked.replace("\n", "<br>\n")), plain


def noise(random, size):
    return base64.urlsafe_b64encode(random.randbytes(size)).decode().rstrip("=")


def provider_header(random, domain, service):
    def folded(size):
        return "\n        ".join(textwrap.wrap(noise(random, size), 72, break_on_hyphens=False))

    def signature(name, signer):
        return (
            f"{name}: v=1; a=rsa-sha256; c=relaxed/relaxed; d={signer}; s=s1;\n"
            f"        h=from:to:subject:date:message-id; bh={noise(random, 32)};\n"
            f"        b={folded(256)}\n"
        )

    address = f"203.0.113.{random.randrange(1, 255)}"
    results = (
        f"mx.provider.example;\n       dkim=pass header.d={domain} header.b={noise(random, 6)};\n"
        f"       spf=pass (provider.example: {address} is permitted) smtp.mailfrom=b@{service};\n"
        f"       dmarc=pass (p=NONE sp=NONE dis=NONE) header.from={domain}\n"
    )
    above = (
        f"Received: by 10.0.0.{random.randrange(255)} with SMTP id {noise(random, 12)}\n"
        f"X-Provider-Source: {folded(70)}\n"
        f"{signature('ARC-Seal', 'provider.example')}"
        f"{signature('ARC-Message-Signature', 'provider.example')}"
        f"ARC-Authentication-Results: i=1; {results}"
        f"Received: from out.{service} (out.{service} [{address}])\n"
        f"        by mx.provider.example with ESMTPS id {noise(random, 24)}\n"
        f"Authentication-Results: {results}"
        f"{signature('DKIM-Signature', domain)}{signature('DKIM-Signature', service)}"
    )
    below = "".join(
        f"X-Provider-Antispam-{name}: {folded(random.randrange(100, 900))}\n"
        for name in ("Info", "Data", "Delivery")
    )
    return above.encode(errors="replace"), below.encode()


def dressed(raw, pages, number):
    message = email.message_from_bytes(raw)
    sender = parseaddr(str(message["From"]))[1].lower()
    habits, random = Random(sender), Random(number)
    page, service, padding = (habits.choice(it) for it in (pages, SERVICES, PADDING))
    text, plain = content(message)
    title = html.escape(str(message["Subject"] or ""))
    fillings = {
        "TITLE": lambda: title,
        "PREVIEW": lambda: title + padding * 120,
        "TEXT": lambda: text,
        "LINK": lambda: f"https://click.{service}/ls?u={noise(random, 180)}&amp;id={number}",
        "PICTURE": lambda: f"https://cdn.{service}/{noise(random, 24)}.png",
    }
    page = re.sub(f"@({'|'.join(fillings)})@", lambda place: fillings[place[1]](), page)
    boundary = noise(random, 18).encode()
    body = b"".join(
        b"--%b\nContent-Type: text/%b; charset=utf-8\n" % (boundary, kind)
        + b"Content-Transfer-Encoding: quoted-printable\n\n"
        + quopri.encodestring(part.replace("\r", "").encode(errors="replace"))
        + b"\n"
        for kind, part in ((b"plain", plain), (b"html", page))
        if part
    )
    body += b"--%b--\n" % boundary
    kind = b'multipart/alternative; boundary="%b"' % boundary
    if files := attachments(message):
        parts = [b"Content-Type: %b\n\n%b" % (kind, body), *files]
        body = b"".join(b"--x%b\n%b\n" % (boundary, part) for part in parts)
        body += b"--x%b--\n" % boundary
        kind = b'multipart/mixed; boundary="x%b"' % boundary
    above, below = provider_header(random, sender.rpartition("@")[2] or service, service)
    header = MIME_FIELD.sub(b"", raw.replace(b"\r", b"").partition(b"\n\n")[0] + b"\n")
    mime = b"MIME-Version: 1.0\nContent-Type: %b\n" % kind
    return b"%b%b%b%b\n%b" % (above, header, mime, below, body)


def main():
    index, folder = map(Path, sys.argv[1:])
    (folder / "data").mkdir(parents=True)
    pages, mail, size = layouts(), listed(index), 0
    with (folder / "index").open("w") as output:
        for number, (label, path) in enumerate(mail, 1):
            message = dressed(path.read_bytes(), pages, number)
            size += (folder / f"data/{number:05}").write_bytes(message)
            print(label, f"data/{number:05}", file=output)
    print(f"{len(mail):,} messages of {size // len(mail):,} bytes on average: {folder / 'index'}")


if __name__ == "__main__":
    main()
