"""What a panel is, and what it is given."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from nicegui import Client, ui

from ...core.errors import GoalInterrupted, ZenrigError
from .conversation import Conversation
from .editing import Editing
from .pilot import Pilot, is_fresh
from .source import Running, Source

NEVER_TOO_LATE = ("estop", "stop", "pause")
TONES = {"running": "busy", "done": "good", "refused": "bad", "failed": "bad"}  # of a task or a step
TONES |= dict.fromkeys(("paused", "asked", "stopped"), "warn")


class Console:
    """What all open pages share. `stack` is a name, or None for whichever stack runs alone."""

    def __init__(self, stack: str | None, opened: Path | None) -> None:
        self._stack = stack
        self.opened = opened  # a recording that was named on the command line
        self.running: Running | None = None
        self.pilot: Pilot | None = None
        self.conversation = Conversation()
        self._editing: Editing | None = None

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
        if not (self.running and self.running.alive) and (self._stack or not self.opened):
            with suppress(ZenrigError):
                running = Running(self._stack)
                self.close()
                self._stack, self._editing = running.folder.name, None
                self.running, self.pilot = running, Pilot(running)

    def close(self) -> None:
        for client in filter(None, (self.pilot, self.running)):
            client.close()


@dataclass
class View:
    """One open page."""

    console: Console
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
