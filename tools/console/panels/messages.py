"""Any topic's messages, a plot of any of their numbers, and the log."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from nicegui import ui

from ....core.messages import topics
from ....core.messages.topic import Packet
from ....core.runtime.difference import readable
from ...terminal import abridged
from ..panel import Panel, View, clock
from ..source import Recorded, Running
from ..widgets import Plot

PLOT_S = 30.0
MAX_ITEMS = 2000  # a larger array is shown by its shape
SHOWN_LINES = 100


class MessagePanel(Panel):
    title = "Messages"
    period_s = 0.2

    def __init__(self, view: View) -> None:
        super().__init__(view)
        first = (topics.JOINTS if self.source.setup.robot.arm else topics.POSE).name
        with ui.element().classes("pickers"):
            self._topic = ui.select([first], value=first, label="Topic").props("dense outlined options-dense")
            self._field = ui.select([], label="Plot", with_input=True).props("dense outlined options-dense")
        self._plot = Plot()
        self._age = ui.label().classes("muted")
        self._text = ui.label().classes("message")
        self._plotted: tuple[Any, Any] = (None, None)
        self._values: dict[float, Any] = {}  # by time, so that each message is parsed once

    def choose(self, name: str) -> None:
        self._topic.set_options(sorted({*self._topic.options, name}), value=name)

    def refresh(self) -> None:
        name = str(self._topic.value)
        if (names := sorted({*self.source.topics, name})) != self._topic.options:
            self._topic.set_options(names)
        newest = self.source.newest(name)
        message = _parse(newest[1]) if newest else {}
        self._text.text = "\n".join(f"{key}: {abridged(value)}" for key, value in message.items())
        self._age.text = (
            f"The last came {self.source.now_s - newest[0]:.1f} s ago." if newest else "No message yet."
        )
        if name != self._plotted[0] or not self._field.options:
            fields = [path for path, _ in _numbers("", message) if not path.startswith(("version", "sender"))]
            preferred = next(
                (path for path in fields if path.endswith(("_mps", "q_rad[0]"))),
                fields[-1] if fields else None,
            )
            self._field.set_options(fields, value=preferred)
        if (name, self._field.value) != self._plotted:
            self._plotted, self._values = (name, self._field.value), {}
        now_s, recent = self.source.now_s, self.source.since(name, self.source.now_s - PLOT_S)
        self._values = {
            time_s: self._values[time_s]
            if time_s in self._values
            else _number_at(packet, str(self._field.value))
            for time_s, packet in recent
        }
        points = [
            (round(now_s - time_s, 2), value) for time_s, value in self._values.items() if value is not None
        ]
        self._plot.run_method("show", points, PLOT_S)


class LogPanel(Panel):
    title = "Log"
    period_s = 0.5

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._list = ui.element().classes("log")
        self._shown: object = None

    def refresh(self) -> None:
        entries = self.source.since(topics.LOG.name, 0.0)[-SHOWN_LINES:]
        exits = self.source.exits if isinstance(self.source, Running) else {}
        if (shown := (entries, tuple(exits))) == self._shown:
            return
        self._shown = shown
        lines = [(time_s, f"{node}: {reason}", "bad") for (time_s, node), reason in exits.items()]
        for time_s, packet in entries:
            line = _parse(packet)
            tone = "warn" if line.get("level") == "warning" else ""
            lines.append((time_s, f"{(line.get('sender') or ['?'])[0]}: {line.get('text')}", tone))
        with self._list.clear():
            for time_s, text, tone in sorted(lines, reverse=True):
                ui.label(f"{self._when(time_s)}  {text}").classes(tone)
            if not lines:
                ui.label("Nothing was logged.").classes("muted")

    def _when(self, time_s: float) -> str:
        if isinstance(self.source, Recorded):
            return clock(time_s - self.source.timeline.zero_s)
        return time.strftime("%H:%M:%S", time.localtime(time.time() - (time.monotonic() - time_s)))


def _parse(packet: Packet) -> dict[str, Any]:
    with suppress(ValueError, TypeError):
        if isinstance(message := readable(packet, MAX_ITEMS), dict):
            return message
    return {}


def _number_at(packet: Packet, path: str) -> float | None:
    return next((value for found, value in _numbers("", _parse(packet)) if found == path), None)


def _numbers(path: str, value: Any) -> Iterator[tuple[str, float]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _numbers(f"{path}.{key}" if path else key, item)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _numbers(f"{path}[{index}]", item)
    elif isinstance(value, int | float):
        yield path, float(value)
