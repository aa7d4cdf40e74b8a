"""Elements that run in the browser. All text reaches them as data, never as markup."""

from typing import Any

from nicegui import ui


class Pulse(ui.element, component="pulse.js"):
    """Emits `beat` at 10 Hz, but only once the last was answered. So a slow browser gets fewer updates."""


class Canvas(ui.element):
    """A drawing made of named parts."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: dict[str, Any] = {}

    def show(self, parts: dict[str, Any]) -> None:
        """Only those that have changed go to the browser."""
        if changes := {key: value for key, value in parts.items() if self._shown.get(key, ...) != value}:
            self._shown = parts
            self.run_method("show", changes)


class MapCanvas(Canvas, component="map.js"):
    """Pans and zooms by itself, and emits `gesture` for a click or drag with any other tool."""


class Joystick(ui.element, component="joystick.js"):
    """Emits `hold` at 20 Hz while the stick or a key is held, and once more with zeros on release."""


class EStopButton(ui.element, component="estop.js"):
    """Emits `press` with a robot's name at a touch and, with `hotkey`, for Space outside text fields."""


class Graph(ui.element, component="graph.js"):
    """Publishers, topics and subscribers in three columns."""


class Plot(ui.element, component="plot.js"):
    """One value over time."""


class TableCanvas(Canvas, component="table.js"):
    """Orbits, pans and zooms by itself, and emits `choose` for a click, with a thing's id and a spot."""


class JogPad(ui.element, component="jog.js"):
    """Emits `hold` with an axis and a sign at 20 Hz while a button is held, and with no sign on release."""


class PhotoFrame(ui.element, component="photo.js"):
    """Fills its room with a picture. While marking, it emits `mark` with the ends of a click or drag."""


class BedPlan(ui.element, component="bed.js"):
    """Outlines and discs, in metres, each with a class that colours it."""


class EpisodeList(ui.element, component="episodes.js"):
    """Filters, sorts and pages its `rows` by itself."""


class EpisodePlayer(ui.element, component="player.js"):
    """An episode's cameras and curves. It plays by itself, and fetches each picture from `address`."""
