"""Stopping a replay in pdb, inside the node's own code."""

import math
import pdb
import sys
from bdb import BdbQuit
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

from ..core.runtime.node import Part
from ..core.runtime.steps import Step
from .recorded import clock
from .terminal import note


@dataclass
class Debugger:
    """It stops once: from the given step on, at the first line in a method of the node or its driver."""

    started_s: float
    at_s: float = math.inf
    at_step: float = math.inf
    on_error: bool = False
    stopped: bool = False

    def attend(self, step: Step, take: Callable[[], None]) -> None:
        def watch(frame: FrameType, event: str, argument: Any) -> Any:
            if self.stopped or not _is_the_nodes(frame):
                return None
            if event != "line":  # a sequence is called anew on its way to the wait that it is in
                return watch
            self.stopped = True
            self._say(step)
            (debugger := pdb.Pdb()).set_trace(frame)
            return debugger.trace_dispatch(frame, event, argument)

        armed, tracer = (
            not self.stopped and (step.time_s >= self.at_s or step.number >= self.at_step),
            sys.gettrace(),
        )
        if armed:
            sys.settrace(watch)
        try:
            take()
        except Exception as error:
            if self.on_error and not isinstance(error, BdbQuit):
                self._say(step, f", raised {error!r}")
                pdb.post_mortem(error.__traceback__)
            raise
        finally:
            if armed and not self.stopped:
                sys.settrace(tracer)

    def _say(self, step: Step, more: str = "") -> None:
        when = clock(step.time_s - self.started_s)
        cause = {
            "message": f"a message on {step.subject}",
            "job": "the result of off-loop work",
            "tick": "a timer",
        }
        note(f"Step {step.number} at {when}, {cause.get(step.kind, 'the start')}{more}.")


def _is_the_nodes(frame: FrameType) -> bool:
    own = frame.f_globals.get("__name__") != Part.__module__ and frame.f_code.co_name != "<lambda>"
    return own and isinstance(frame.f_locals.get("self"), Part)
