"""What a panel is, and what it is given."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from nicegui import ui

from ...core.errors import ZenrigError
from .draft import Draft
from .pilot import Pilot, is_fresh
from .source import Running, Source


@dataclass
class Console:
    """What all open pages share."""

    running: Running | None
    pilot: Pilot | None
    opened: Path | None  # a recording that was named on the command line
    draft: Draft | None = None  # edits to the map that are not saved yet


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

    async def order(self, skill: str, *arguments: Any, done: str = "") -> None:
        """Run a skill, and tell the person how it ended."""
        client = ui.context.client
        try:
            if skill != "estop" and not self.is_current():
                raise ZenrigError("that came too late over a slow link, so it was ignored")
            await self.pilot.perform(skill, *arguments)
            text, kind = done, "positive"
        except ZenrigError as error:
            text, kind = sentence(str(error)), "negative"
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
    return text[:1].upper() + text[1:]


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(max(seconds, 0) * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def icon_button(icon: str, label: str, on_click: Any = None) -> ui.button:
    button = ui.button(icon=icon, color=None, on_click=on_click).props("flat dense")
    button.props["aria-label"] = button.props["title"] = label
    return button
