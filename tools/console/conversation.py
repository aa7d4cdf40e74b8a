"""What was typed into the console's chat, and what came back. All pages show the same one."""

import time
from collections.abc import Collection
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from ...core.errors import GoalInterrupted
from ...core.skills.client import Order
from ...core.skills.language import say
from .pilot import Pilot

KEPT_LINES = 40
ABSENT_S = 3.0  # a tab is gone for a moment when it goes to another page


@dataclass(eq=False)
class Line:
    text: str
    tab: str
    seen_s: float  # when its tab was last known to be open
    order: Order | None = None
    reply: str = "…"  # the progress, until there is an outcome
    outcome: str = "running"

    def report(self, progress: str) -> None:
        self.reply = progress

    def finish(self, ended: Future[Any]) -> None:
        if error := ended.exception():
            self.reply, self.outcome = (
                str(error),
                "stopped" if isinstance(error, GoalInterrupted) else "failed",
            )
        else:
            self.reply, self.outcome = ended.result().text, ended.result().outcome


class Conversation:
    def __init__(self) -> None:
        self.lines: list[Line] = []

    def say(self, pilot: Pilot, text: str, tab: str) -> None:
        line = Line(text, tab, time.monotonic())
        line.order = pilot.begin(lambda robot: say(robot, text, line.report))
        line.order.outcome.add_done_callback(line.finish)
        self.lines.append(line)
        for old in [old for old in self.lines if old.outcome != "running"][:-KEPT_LINES]:
            self.lines.remove(old)

    def cancel_abandoned(self, open_tabs: Collection[str | None]) -> None:
        now_s = time.monotonic()
        for line in self.lines:
            if line.tab in open_tabs:
                line.seen_s = now_s
            elif line.order and line.outcome == "running" and now_s - line.seen_s > ABSENT_S:
                line.order.cancel()
