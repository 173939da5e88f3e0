import os
import shutil
import socket
import sys

import pytest

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such thing")


def program(name):
    """The path of an outside program. Without it a test is skipped, except in CI."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if path is None:
        required = os.environ.get("CI") and sys.platform != "win32"
        (pytest.fail if required else pytest.skip)(f"{name} is not installed")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
