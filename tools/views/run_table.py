"""One moment of an arm's run, seen from before the table."""

import math
from functools import partial

import numpy as np

from ...core.messages import topics
from ...core.space import apply, inverse, pose_from
from ...core.vision.canvas import BLUE, GREY, PAPER, SOLID, UNKNOWN, WALL, Canvas, Colour
from ..timeline import Timeline
from .table_scene import Solid, TableScene, faces_of, room_of

MAX_TRAIL_POINTS = 1000
TRAIL_S = 3.0  # in an animation
SHADES = 6
_LAMP = np.array((0.45, -0.15, 0.88))


class RunTable:
    def __init__(self, timeline: Timeline, max_size_px: tuple[int, int]) -> None:
        self._timeline, self._room = timeline, room_of(timeline.setup.arm.spec)
        self.width_px, self._height_px = max_size_px[0], min(max_size_px[1], max_size_px[0] // 10 * 6)
        turn = pose_from(self._room["target"], (-math.pi / 2 - 0.55, 0, math.pi / 2 + 0.6))
        base_from_eye = turn @ pose_from((0, 0, -self._room["distance"]))
        self._eye_m, self._eye_from_base = base_from_eye[:3, 3], inverse(base_from_eye)
        self._empty = Canvas.blank(self.width_px, self._height_px)
        self._empty.fill(self._pixels(self._room["table"]), UNKNOWN)
        for line in self._room["grid"]:
            self._empty.line(self._pixels(line), PAPER)
        stream = timeline.between(topics.JOINTS.name, -math.inf, math.inf)
        scenes = [self._scene(stored.time_s) for stored in stream[:: len(stream) // MAX_TRAIL_POINTS + 1]]
        rows = [(scene.now_s, *scene.frames[-1, :3, 3]) for scene in scenes if scene.frames is not None]
        self._trail = np.array(rows).reshape(-1, 4)

    def draw(self, time_s: float, all_paths: bool) -> np.ndarray:
        """A simulator's items are drawn where they truly are, and the labels where the robot believes."""
        canvas, scene = self._empty.copy(), self._scene(time_s)
        solids = [*scene.arm(), *(scene.truth() or scene.believed()), *self._room["keep_out"]]
        for solid in sorted(solids, key=self._rank):
            (self._draw_capsule if "ends" in solid else self._draw_prism)(canvas, solid)
        ages_s = time_s - self._trail[:, 0]
        trail_m = self._trail[(ages_s >= 0) & (all_paths | (ages_s < TRAIL_S)), 1:]
        if len(trail_m):
            canvas.line(self._pixels(trail_m), BLUE, 1.2)
        for label in scene.labels():
            reach_px = label["reach_m"] * self._px_per_m(np.array(label["at"])).item()
            offset_px, align = (
                ((reach_px + 8, reach_px / 2), 0) if label["beside"] else ((0, -10 - reach_px / 2), 0.5)
            )
            colour = GREY if label["dim"] else WALL
            canvas.text(
                label["text"], self._pixels(label["at"]) + offset_px, colour, align=align, room_px=240
            )
        return canvas.finish()

    def _scene(self, time_s: float) -> TableScene:
        return TableScene(self._timeline.setup, partial(self._timeline.latest, time_s), time_s)

    def _px_per_m(self, points_m: np.ndarray) -> np.ndarray:
        return 2 * self._height_px / np.maximum(apply(self._eye_from_base, points_m)[..., 2:], 0.03)

    def _pixels(self, points_m: np.ndarray | list[float]) -> np.ndarray:
        points_m = np.asarray(points_m)
        across_m = apply(self._eye_from_base, points_m)[..., :2]
        return across_m * self._px_per_m(points_m) + (self.width_px / 2, self._height_px / 2)

    def _rank(self, solid: Solid) -> tuple[bool, float]:
        """What lies flat hides nothing, so it comes first. The rest goes from far to near."""
        if "ends" in solid:
            return True, -math.dist(np.mean(solid["ends"], axis=0), self._eye_m)
        rank_m = np.add(solid["centre"], np.multiply(solid["rise"], 0.5 * np.sign(-solid["rise"][2])))
        return math.hypot(*solid["rise"]) > 0.006, -math.dist(rank_m, self._eye_m)

    def _draw_capsule(self, canvas: Canvas, capsule: Solid) -> None:
        ends_m = np.array(capsule["ends"])
        radius_px = min(capsule["radius"] * self._px_per_m(ends_m).mean(), self._height_px)
        for share in (step / SHADES for step in range(SHADES)):
            ends_px = self._pixels(ends_m) - share * radius_px * np.array((0.25, 0.4))
            light = 0.5 + 0.45 * math.sqrt(1 - (1 - share) ** 2)
            canvas.line(ends_px, _shaded(capsule, light), 2 * radius_px * (1 - share))

    def _draw_prism(self, canvas: Canvas, prism: Solid) -> None:
        opacity = {"solid": 1.0, "hidden": 0.4, "zone": 0.15, "missing": 0.0}[prism["look"]]
        for face in faces_of(prism):
            normal = np.cross(face[1] - face[0], face[2] - face[1])
            if normal @ (self._eye_m - face[0]) > 0:
                light = 0.68 + 0.32 * float(normal @ _LAMP / np.linalg.norm(normal))
                canvas.fill(self._pixels(face), _shaded(prism, light), opacity)
                if opacity < 1:
                    canvas.line(self._pixels(face), SOLID, closed=True)


def _shaded(solid: Solid, light: float) -> Colour:
    red, green, blue = (round(value * light) for value in solid["colour"])
    return blue, green, red
