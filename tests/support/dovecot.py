"""A private Dovecot 2.3 on loopback. Any user logs in with PASSWORD."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support.certificates import Certificates
from tests.support.programs import free_port, program
from tests.support.threaded import eventually

PASSWORD = "secret"

_CONFIG = """
protocols = pop3
listen = 127.0.0.1
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
ssl_cert = <{folder}/cert.pem
ssl_key = <{folder}/key.pem
auth_mechanisms = plain apop {xoauth2}
auth_failure_delay = 0
mail_location = maildir:~
mail_fsync = never
mail_max_userip_connections = 500
first_valid_uid = 1
{accounts}
{oauth}
passdb {{
  driver = static
  mechanisms = plain apop none
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service pop3-login {{
  chroot =
  inet_listener pop3 {{
    port = {port}
  }}
  inet_listener pop3s {{
    port = {tls_port}
  }}
}}
"""
_IMAP = """
protocols = pop3 imap
namespace inbox {{
  inbox = yes
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""
SPECIAL_FOLDERS = r"""
namespace inbox {
  separator = /
  mailbox Junk {
    auto = subscribe
    special_use = \Junk
  }
  mailbox Sent {
    auto = subscribe
    special_use = \Sent
  }
  mailbox Trash {
    auto = subscribe
    special_use = \Trash
  }
}
"""
_OAUTH = """
passdb {{
  driver = oauth2
  mechanisms = xoauth2
  args = {folder}/oauth2.conf
}}
"""
_INTROSPECTION = """
introspection_mode = post
introspection_url = {url}
tls_ca_cert_file = {folder}/authority.pem
username_attribute = username
active_attribute = active
active_value = true
"""


class Dovecot:
    """`port` is clear with STLS on offer, and `tls_port` is TLS from the start.

    With an `authority` from tests.support.authority, it takes that one's tokens by XOAUTH2.
    With `imap`, which is more lines of configuration, it serves `imap_port` and `imaps_port` too.
    """

    def __init__(self, authority=None, imap=None):
        self._program = program("dovecot")
        import grp

        # Started by root, it keeps mail as nobody, who cannot enter pytest's own folders.
        self.folder = Path(tempfile.mkdtemp(prefix="dovecot-"))
        self.folder.chmod(0o755)
        self.certificates = Certificates(self.folder)
        self.port, self.tls_port = free_port(), free_port()
        self._count = 0
        if os.geteuid() == 0:
            self._owner, accounts = ("nobody", "nogroup"), ""
        else:
            user, group = self._owner = getpass.getuser(), grp.getgrgid(os.getegid()).gr_name
            accounts = (
                f"default_internal_user = {user}\ndefault_login_user = {user}\n"
                f"default_internal_group = {group}"
            )
        if authority:
            shutil.copy(authority.certificates.ca_file, self.folder / "authority.pem")
            settings = _INTROSPECTION.format(url=authority.introspection_url, folder=self.folder)
            (self.folder / "oauth2.conf").write_text(settings)
        config = _CONFIG.format(
            folder=self.folder,
            port=self.port,
            tls_port=self.tls_port,
            password=PASSWORD,
            user=self._owner[0],
            group=self._owner[1],
            accounts=accounts,
            xoauth2="xoauth2" if authority else "",
            oauth=_OAUTH.format(folder=self.folder) if authority else "",
        )
        if imap is not None:
            self.imap_port, self.imaps_port = free_port(), free_port()
            config += _IMAP.format(port=self.imap_port, tls_port=self.imaps_port) + imap
            (self.folder / "mail").mkdir()
            shutil.chown(self.folder / "mail", *self._owner)
        (self.folder / "dovecot.conf").write_text(config)

    def __enter__(self):
        self._process = subprocess.Popen([self._program, "-F", "-c", self.folder / "dovecot.conf"])
        try:
            eventually(self._answers)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def deliver(self, user, messages):
        """Adds messages to a mailbox. POP3 numbers them in this order."""
        maildir = self.folder / "mail" / user
        made = [maildir, *(maildir / name for name in ("cur", "new", "tmp"))]
        for folder in made:
            folder.mkdir(parents=True, exist_ok=True)
        for message in messages:
            self._count += 1
            made.append(maildir / "cur" / f"{1_000_000_000 + self._count}.test:2,")
            made[-1].write_bytes(message)
        for path in made:
            shutil.chown(path, *self._owner)

    def state(self, user):
        """Each message that is left, in order, and whether it is marked as read."""
        files = sorted((self.folder / "mail" / user / "cur").iterdir())
        return [(path.read_bytes(), "S" in path.name.partition(":2,")[2]) for path in files]

    def renumber(self, user, folder):
        """Gives a folder a new UIDVALIDITY."""
        self._count += 1
        update = ["mailbox", "update", "-u", user, "--uid-validity", str(self._count), folder]
        config = self.folder / "dovecot.conf"
        subprocess.run([program("doveadm"), "-c", config, *update], check=True)

    def _answers(self):
        assert self._process.poll() is None, "Dovecot did not start"
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=5) as probe:
                return probe.recv(3) == b"+OK"
        except OSError:
            return False
