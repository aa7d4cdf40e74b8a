"""A frame redrawn as a plan of the table, x to the right and y up, under a grid of centimetres.

The frame is warped through the camera's calibration, so the grid is straight whatever the lens and the slant.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from ..errors import GoalFailed
from ..messages.pictures import Jaws
from .canvas import OVERSAMPLING, PAPER, Canvas, box
from .centimetres import to_centimetres, to_metres
from .view import View

PLAN_PX, CLOSE_UP_PX = 840, 560  # the longer side, without the margins
MARGIN_PX = 52
CLOSE_UP_M = 0.14
LABEL_PX, LABEL_GAP_PX = 17, 60
STEPS_CM = (1, 2, 5, 10, 20, 50, 100)
WARP_STEP_PX = 8  # the lens is evaluated this far apart
INK, UNSEEN, MAGENTA = (0, 0, 0), (70, 70, 70), (255, 0, 255)

Reach = Callable[[np.ndarray], np.ndarray]  # which of the table's points, of shape (n, 2), the hand gets to


class Plan:
    """A rectangle of whole centimetres at one level."""

    def __init__(self, low_m: np.ndarray, high_m: np.ndarray, level_m: float, side_px: int) -> None:
        self.low_cm = np.array([math.floor(to_centimetres(m)) for m in low_m])
        self.high_cm = np.array([math.ceil(to_centimetres(m)) for m in high_m])
        self.low_m, self.high_m = (
            (to_metres(x_cm), to_metres(y_cm)) for x_cm, y_cm in (self.low_cm.tolist(), self.high_cm.tolist())
        )
        span_cm, self._level_m = self.high_cm - self.low_cm, level_m
        self._px_per_cm = side_px / span_cm.max()
        self._px_per_m = self._px_per_cm / to_metres(1)
        self._size_px = np.maximum(span_cm * self._px_per_cm, 1).round().astype(int)

    def pixels(self, points_m: np.ndarray) -> np.ndarray:
        return (points_m - (self.low_m[0], self.high_m[1])) * (self._px_per_m, -self._px_per_m) + MARGIN_PX

    def draw(self, view: View, reach: Reach | None = None) -> Canvas:
        counts = np.maximum(self._size_px // WARP_STEP_PX, 2)
        points_m = self._samples_m(counts)
        sources, _ = view.project(np.column_stack((points_m, np.full(len(points_m), self._level_m))))
        fine_px = (self._size_px * OVERSAMPLING).tolist()
        sources = np.nan_to_num(sources, nan=-1).clip(-1e4, 1e4).astype(np.float32).reshape(*counts[::-1], 2)
        warp = cv2.resize(sources, self._size_px.tolist(), interpolation=cv2.INTER_LINEAR)
        bgr = cv2.cvtColor(view.rgb, cv2.COLOR_RGB2BGR)
        image = cv2.remap(bgr, warp[..., 0], warp[..., 1], cv2.INTER_LINEAR, borderValue=UNSEEN)
        if reach:
            reached = reach(points_m).reshape(counts[::-1]).astype(np.uint8) * 255
            outside = cv2.resize(cv2.blur(reached, (3, 3)), self._size_px.tolist()) < 128
            image = cv2.copyTo(image // 2, outside.view(np.uint8), image)
        canvas, edge = Canvas.blank(*(self._size_px + 2 * MARGIN_PX).tolist()), MARGIN_PX * OVERSAMPLING
        canvas.image[edge:-edge, edge:-edge] = cv2.resize(image, fine_px)
        self._rule(canvas)
        return canvas

    def _samples_m(self, counts: np.ndarray) -> np.ndarray:
        """The centres of that many columns and rows, from the top left."""
        across, down = ((np.arange(count) + 0.5) / count for count in counts)
        (x0_m, y0_m), (x1_m, y1_m) = self.low_m, self.high_m
        grid_m = np.meshgrid(x0_m + across * (x1_m - x0_m), y1_m - down * (y1_m - y0_m))
        return np.stack(grid_m, axis=-1).reshape(-1, 2)

    def _rule(self, canvas: Canvas) -> None:
        step_cm = next((cm for cm in STEPS_CM if cm * self._px_per_cm >= LABEL_GAP_PX), STEPS_CM[-1])
        fine_cm = next((cm for cm in STEPS_CM if cm * self._px_per_cm >= 7), step_cm)
        right, bottom = self._size_px + MARGIN_PX
        for axis in range(2):
            for cm in range(self.low_cm[axis], self.high_cm[axis] + 1):
                labelled = cm % step_cm == 0
                if not labelled and cm % fine_cm:
                    continue
                at = float(self.pixels(np.full(2, to_metres(cm)))[axis])
                half, out = (0.75, 6) if labelled else (0.5, 0)
                if axis == 0:
                    line = box(at - half, MARGIN_PX - out, at + half, bottom + out)
                    labels = (((at, MARGIN_PX - 17), 0.5), ((at, bottom + 17), 0.5))
                else:
                    line = box(MARGIN_PX - out, at - half, right + out, at + half)
                    labels = (((MARGIN_PX - 9, at), 1.0), ((right + 9, at), 0.0))
                canvas.fill(line, INK, 0.6 if labelled else 0.1)
                for place, align in labels if labelled else ():
                    canvas.text(str(cm), place, INK, LABEL_PX, align=align, bold=True)
        canvas.text("x (cm)", ((MARGIN_PX + right) / 2, bottom + 39), INK, LABEL_PX, align=0.5, bold=True)
        canvas.text("y (cm)", (3, 13), INK, LABEL_PX, bold=True)


def draw_table(view: View, area_m: np.ndarray, reach: Reach) -> tuple[np.ndarray, Plan]:
    """The part of an area, given by its low and high corner, that is in view. Beyond reach it is darker."""
    points_m = np.stack(np.meshgrid(*np.linspace(area_m[0], area_m[1], 80).T), axis=-1).reshape(-1, 2)
    pixels, _ = view.project(np.column_stack((points_m, np.full(len(points_m), view.table_z_m))))
    seen_m = points_m[((pixels >= 0) & (pixels < view.rgb.shape[1::-1])).all(axis=1)]
    if not len(seen_m) or np.ptp(seen_m, axis=0).min() < 0.02:
        raise GoalFailed("sees none of the arm's workspace")
    plan = Plan(seen_m.min(axis=0), seen_m.max(axis=0), view.table_z_m, PLAN_PX)
    return plan.draw(view, reach).finish(), plan


def draw_close_up(view: View, jaws: Jaws, finger_m: tuple[float, float]) -> tuple[np.ndarray, Plan]:
    """True at the top of what is aimed at, with the place of each finger, of that thickness and width."""
    centre_m, half_m = np.array(jaws.centre_m[:2]), max(CLOSE_UP_M / 2, jaws.opening_m / 2 + 0.03)
    (pixel,), _ = view.project(np.array([jaws.centre_m]))
    if not ((pixel >= 0) & (pixel < view.rgb.shape[1::-1])).all():
        raise GoalFailed("does not see the place between the jaws")
    plan = Plan(centre_m - half_m, centre_m + half_m, jaws.centre_m[2], CLOSE_UP_PX)
    canvas, (thick_m, wide_m) = plan.draw(view), finger_m
    cos, sin = math.cos(jaws.yaw_rad), math.sin(jaws.yaw_rad)

    def mark(local_m: object, closed: bool = False) -> None:
        pixels = plan.pixels(centre_m + np.array(local_m) @ ((cos, sin), (-sin, cos)))
        canvas.line(pixels, PAPER, 5, closed)
        canvas.line(pixels, MAGENTA, 3, closed)

    for side in (-1, 1):
        inner_m = side * jaws.opening_m / 2
        mark(box(inner_m, -wide_m / 2, inner_m + side * thick_m, wide_m / 2), closed=True)
    mark(((-0.004, 0), (0.004, 0)))
    mark(((0, -0.004), (0, 0.004)))
    return canvas.finish(), plan
