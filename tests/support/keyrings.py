"""Keeps tests away from the keyring of whoever runs them."""

from contextlib import contextmanager
from unittest import mock

from keyring.backend import KeyringBackend


class MemoryKeyring(KeyringBackend):
    priority = 1
    viable = False  # so that keyring never chooses it by itself

    def __init__(self):
        super().__init__()
        self.kept = {}

    def get_password(self, service, username):
        return self.kept.get((service, username))

    def set_password(self, service, username, password):
        self.kept[service, username] = password

    def delete_password(self, service, username):
        del self.kept[service, username]


@contextmanager
def in_use(backend):
    with mock.patch("keyring.core._keyring_backend", backend):
        yield backend
