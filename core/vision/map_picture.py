"""The map round the robot, with its names, its pose and a grid of metres."""

import math
from collections.abc import Sequence

import numpy as np

from ..geometry import Pose2
from ..world import Site
from .canvas import BLUE, GREEN, GREY, PAPER, RED, VIOLET, WALL, Canvas, Colour, box, text_width_px
from .map_view import MapView

STEPS_M = (0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
LINE_GAP_PX, MARGIN_PX = 48, 44


def draw_site(
    site: Site,
    pose: Pose2 | None,
    shown_m: np.ndarray,
    side_px: int,
    rooms: Sequence[str],
    places: Sequence[str],
) -> np.ndarray:
    """It covers the points `shown_m`, and names those rooms and places, the earlier where space is short."""
    margin_m = max(float(np.ptp(shown_m, axis=0).max()), 1.0) * MARGIN_PX / side_px
    view, landmarks = MapView(site.grid, shown_m, margin_m, (side_px, side_px)), site.landmarks
    canvas = view.backdrop()
    for zone in landmarks.keep_out:
        canvas.fill(view.pixels(zone.outline), RED, 0.3)
    for name in rooms:
        canvas.line(view.pixels(landmarks.rooms[name].outline), VIOLET, 1.0, closed=True)
    labels = _Labels(canvas, 17 if side_px > 500 else 12)
    _rule(canvas, view, labels, shown_m.min(axis=0) - margin_m, shown_m.max(axis=0) + margin_m)
    if pose:
        at, ahead = view.pixels(pose.apply(np.array(((0.0, 0.0), (1.0, 0.0)))))
        way = complex(*(ahead - at)) / view.px_per_m
        arrow = complex(*at) + way * np.array((15, -9 + 9j, -4, -9 - 9j))
        canvas.fill(np.column_stack((arrow.real, arrow.imag)), BLUE)
        labels.reserve(at, 24, 24)
        labels.write("robot", at, BLUE, (24, -24))
    for name in rooms:
        room = landmarks.rooms[name]
        labels.write(name, view.pixels(room.goal or np.mean(room.outline, axis=0)), VIOLET, (0, -26, 26, 48))
    for name in places:
        at = view.pixels(landmarks.places[name][:2])
        canvas.disc(at, 4.5, GREEN)
        labels.write(name, at, GREEN, (-17, 17))
    return canvas.finish()


class _Labels:
    """A label that would cover an earlier one moves up or down, or is left out."""

    def __init__(self, canvas: Canvas, size_px: float) -> None:
        self._canvas, self._size_px = canvas, size_px
        self._taken: list[tuple[float, float, float, float]] = []

    def reserve(self, at: Sequence[float] | np.ndarray, width_px: float, height_px: float) -> bool:
        for x, y, width, height in self._taken:
            if abs(at[0] - x) < (width + width_px) / 2 and abs(at[1] - y) < (height + height_px) / 2:
                return False
        self._taken.append((at[0], at[1], width_px, height_px))
        return True

    def write(self, text: str, at: np.ndarray, colour: Colour, shifts_px: Sequence[float] = (0,)) -> None:
        text, size_px = text[:30], self._size_px
        half_x, half_y = text_width_px(text, size_px, True) / 2 + 3, size_px / 2 + 2
        for shift_px in shifts_px:
            x, y = at[0], at[1] + shift_px
            if self.reserve((x, y), 2 * half_x, 2 * half_y):
                self._canvas.fill(box(x - half_x, y - half_y, x + half_x, y + half_y), PAPER, 0.85)
                self._canvas.text(text, (x, y), colour, size_px, align=0.5, bold=True)
                return


def _rule(canvas: Canvas, view: MapView, labels: _Labels, low_m: np.ndarray, high_m: np.ndarray) -> None:
    """Lines of the map frame, which may be turned. Each is named where it enters the picture."""
    step_m = next((step for step in STEPS_M if step * view.px_per_m >= LINE_GAP_PX), STEPS_M[-1])
    middle_m, half_m = (low_m + high_m) / 2, math.hypot(view.width_px, view.height_px) / view.px_per_m
    inset_px = np.array((26, 11))
    for axis, name in enumerate("xy"):
        first = math.floor((middle_m[axis] - half_m) / step_m)
        for value_m in (first + np.arange(min(2 * half_m / step_m + 2, 200))) * step_m:
            points_m = np.linspace(middle_m - half_m, middle_m + half_m, 1500)
            points_m[:, axis] = value_m
            line = view.pixels(points_m)
            line = line[
                ((line >= inset_px) & (line <= (view.width_px, view.height_px) - inset_px)).all(axis=1)
            ]
            if len(line):
                canvas.line(line[[0, -1]], GREY, 0.5)
                labels.write(f"{name}={value_m + 0.0:g}", line[0], WALL)
