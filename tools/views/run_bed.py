"""A simulated weeder's run: the bed from above, cut into strips, with its true plants and strikes."""

import math

import numpy as np

from ...core.bed import CropBed, Seedling
from ...core.messages import topics
from ...core.vision.canvas import AMBER, BLUE, GREEN, GREY, RED, SOLID, UNKNOWN, VIOLET, Canvas, Colour, box
from ..scenarios.bed_tally import HIT_M, BedTally
from ..timeline import Timeline

EDGE_PX, LABEL_PX = 16, 20
VERGE_M = 0.04  # shown round the bed
LEGEND = (
    ("crop", GREEN, "disc", True),
    ("weed", AMBER, "disc", True),
    ("struck", VIOLET, "disc", True),
    ("out of reach", SOLID, "disc", True),
    ("crop struck", RED, "disc", True),
    ("strike", BLUE, "dots", True),
    ("strike on no stem", RED, "dots", True),
)


class RunBed:
    """Call `draw` with rising times, since the tally only goes on."""

    def __init__(self, timeline: Timeline, bed: CropBed, max_size_px: tuple[int, int]) -> None:
        self._timeline, self._bed, self._tally = timeline, bed, BedTally(timeline.setup, bed)
        self.width_px, room_px = max_size_px[0], max_size_px[0] - 2 * EDGE_PX
        length_m, self._wide_m = bed.length_m + 2 * VERGE_M, bed.width_m + 2 * VERGE_M
        self._strips = max(math.isqrt(int(length_m / self._wide_m * max_size_px[1] / room_px)), 1)
        self._px_per_m = min(room_px * self._strips / length_m, max_size_px[1] / self._wide_m)
        self._strip_m, self._pitch_px = length_m / self._strips, self._wide_m * self._px_per_m + LABEL_PX
        self._told_s = -math.inf

    def draw(self, time_s: float, all_paths: bool) -> np.ndarray:
        self._tally.see_recorded(self._timeline, self._told_s, time_s)
        self._told_s = math.nextafter(time_s, math.inf)
        canvas, tally = (
            Canvas.blank(self.width_px, 2 * math.ceil(self._strips * self._pitch_px / 2)),
            self._tally,
        )
        for strip in range(self._strips):
            top_px, right_px = strip * self._pitch_px + LABEL_PX, EDGE_PX + self._strip_m * self._px_per_m
            canvas.fill(box(EDGE_PX, top_px, right_px, top_px + self._wide_m * self._px_per_m), UNKNOWN)
            canvas.text(
                f"from {max(strip * self._strip_m - VERGE_M, 0):.1f} m", (EDGE_PX, top_px - 9), GREY, 12
            )
        for weed, miss_m, reachable in zip(tally.weeds, tally.misses_m, tally.reachable, strict=True):
            self._draw_plant(canvas, weed, VIOLET if miss_m <= HIT_M else AMBER if reachable else SOLID)
        for crop, harmed in zip(tally.crops, tally.crops_struck | tally.crops_flattened, strict=True):
            self._draw_plant(canvas, crop, RED if harmed else GREEN)
        for strike in tally.strikes:
            at, colour = self._pixels(np.array(strike.point_m)), BLUE if strike.met == "weed" else RED
            canvas.disc(at, max(HIT_M * self._px_per_m / 2, 1.5), colour)
        if (state := self._timeline.latest(time_s, topics.SIM_STATE)) and not all_paths:
            tool_m = (self._bed.head.inverse() @ state.pose).apply(
                self._timeline.setup.arm.spec.mount.matrix()[:2, 3]
            )
            if 0 <= tool_m[0] <= self._bed.length_m:
                canvas.line(
                    self._pixels(np.array([(tool_m[0], side * self._wide_m / 2) for side in (-1, 1)])), GREY
                )
        return canvas.finish()

    def _draw_plant(self, canvas: Canvas, plant: Seedling, colour: Colour) -> None:
        stem_px = self._pixels(np.array(plant.stem_m))
        for outline_m in plant.outlines_m():
            canvas.fill(stem_px + (outline_m - plant.stem_m) * (1, -1) * self._px_per_m, colour)

    def _pixels(self, points_m: np.ndarray) -> np.ndarray:
        along_m = points_m[..., 0] + VERGE_M
        strip = np.clip(along_m // self._strip_m, 0, self._strips - 1)
        x_px = EDGE_PX + (along_m - strip * self._strip_m) * self._px_per_m
        y_px = strip * self._pitch_px + LABEL_PX + (self._wide_m / 2 - points_m[..., 1]) * self._px_per_m
        return np.stack((x_px, y_px), axis=-1)
