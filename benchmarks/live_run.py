"""A stack that a benchmark starts, in a home of its own."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from zenrig.core.runtime.home import running_stacks

ZENRIG = str(Path(sys.executable).with_name("zenrig"))


@contextmanager
def started(*command: object) -> Iterator[subprocess.Popen[bytes]]:
    with tempfile.TemporaryDirectory() as home:
        os.environ["ZENRIG_HOME"] = home
        quiet = subprocess.DEVNULL
        with subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet, cwd=home) as process:
            try:
                yield process
            finally:
                process.terminate()


def wait_for(probe: Callable[[], Any], interval_s: float = 0.005) -> Any:
    deadline_s = time.monotonic() + 120
    while not (value := probe()):
        if time.monotonic() > deadline_s:
            raise TimeoutError("a benchmark's process did not get there in 120 s")
        time.sleep(interval_s)
    return value


def ready_status() -> dict[str, Any] | None:
    return next((status for status in running_stacks().values() if status["ready"]), None)
