"""Two network namespaces whose only link is a relay that loses, delays or holds back IP packets."""

import ctypes
import fcntl
import os
import random
import secrets
import select
import shutil
import struct
import subprocess
import sys
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

ADDRESSES = ("192.0.2.1", "192.0.2.2")  # reserved for examples; the namespaces have no other route
TUNSETIFF, TUN_WITHOUT_HEADER = 0x400454CA, 0x1001


class Unavailable(Exception):
    """This machine or user can't make namespaces."""


class BadNetwork:
    def __init__(self, seed=0):
        self.loss, self.delay_s, self.cut = 0.0, 0.0, False
        self.namespaces = [f"zenrig-{secrets.token_hex(4)}" for _ in ADDRESSES]
        self._rng, self._closing = random.Random(seed), False

    def __enter__(self):
        if not shutil.which("ip"):
            raise Unavailable("`ip` (iproute2) is not installed")
        with ExitStack() as undo:
            try:
                ends = [self._make(*end, undo) for end in zip(self.namespaces, ADDRESSES, strict=True)]
            except (OSError, subprocess.CalledProcessError) as error:
                raise Unavailable(
                    f"can't make network namespaces: {getattr(error, 'stderr', error)}"
                ) from None
            relay = threading.Thread(target=self._relay, args=ends, daemon=True)
            relay.start()
            undo.callback(relay.join)
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_):
        self._closing = True
        self._undo.close()

    def inside(self, end):
        """What to put before a command."""
        return ["ip", "netns", "exec", self.namespaces[end]]

    def _make(self, namespace, address, undo):
        _ip("netns", "add", namespace)
        undo.callback(_ip, "netns", "delete", namespace)
        with ThreadPoolExecutor(1) as visitor:  # a thread can enter a namespace by itself
            device = visitor.submit(_open_tun, namespace).result()
        undo.callback(os.close, device)
        _ip("-n", namespace, "address", "add", f"{address}/30", "dev", "link0")
        for interface in ("lo", "link0"):
            _ip("-n", namespace, "link", "set", interface, "up")
        return device

    def _relay(self, one, other):
        on_the_way = deque()
        while not self._closing:
            wait_s = on_the_way[0][0] - time.monotonic() if on_the_way else 0.05
            for source in select.select([one, other], [], [], max(0, wait_s))[0]:
                packet = os.read(source, 2**16)
                if self._rng.random() >= self.loss and not self.cut:
                    on_the_way.append((time.monotonic() + self.delay_s, one + other - source, packet))
            while on_the_way and on_the_way[0][0] <= time.monotonic():
                with suppress(OSError):
                    os.write(*on_the_way.popleft()[1:])


def other_clock(offset_s):
    """What to put before a command whose monotonic clock is to be ahead; [] without time namespaces."""
    prefix = ["unshare", "--time", f"--monotonic={offset_s}"]
    with suppress(OSError, ValueError):
        probe = [*prefix, sys.executable, "-S", "-c", "import time; print(time.monotonic())"]
        if float(subprocess.run(probe, capture_output=True).stdout) > time.monotonic() + offset_s / 2:
            return prefix
    return []


def _ip(*arguments):
    subprocess.run(["ip", *arguments], check=True, capture_output=True, text=True)


def _open_tun(namespace):
    with open(f"/run/netns/{namespace}") as handle:  # noqa: PTH123
        if ctypes.CDLL(None, use_errno=True).setns(handle.fileno(), 0):
            raise OSError(ctypes.get_errno(), "setns failed")
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", b"link0", TUN_WITHOUT_HEADER))
    return device
