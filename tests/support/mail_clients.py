"""Real mail clients. Each fetches a whole mailbox, and gives the messages as it stored them.

With `ca_file` a client speaks TLS from the start. The other settings are those that the docs give.
"""

import os
import poplib
import re
import ssl
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

from tests.support.programs import program

# fetchmail 6.4 puts a NUL and stray bytes of its own into a line of over 8 KB, proxy or no proxy.
_OVERRUN = re.compile(rb"\0(?<=[^\n]{8000}\0)[^\n]*\n")


def by_poplib(port, user, *, ca_file=None, delete=False, store=lambda: None):
    if ca_file:
        context = ssl.create_default_context(cafile=ca_file)
        client = poplib.POP3_SSL("localhost", port, context=context)
    else:
        client = poplib.POP3("127.0.0.1", port)
    messages = []
    # Real mail has longer lines than poplib allows.
    with mock.patch.object(poplib, "_MAXLINE", 1 << 24):
        client.user(user)
        client.pass_("secret")
        for number in range(1, client.stat()[0] + 1):
            messages.append(b"\n".join([*client.retr(number)[1], b""]))
            store()
            if delete:
                client.dele(number)
        client.quit()
    return messages


def by_fetchmail(port, user, *, ca_file=None, delete=False):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "new").mkdir()
        tls = f'ssl sslcertck sslcertfile "{ca_file}"' if ca_file else 'sslproto ""'
        keep = "" if delete else "keep fetchall"
        settings = folder / "fetchmailrc"
        # `invisible` and `no rewrite` keep fetchmail's own edits out of the comparison.
        settings.write_text(
            f"set invisible\npoll localhost protocol pop3 port {port} bad-header accept\n"
            f'user "{user}" password "secret" {tls} no rewrite {keep}\n'
            f'mda "cat > $(mktemp {folder}/new/XXXXXXXX)"\n'
        )
        settings.chmod(0o600)
        _run([program("fetchmail"), "--silent", "--nosyslog"], FETCHMAILHOME=name)
        return [_OVERRUN.sub(b"", path.read_bytes()) for path in (folder / "new").iterdir()]


def by_mpop(port, user, *, ca_file=None, delete=False):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("cur", "new", "tmp"):
            (folder / part).mkdir()
        tls = f"tls on\ntls_starttls off\ntls_trust_file {ca_file}" if ca_file else "tls off"
        settings = folder / "mpoprc"
        settings.write_text(
            f"account default\nhost localhost\nport {port}\n{tls}\nauth user\nuser {user}\n"
            f"password secret\nkeep {'off' if delete else 'on'}\nreceived_header off\n"
            f"uidls_file {folder}/uidls\ndelivery maildir {folder}\n"
        )
        settings.chmod(0o600)
        _run([program("mpop"), "--quiet", "--file", settings])
        return [path.read_bytes() for path in (folder / "new").iterdir()]


def _run(command, **environment):
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
