"""Checking and running programs that nobody needs to trust, in pydantic-monty."""

import atexit
import json
import os
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..core.errors import ZenrigError
from ..core.programs.program import LIMITS, Limits, Program
from ..core.programs.running import Execution, Turn
from ..core.programs.stubs import callable_skills, stubs
from ..core.programs.trace import Trace
from ..core.programs.tunables import tunables
from ..core.skills.registry import Operator, Skill

SCRIPT = Path(__file__).with_name("sandbox_process.py")
# No API key is among them.
ENVIRONMENT = ("PATH", "HOME", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH", "MONTY_BIN")

_spare: dict[int, list[subprocess.Popen[str]]] = defaultdict(list)  # by owner: a fork must start its own


def check_program(program: Program, offer: Mapping[str, Skill]) -> None:
    """Raises BadProgram. It checks syntax, tunables and types, and runs what comes before the first skill."""
    if not program.parse().body:
        raise program.error(None, "there is no code in it")
    tunables(program)
    with closing(Sandbox(program, offer, LIMITS, stubs(offer))) as sandbox:
        if (turn := sandbox.begin()).error:
            raise program.error(turn.line, turn.error)


async def run_program(
    robot: Operator,
    program: Program,
    offer: Mapping[str, Skill],
    trace: Trace | None = None,
    limits: Limits = LIMITS,
) -> Trace:
    """Raises GoalFailed, with the line. Pass a `trace` to have it then too."""
    trace = trace or Trace()
    with closing(Sandbox(program, offer, limits)) as sandbox:
        await Execution(robot, program, callable_skills(offer), limits, trace).run(sandbox)
    return trace


class Sandbox:
    """An Interpreter. It has no process until `begin`, and so none in a replay."""

    def __init__(self, program: Program, offer: Mapping[str, Skill], limits: Limits, stubs: str = "") -> None:
        skills = [*callable_skills(offer)]
        self._job = {"source": program.source, "skills": skills, "limits": asdict(limits), "stubs": stubs}
        self._process: subprocess.Popen[str] | None = None
        self._busy = self._closed = False

    def begin(self) -> Turn:
        self._busy = True
        self._process = _take_process()
        if self._closed:  # from the node's thread, meanwhile
            self.close()
        return self.resume(self._job)

    def resume(self, answer: dict[str, Any]) -> Turn:
        self._busy, line = True, ""
        with suppress(OSError, ValueError):
            if (process := self._process) and process.stdin and process.stdout:
                print(json.dumps(answer), file=process.stdin, flush=True)
                line = process.stdout.readline()
        if not line.endswith("\n"):
            raise ZenrigError("the process that runs programs has died")
        self._busy = False
        return Turn(**json.loads(line))

    def close(self) -> None:
        """A program that is computing is killed. Otherwise the process is kept for the next one."""
        self._closed = True
        process, self._process, spare = self._process, None, _spare[os.getpid()]
        if process and (self._busy or spare):
            _kill(process)
        elif process:
            spare.append(process)


def _take_process() -> subprocess.Popen[str]:
    with suppress(IndexError):
        if (process := _spare[os.getpid()].pop()).poll() is None:
            return process
        _kill(process)
    return subprocess.Popen(
        [sys.executable, "-P", str(SCRIPT)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={key: os.environ[key] for key in ENVIRONMENT if key in os.environ},
        process_group=0,  # Ctrl-C is for its owner, and one signal ends Monty's worker with it
    )


def _kill(process: subprocess.Popen[str]) -> None:
    with suppress(OSError), process:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


@atexit.register
def _end_spares() -> None:
    for process in _spare.pop(os.getpid(), ()):
        _kill(process)
