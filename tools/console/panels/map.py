"""The map, with the robot and what it senses and plans."""

import math
from functools import partial
from typing import Any, ClassVar

import cv2
import numpy as np
from nicegui import events, ui

from ....core.messages import topics
from ....core.nav.grid import Grid
from ....core.world import Site
from ..panel import Panel, View, icon_button
from ..scene import backdrop_of, scene_of, thinned
from ..widgets import MapCanvas

LAYERS = {
    "scan": "Scan",
    "particles": "Particles",
    "path": "Path",
    "movers": "People and other movers",
    "rooms": "Rooms and places",
    "tags": "Tags",
    "zones": "Keep-out and speed zones",
    "safety": "Safety distances",
    "truth": "Simulator's truth",
}
Point = tuple[float, float]


class MapPanel(Panel):
    style = "map-card"
    tools: ClassVar[dict[str, tuple[str, str, str]]] = {}  # name: label, icon and hint

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self.canvas = MapCanvas().on("gesture", self._on_gesture)
        self._site: Site | None = None
        self._buttons: dict[str, ui.button] = {}
        if self.tools:
            with ui.element().classes("toolbar tools"):
                for name, (label, icon, _) in self.tools.items():
                    button = ui.button(label, icon=icon, color=None, on_click=partial(self.use, name))
                    self._buttons[name] = button.props("flat dense no-caps")
                    button.props["aria-label"] = label
        self._reason = ui.label().classes("map-reason")
        self._hint = ui.label().classes("map-hint")
        with ui.element().classes("toolbar view"):
            icon_button("add", "Zoom in", lambda: self.canvas.run_method("zoom", 1.5))
            icon_button("remove", "Zoom out", lambda: self.canvas.run_method("zoom", 1 / 1.5))
            icon_button("fit_screen", "Show the whole map", lambda: self.canvas.run_method("fit"))
            self._follow = icon_button("my_location", "Follow the robot", self._toggle_following)
            with icon_button("layers", "Layers"), ui.menu().classes("layers"):
                self._layers = {
                    name: ui.checkbox(label, value=True).props("dense") for name, label in LAYERS.items()
                }
        self._following = False

    def use(self, tool: str) -> None:
        self.canvas.run_method("setTool", tool)
        self._hint.text = self.tools[tool][2]
        for name, button in self._buttons.items():
            button.classes(replace="active" if name == tool else "")

    def grid(self) -> Grid:
        return self.source.site.grid

    def marks(self) -> dict[str, Any]:
        return {"marks": self._landmarks}

    async def gesture(self, tool: str, begin: Point, end: Point, reach_m: float) -> None:
        """A click, with `begin` equal to `end`, or a drag. `reach_m` is a finger's width at this zoom."""

    def refresh(self) -> None:
        setup, site = self.source.setup, self.source.site
        if site is not self._site:
            if self._site is None and self.tools:
                self.use(next(iter(self.tools)))
            self._site, self._landmarks = site, site.landmarks.model_dump(mode="json")
            self.canvas.run_method("setBackdrop", backdrop_of(self.grid()))
        word, tone, record, _ = self.source.condition()
        self._reason.text = f"{word}: {record.cause}" if record else ""
        self._reason.classes(replace=f"map-reason {tone}")
        body, path = setup.robot.body, self.source.latest(topics.PATH)
        outline = {
            "front_m": body.front_m,
            "half_width_m": body.half_width_m,
            "corners": body.corners_m.tolist(),
            "hull": cv2.convexHull(body.corners_m.astype(np.float32))[:, 0].tolist(),
        }
        wanted = self.marks() | {
            "robot": outline | setup.robot.safety.model_dump(),
            "hidden": [name for name, box in self._layers.items() if not box.value],
            "following": self._following,
            "path": thinned(path.points_m) if path else [],
            "scene": scene_of(self.source),
        }
        self.canvas.show(wanted)

    async def _on_gesture(self, event: events.GenericEventArguments) -> None:
        tool, begin, end, reach_m = event.args
        await self.gesture(tool, tuple(begin), tuple(end), reach_m)

    def _toggle_following(self) -> None:
        self._following = not self._following
        self._follow.classes(toggle="active")


class OperatingMap(MapPanel):
    """Panning comes first, and each order needs its tool anew, so that no stray touch moves the robot."""

    tools: ClassVar = {
        "pan": ("Pan", "pan_tool", ""),
        "goal": ("Goal", "flag", "Click where the robot should go. Drag to set its heading."),
        "pose": ("Pose", "explore", "Drag from where the robot is, the way that it faces."),
    }

    async def gesture(self, tool: str, begin: Point, end: Point, reach_m: float) -> None:
        yaw_rad = math.atan2(end[1] - begin[1], end[0] - begin[0])
        self.use("pan")
        if tool == "goal":
            await self.view.order("go_to", begin if begin == end else (*begin, yaw_rad))
        else:
            if begin == end and (estimate := self.source.latest(topics.POSE)):
                yaw_rad = estimate.pose.yaw_rad
            await self.view.order("set_pose", (*begin, yaw_rad), done="The pose is set")
