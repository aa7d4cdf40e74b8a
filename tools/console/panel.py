"""What a panel is, and what it is given."""

import re
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

from nicegui import Client, ui

from ...core.errors import GoalInterrupted, ZenrigError
from ...core.runtime.home import RunFolder
from ...core.skills.registry import find_skill
from .conversation import Conversation
from .editing import Editing
from .pilot import Pilot, is_fresh
from .source import Running, Source

NEVER_TOO_LATE = ("estop", "stop", "pause")
TONES = {"running": "busy", "done": "good", "refused": "bad", "failed": "bad"}  # of a task or a step
TONES |= dict.fromkeys(("paused", "asked", "stopped"), "warn")


class Console:
    """What all open pages of one robot share. While it is `brief`, it hears only what an overview shows."""

    def __init__(self, name: str, *, brief: bool = False) -> None:
        self.name, self._brief = name, brief
        self.running: Running | None = None
        self.pilot: Pilot | None = None
        self.conversation = Conversation()
        self.absence = ""  # why it is not alive
        self.estop_trouble = ""  # why the robot has not confirmed an e-stop
        self._estop_owed = False
        self._estop: Future[Any] | None = None  # the attempt that is under way
        self._editing: Editing | None = None

    @property
    def alive(self) -> bool:
        return bool(self.running and self.running.alive)

    @property
    def editing(self) -> Editing:
        if self.running is None:
            raise ZenrigError("no stack is running")
        self._editing = self._editing or Editing(self.running)
        return self._editing

    def update(self) -> None:
        """Take in what has come, and join a stack that has started or started anew."""
        if self.running:
            self.running.update()
            self.conversation.cancel_abandoned({page.tab_id for page in Client.instances.values()})
        if not self.alive:
            self._join()
        self._deliver_estop()

    def hear_everything(self) -> None:
        self._brief = False
        if self.running:
            self.running.hear_everything()

    def estop(self) -> None:
        """It is repeated until the robot confirms it, across a lost link or a restart too."""
        self._estop_owed, self._estop = True, None
        self._deliver_estop()

    def _deliver_estop(self) -> None:
        if self._estop and self._estop.done():
            failure, self._estop = self._estop.exception(), None
            self._estop_owed, self.estop_trouble = bool(failure), str(failure or "")
        running = self.running
        if running and running.status.get("role") == "viewer" and running.condition().word == "E-stopped":
            self._estop_owed, self.estop_trouble = False, ""  # a viewer's never counts, but another's has
        if self._estop_owed and not self.alive:
            self.estop_trouble = self.absence
        elif self._estop_owed and self.pilot and not self._estop:
            self._estop = self.pilot.begin(find_skill("estop").bind("pressed in the console")).outcome

    def _join(self) -> None:
        try:
            running = Running(self.name, brief=self._brief)
        except (ZenrigError, OSError) as error:
            runs = RunFolder(self.name).is_running()
            self.absence = (
                f"it can't be joined: {error}" if runs else "its stack has stopped or is out of reach"
            )
        else:
            self.close()
            self.running, self.pilot, self._editing, self._estop = running, Pilot(running), None, None

    def close(self) -> None:
        for client in filter(None, (self.pilot, self.running)):
            client.close()


@dataclass
class View:
    """One open page."""

    console: Console  # that of a recording has no running stack
    source: Source
    panels: list["Panel"] = field(default_factory=list)
    beat_s: float = 0.0  # the ticket that came with the page's last beat

    @property
    def running(self) -> Running:
        if self.console.running is None:
            raise ZenrigError("no stack is running")
        return self.console.running

    @property
    def pilot(self) -> Pilot:
        if self.console.pilot is None:
            raise ZenrigError("no stack is running")
        return self.console.pilot

    def is_current(self) -> bool:
        """Whether the page was heard from just now. If not, its clicks may have waited on a dead link."""
        return is_fresh(self.beat_s, within_s=2.0)

    def check_current(self) -> None:
        if not self.is_current():
            raise ZenrigError("that came too late over a slow link, so it was ignored")

    async def order(self, skill: str, *arguments: Any, done: str | Callable[[Any], str] = "") -> None:
        """Run a skill, and tell the person how it ended."""
        client = ui.context.client
        try:
            if skill not in NEVER_TOO_LATE:
                self.check_current()
            result = await self.pilot.perform(skill, *arguments)
            text, kind = done(result) if callable(done) else done, "positive"
        except ZenrigError as error:
            expected = isinstance(error, GoalInterrupted)
            text, kind = "" if expected else sentence(str(error)), "negative"
        if text and client.has_socket_connection:
            with client:
                ui.notify(text, type=kind, position="top")


class Panel:
    """A panel builds its elements when it is made, and brings them up to date in `refresh`."""

    title: ClassVar[str] = ""
    style: ClassVar[str] = ""  # classes of its card
    period_s: ClassVar[float] = 0.0  # 0: on every beat of the page, which is 10 Hz at most

    def __init__(self, view: View) -> None:
        self.view, self.source = view, view.source

    def refresh(self) -> None: ...


def sentence(text: str) -> str:
    """A message that was worded for a terminal, as the start of a sentence on a page."""
    text = re.sub(r"`([^`]*)`", r"“\1”", text)
    return text[:1].upper() + text[1:]


def ago(seconds: float) -> str:
    if seconds < 0:
        return "earlier"
    return f"{seconds:.0f} s ago" if seconds < 100 else f"{seconds / 60:.0f} min ago"


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(max(seconds, 0) * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def icon_button(icon: str, label: str, on_click: Any = None) -> ui.button:
    button = ui.button(icon=icon, color=None, on_click=on_click).props("flat dense")
    button.props["aria-label"] = button.props["title"] = label
    return button


def question(title: str, text: str, answers: Iterable[str]) -> ui.dialog:
    """Awaiting it shows it, and gives the answer, or None for "Not now"."""
    with ui.dialog() as dialog, ui.card().classes("confirm"):
        ui.label(title).classes("state")
        ui.label(text).classes("muted")
        with ui.row():
            ui.button("Not now", on_click=dialog.close).props("flat no-caps autofocus")
            for answer in answers:
                ui.button(answer, on_click=partial(dialog.submit, answer)).props("unelevated no-caps")
    return dialog
