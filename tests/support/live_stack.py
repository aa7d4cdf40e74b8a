"""A real stack in processes of its own, and the command line as users call it."""

import json
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil
from zenrig.core.runtime.home import RunFolder

ZENRIG = [sys.executable, "-P", "-m", "zenrig"]


def zenrig(*arguments, timeout_s=120):
    return subprocess.run([*ZENRIG, *map(str, arguments)], capture_output=True, text=True, timeout=timeout_s)


def zenrig_json(*arguments, status=0, timeout_s=120):
    result = zenrig(*arguments, "--json", timeout_s=timeout_s)
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads(result.stdout)


def background(*arguments):
    return subprocess.Popen([*ZENRIG, *map(str, arguments)], stdout=subprocess.PIPE, text=True)


def eventually(probe, timeout_s=60):
    """The first true value of `probe`. The limit only keeps a broken run from hanging."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := probe()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)
    return value


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


class LiveStack:
    def __init__(self, *arguments, name="rover", command=(*ZENRIG, "up"), wait=True, stderr=None):
        self.folder = RunFolder(name)
        self.process = subprocess.Popen(
            [*command, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=stderr
        )
        try:
            eventually(lambda: self.process.poll() is not None or self._is_up(wait), timeout_s=240)
            assert self.process.poll() is None, "`zenrig up` ended"
        except BaseException:
            self.__exit__()
            raise
        self.recording = self.folder.read_status()["recording"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(30)

    def node(self, name):
        return next(node for node in self.folder.read_status()["nodes"] if node["name"] == name)

    def signal(self, name, number):
        psutil.Process(self.node(name)["pid"]).send_signal(number)

    def await_restart(self, name, restarts=1):
        eventually(lambda: (node := self.node(name))["restarts"] >= restarts and node["state"] == "ready")

    def _is_up(self, ready):
        status = self.folder.read_status()
        return status and status["pid"] == self.process.pid and (status["ready"] or not ready)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
