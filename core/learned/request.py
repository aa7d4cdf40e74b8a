"""Asking another process for a rehearsal, which would otherwise starve the node's loop and its heartbeat."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import ZenrigError
from ..messages.message import Record
from ..runtime.blueprint import PACKAGE
from ..runtime.recording import begin_recording
from ..runtime.setup import Setup
from .store import Learned

SETUP, REQUEST, VERDICT = "setup", "request.json", "verdict.json"
POLL_S = 0.05


class Request(Record):
    learned: Learned
    runs: int  # each with other noise; all must succeed
    q_rad: tuple[float, ...] = ()  # the arm's, now
    width_m: float = 0.0
    rules: tuple[str, ...] = ()  # the standing ones that bind whoever asked
    stored: dict[str, str]  # what the robot's nodes remember for good and a program may need


class Verdict(Record):
    failure: str
    sim_time_s: float = 0.0


def rehearse(
    setup: Setup, request: Request, limit_s: float, wanted: Callable[[], object], scratch: Path | None
) -> Verdict:
    """It blocks. The process is killed once it is no longer `wanted`, or after `limit_s` of real time."""
    with TemporaryDirectory(prefix="zenrig-rehearsal-", dir=scratch) as name:
        folder = Path(name)
        begin_recording(folder / SETUP, setup)
        (folder / REQUEST).write_bytes(request.model_dump_json().encode())
        command = [sys.executable, "-P", "-m", f"{PACKAGE}.tools.practice.rehearsal", name]
        with (log := folder / "log").open("wb") as output:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            for _ in range(round(limit_s / POLL_S)):
                with suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_S)
                if process.returncode is not None or not wanted():
                    break
            if process.returncode is None:
                raise ZenrigError(f"it took longer than the limit of {limit_s:g} s")
        finally:
            process.kill()
            process.wait()
        if process.returncode:
            last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise ZenrigError(f"its process ended with status {process.returncode}: {last_words:.500}")
        return Verdict.model_validate_json((folder / VERDICT).read_bytes())
