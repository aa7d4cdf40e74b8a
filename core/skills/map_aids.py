"""What shows where the robot is: the floor plan for a model, and the pictures of a task's trace."""

import base64
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..agent import layout
from ..agent.aids import Aid
from ..agent.prompt import Image, Part
from ..agent.situation import Situation
from ..agent.tools import Run, Tool
from ..errors import ConfigError, GoalFailed, JobError
from ..geometry import Pose2
from ..messages import topics
from ..messages.agent import Picture
from ..messages.pictures import MAX_BYTES
from ..nav.layers import margin_m
from ..vision.jpeg import to_jpeg
from ..vision.map_picture import draw_site
from ..world import Site
from .registry import Operator
from .snapshots import cameras, snapshot

PLAN_PX, PLAN_M = 800, 60.0  # of a larger map, the part round the robot
TRACE_PX, TRACE_M, TRACE_BYTES = 320, 8.0, 20_000
TRACE_WAIT_S = 0.4

CAPTION = """\
The map. White is floor; black and grey are walls, furniture or unknown; red is kept out of. Thin violet \
lines only outline the rooms, and the blue arrow is the robot."""


class LayoutAid(Aid):
    """A proposed point is checked, and never moved."""

    def __init__(self, node: Operator) -> None:
        self._node = node

    async def parts(self, situation: Situation) -> list[Part]:
        site, pose, request = _site(self._node), situation.pose, situation.doing
        parts: list[Part] = [layout.describe(site, pose, request)]
        if self._node.robot.agent.sees:
            draw = partial(_map_jpeg, site, pose, request, PLAN_M, PLAN_PX, MAX_BYTES)
            parts += [CAPTION, Image(draw, lasting=True)]
        return parts

    def tools(self, tools: dict[str, Tool]) -> dict[str, Tool]:
        if not (go_to := tools.get("go_to")):
            return tools
        node = self._node

        def bind(arguments: dict[str, Any]) -> Run:
            run, target = go_to.bind(arguments), arguments["target"]
            if not isinstance(target, str):
                body, margin = node.robot.body, margin_m(node.robot.safety)
                fit_m, room_m = body.half_span_m + margin, body.turning_radius_m + margin
                point = float(target[0]), float(target[1])
                if text := layout.objection(_site(node), point, fit_m, room_m, node.mapping):
                    raise ConfigError(text)
            return run

        return tools | {"go_to": replace(go_to, bind=bind)}


class TraceAid(Aid):
    """One picture for the base, from its camera or else of the map, and one for the arm."""

    def __init__(self, node: Operator) -> None:
        self._node, robot = node, node.robot
        names = cameras(robot)
        self._front = next((name for name in names if name not in robot.cameras), None)
        on_arm = (name for name in names if name in robot.cameras)
        self._above = min(on_arm, key=lambda name: robot.cameras[name].on == "tool", default=None)

    async def pictures(self) -> tuple[Picture, ...]:
        above = await self._photo(self._above)
        ahead = (await self._photo(self._front) or await self._map()) if self._node.robot.has_base else None
        return tuple(picture for picture in (above, ahead) if picture)

    async def _photo(self, camera: str | None) -> Picture | None:
        with suppress(GoalFailed):
            if camera:
                shot = await snapshot(self._node, camera, TRACE_PX, TRACE_BYTES, TRACE_WAIT_S)
                if len(shot.jpeg) <= TRACE_BYTES:
                    return _picture(camera, shot.jpeg.tobytes())
        return None

    async def _map(self) -> Picture | None:
        node = self._node
        site, estimate = _site(node), node.listen(topics.POSE).fresh
        pose = estimate.pose if estimate and estimate.state == "tracking" else None
        try:
            draw = partial(_map_jpeg, site, pose, "", TRACE_M, TRACE_PX, TRACE_BYTES)
            return await node.off_loop(lambda: _picture("map", draw()), Picture)
        except JobError:
            return None


def _site(node: Operator) -> Site:
    update = node.listen(topics.MAP).latest
    return update.site(node.site) if update else node.site


def _picture(camera: str, jpeg: bytes) -> Picture:
    return Picture(camera=camera, jpeg_base64=base64.b64encode(jpeg).decode())


def _map_jpeg(
    site: Site, pose: Pose2 | None, request: str, span_m: float, side_px: int, max_bytes: int
) -> bytes:
    shown_m = layout.map_corners_m(site.grid)
    at = pose or Pose2(*shown_m.mean(axis=0).tolist())
    if np.ptp(shown_m, axis=0).max() > span_m:
        shown_m = np.array(((-1, -1), (-1, 1), (1, 1), (1, -1))) * span_m / 2 + at[:2]
    rooms, places = layout.shown_rooms(site, at, request), layout.shown_places(site, at, request)
    return to_jpeg(draw_site(site, pose, shown_m, side_px, rooms, places), side_px, max_bytes).tobytes()
