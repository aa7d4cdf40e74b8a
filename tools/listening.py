"""Opening a server's port, and knowing a request that was addressed to this computer."""

import ipaddress
import os
import re
import socket

from ..core.errors import ConfigError

LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)


def listen(host: str, port: int) -> socket.socket:
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise ConfigError(f"--host must be an IP address of this computer, not {host!r}") from None
    if not 0 <= port <= 65535:
        raise ConfigError(f"--port must lie between 0 and 65535, not {port}")
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    try:
        listener = socket.create_server((str(address), port), family=family)
    except OSError as error:
        raise ConfigError(f"can't listen on {host}:{port}: {os.strerror(error.errno or 0)}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    return listener
