"""An evaluation's pictures: where on the table a policy succeeds, and what more demonstrations buy."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist

from ...core.vision.canvas import BLUE, GREEN, GREY, PAPER, RED, SOLID, UNKNOWN, WALL, Canvas, box
from .eval_report import Figures
from .evaluation import REACH, Row

TABLE_PX, CURVE_PX = (1200, 860), (760, 480)
TOP_PX, BOTTOM_PX = 70, 90
CELL_PX = (8, 16)  # the least and the most
MARGIN_M, SAMPLE_M = 0.03, 0.008


def draw_table(title: str, rows: Sequence[Row], region_m: np.ndarray) -> np.ndarray:
    """From above, with the arm's x axis pointing up. `rows` are one policy's, and the expert's tries."""
    width_px, height_px = TABLE_PX
    points_m = np.array([*region_m, *(row.pose[:2] for row in rows if row.pose)])
    if with_foot := np.hypot(*region_m.T).min() < np.ptp(region_m, axis=0).max():  # else it dwarfs the rest
        points_m = np.vstack([points_m, (0, 0)])
    low_m, high_m = points_m.min(axis=0) - MARGIN_M, points_m.max(axis=0) + MARGIN_M
    room_px = np.array((height_px - TOP_PX - BOTTOM_PX, width_px))
    px_per_m, middle_px = min(room_px / (high_m - low_m)), room_px / 2 + (TOP_PX, 0)

    def pixels(at_m: ArrayLike) -> np.ndarray:
        return (middle_px - (np.asarray(at_m)[..., :2] - (low_m + high_m) / 2) * px_per_m)[..., ::-1]

    canvas, placed = Canvas.blank(width_px, height_px), [(row, pixels(row.pose)) for row in rows if row.pose]
    for sample_px in pixels(region_m):
        canvas.disc(sample_px, SAMPLE_M * px_per_m, UNKNOWN)
    if with_foot:
        canvas.disc(pixels((0, 0)), 0.025 * px_per_m, SOLID)
        canvas.text("arm", pixels((0, 0)), align=0.5)
    for row, at_px in placed:
        if row.part == "random":
            _mark(canvas, at_px, row.success, 4)
        elif row.part == "outside":
            canvas.disc(at_px, 13, WALL)
            canvas.disc(at_px, 11.5, PAPER)
            _mark(canvas, at_px, row.success, 6)
        elif row.part == REACH and not row.success:
            canvas.line(at_px + np.array(((-6, 0), (6, 0))), GREY, 2)
    grid = _draw_grid(canvas, [(row, at_px) for row, at_px in placed if row.part == "grid"])
    canvas.text(title, (24, 30), size_px=18, bold=True, room_px=width_px - 48)
    bar_px = np.array([(width_px - 24 - bar_m * px_per_m, height_px - BOTTOM_PX) for bar_m in (0, 0.05)])
    canvas.line(bar_px, WALL, 2)
    canvas.text("5 cm", bar_px.mean(axis=0) - (0, 12), align=0.5)
    legend = [
        "From above. A dot is a success, and a cross a failure. Grey: where the scenario lays the item.",
        "Loose marks: unseen layouts. Rings: outside the region. Dashes: the expert fails there too.",
        grid,
    ]
    for number, line in enumerate(legend):
        canvas.text(line, (24, height_px - BOTTOM_PX + 24 + 22 * number), GREY, room_px=width_px - 48)
    return canvas.finish()


def _draw_grid(canvas: Canvas, placed: Sequence[tuple[Row, np.ndarray]]) -> str:
    """A box at each position, with a mark for each turn and lighting. Returns its legend."""
    if not placed:
        return ""
    turns = [*dict.fromkeys(str(row.turn_deg) for row, _ in placed)]
    lightings = [*dict.fromkeys(str(row.lighting) for row, _ in placed)]
    spots_px, cells = (
        np.unique([at_px for _, at_px in placed], axis=0),
        np.array((len(turns), len(lightings))),
    )
    cell_px = np.clip((pdist(spots_px, "chebyshev").min(initial=1e4) - 5) / cells.max(), *CELL_PX)
    half_px = cell_px * cells / 2
    for spot_px in spots_px:
        canvas.fill(frame := box(*spot_px - half_px - 2, *spot_px + half_px + 2), PAPER)
        canvas.line(frame, WALL, closed=True)
    for row, at_px in placed:
        place = np.array((turns.index(str(row.turn_deg)), lightings.index(str(row.lighting))))
        _mark(canvas, at_px - half_px + cell_px * (place + 0.5), row.success, cell_px / 3)
    return (
        f"Boxes: the grid. Columns: turned by {', '.join(turns)} degrees. Rows: {', '.join(lightings)} light."
    )


def _mark(canvas: Canvas, at_px: np.ndarray, success: bool, radius_px: float) -> None:
    """The shape tells as much as the colour."""
    if success:
        canvas.disc(at_px, radius_px, GREEN)
    for way in () if success else ((1, 1), (1, -1)):
        canvas.line(at_px + np.outer((-0.8, 0.8), way) * radius_px, RED, 2)


def curve_points(document: Figures) -> list[tuple[int, Figures]]:
    """Each policy's demonstrations, and its figures on the unseen layouts."""
    measured = (each for each in document["policies"] if each["demonstrations"] and "random" in each["parts"])
    return sorted(
        ((each["demonstrations"], each["parts"]["random"]) for each in measured), key=lambda at: at[0]
    )


def draw_curve(title: str, points: Sequence[tuple[int, Figures]]) -> np.ndarray:
    """Demonstrations are on a logarithmic axis, since people double them."""
    width_px, height_px = CURVE_PX
    left, top, right, bottom = 70, TOP_PX, width_px - 30, height_px - 70
    least, most = math.log(points[0][0]) - 0.3, math.log(points[-1][0]) + 0.3

    def pixel(count: int, share: float) -> np.ndarray:
        across = (math.log(count) - least) / (most - least)
        return np.array((left + across * (right - left), bottom + share * (top - bottom)))

    canvas = Canvas.blank(width_px, height_px)
    canvas.text(title, (24, 24), size_px=16, bold=True, room_px=width_px - 48)
    canvas.text("Success on unseen layouts, with 95% intervals", (24, 48), GREY)
    canvas.text("demonstrations", ((left + right) / 2, bottom + 46), GREY, align=0.5)
    for share in np.linspace(0, 1, 6):
        row_px = bottom + share * (top - bottom)
        canvas.line(((left, row_px), (right, row_px)), UNKNOWN)
        canvas.text(f"{share:.0%}", (left - 10, row_px), GREY, align=1)
    canvas.line([pixel(count, figures["success_rate"]) for count, figures in points], SOLID, 1.5)
    for count, figures in points:
        at_px, ends_px = pixel(count, figures["success_rate"]), [pixel(count, end) for end in figures["ci95"]]
        for line in (ends_px, *(end_px + np.array(((-5, 0), (5, 0))) for end_px in ends_px)):
            canvas.line(line, BLUE, 1.5)
        canvas.disc(at_px, 5, BLUE)
        canvas.text(f"{figures['successes']}/{figures['runs']}", (at_px[0] + 10, at_px[1] + 12), size_px=12)
        canvas.text(str(count), (at_px[0], bottom + 22), align=0.5)
    return canvas.finish()
