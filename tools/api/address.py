"""Where the host's unix socket lies."""

import fcntl
import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ...core.errors import ZenrigError
from ...core.files import try_lock
from ...core.runtime.home import home

PREFIX = "zenrig-api-"


def socket_link() -> Path:
    """A socket's path holds about 100 bytes, so this is a link to one that lies apart."""
    return home() / "agents.sock"


def socket_path() -> Path | None:
    """None if it is gone, or if another user has since taken the name that a killed host left."""
    path = socket_link().resolve()
    return path if path.is_socket() and path.parent.stat().st_uid == os.getuid() else None


@contextmanager
def listening() -> Iterator[socket.socket]:
    """The socket, in a folder that only this user can enter. One host at a time has it."""
    link = socket_link()
    link.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as undo:
        if not try_lock(undo.enter_context(link.with_suffix(".lock").open("ab")).fileno(), fcntl.LOCK_EX):
            raise ZenrigError("a host is already running; put the agent into its folder, or end it first")
        if (left := socket_path()) and left.parent.name.startswith(PREFIX):
            shutil.rmtree(left.parent, ignore_errors=True)
        path = Path(undo.enter_context(tempfile.TemporaryDirectory(prefix=PREFIX, dir="/tmp")), "api.sock")
        own = undo.enter_context(socket.socket(socket.AF_UNIX))
        own.bind(str(path))
        own.listen()
        link.unlink(missing_ok=True)
        link.symlink_to(path)
        undo.callback(link.unlink, missing_ok=True)
        yield own
