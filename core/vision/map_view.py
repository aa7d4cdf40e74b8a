"""A part of a map as the backdrop of a picture."""

import math

import cv2
import numpy as np

from ..nav import grid as cells
from ..nav.grid import Grid
from .canvas import GREY, OVERSAMPLING, PAPER, SOLID, UNKNOWN, WALL, Canvas, box, text_width_px


class MapView:
    """Shows points of the map frame in the map image's own orientation, which keeps its walls straight.

    The view is as large as fits `max_size_px`, and is widened to `min_width_px`.
    """

    def __init__(
        self,
        grid: Grid,
        shown_m: np.ndarray,
        margin_m: float,
        max_size_px: tuple[int, int],
        min_width_px: int = 200,
    ) -> None:
        self._grid = grid
        shown = grid.in_cells(shown_m).clip(0, grid.cells.shape[::-1])
        low, high = shown.min(axis=0), shown.max(axis=0)
        span = high - low + 2 * margin_m / grid.resolution_m
        self._scale = float((max_size_px / span).min())  # pixels per cell
        size_px = np.maximum(span * self._scale, (min_width_px, 200))
        self.width_px, self.height_px = (2 * round(side / 2) for side in size_px)  # video needs even sides
        self._top_left = (low + high) / 2 + np.array((-self.width_px, self.height_px)) / (2 * self._scale)
        self.px_per_m = self._scale / grid.resolution_m

    def pixels(self, points_m: np.ndarray | tuple[object, ...]) -> np.ndarray:
        """Where points of shape (..., 2) lie in the picture."""
        in_cells = self._grid.in_cells(np.asarray(points_m, float))
        return (in_cells - self._top_left) * (self._scale, -self._scale)

    def backdrop(self, earlier: Grid | None = None) -> Canvas:
        """The view's own map, or an earlier state of it, whose origin may lie elsewhere."""
        grid = earlier or self._grid
        canvas = Canvas.blank(self.width_px, self.height_px, UNKNOWN)
        shift = grid.in_cells(np.array(self._grid.map_from_grid[:2]))
        (left, top), size = self._top_left + shift, grid.cells.shape[::-1]
        right, bottom = left + self.width_px / self._scale, top - self.height_px / self._scale
        low = np.floor((left, bottom)).clip(0, np.subtract(size, 1)).astype(int)
        high = np.ceil((right, top)).clip(low + 1, size).astype(int)
        part = grid.cells[low[1] : high[1], low[0] : high[0]][::-1]
        image = np.full((*part.shape, 3), UNKNOWN, np.uint8)
        image[part == cells.FREE], image[part == cells.OCCUPIED] = PAPER, WALL
        image[cv2.erode((part == cells.OCCUPIED).view(np.uint8), np.ones((5, 5), np.uint8)) > 0] = SOLID

        scale = self._scale * OVERSAMPLING
        if scale < 1:  # averaged, so that thin walls don't drop out
            shrunk = np.ceil((high - low) * scale).astype(int).tolist()
            image = cv2.resize(image, shrunk, interpolation=cv2.INTER_AREA)
        zoom = (high - low) * scale / image.shape[1::-1]
        shift = np.array((low[0] - left, top - high[1])) * scale + (zoom - 1) / 2
        placement = np.column_stack((np.diag(zoom), shift))
        method = cv2.INTER_NEAREST if scale > 2 else cv2.INTER_LINEAR
        cv2.warpAffine(
            image, placement, canvas.image.shape[1::-1], canvas.image, method, cv2.BORDER_TRANSPARENT
        )
        return canvas

    def draw_scale(self, canvas: Canvas) -> None:
        """A bar of a round length and, on a map that is turned, the map frame's axes."""
        most_m = min(130, self.width_px / 3) / self.px_per_m
        decade_m = 10.0 ** math.floor(math.log10(most_m))
        length_m = max(step * decade_m for step in (1, 2, 5) if step == 1 or step * decade_m <= most_m)
        label, left, right, y = f"{length_m:g} m", 16, 16 + length_m * self.px_per_m, self.height_px - 16
        canvas.fill(box(left - 8, y - 11, right + 16 + text_width_px(label, 12), y + 10), PAPER, 0.85)
        canvas.line(((left, y - 4), (left, y + 3), (right, y + 3), (right, y - 4)), WALL, 1.5)
        canvas.text(label, (right + 8, y), WALL, 12)
        if abs(self._grid.map_from_grid.yaw_rad) > 1e-3:
            centre = np.array((self.width_px - 44, self.height_px - 44))
            canvas.disc(centre, 36, PAPER)
            for name, axis in zip("xy", self.pixels(np.eye(2)) - self.pixels((0, 0)), strict=True):
                canvas.line((centre, centre + 20 * axis / self.px_per_m), GREY, 1.5)
                canvas.text(name, centre + 28 * axis / self.px_per_m, GREY, 12, align=0.5)
