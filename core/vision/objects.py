"""From a view to the objects on its table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .boxes import Sighting, rested
from .cloud import Cloud, foreground
from .detector import Detection
from .pieces import Cutter
from .view import ARM_MARGIN_M, View

MAX_OBJECTS = 64
BY_ARM_M = 0.025
ANYWHERE_M = ((-3.0, -3.0), (3.0, 3.0))

_EDGE = np.linspace(-0.8, 0.8, 6)
_OUTLINE = np.array([pair for side in (-1, 1) for at in _EDGE for pair in ((side, at), (at, side))])


def find_objects(
    view: View,
    area_m: Sequence[Sequence[float]] = ANYWHERE_M,
    detections: Sequence[Detection] = (),
    height_m: float | None = None,
) -> list[Sighting]:
    """The objects within an area's low and high x and y, lowest first.

    A detection claims and names the object in its box. `height_m` is assumed where there is no depth.
    """
    cloud = foreground(view, area_m)
    cutter, free, named = Cutter(cloud, view, height_m), np.ones(len(cloud.points_m), bool), []
    for detection in sorted(detections, key=lambda detection: detection.area_px)[:MAX_OBJECTS]:
        if clusters := cloud.clusters(np.flatnonzero(free & _within(cloud, view, detection))):
            free[clusters[0]], piece = False, cutter.piece(clusters[0])
            box = replace(piece.box, named=detection.label, confidence=detection.confidence)
            named.append(replace(piece, box=box))
    pieces = sorted(cutter.cut(np.flatnonzero(free), named)[:MAX_OBJECTS], key=lambda piece: piece.box.top_m)
    if not pieces:
        return []
    outlines_m = np.vstack(
        [piece.box.top_points_m(_OUTLINE, 0.001 + 2 * cloud.spacing_m) for piece in pieces]
    )
    found: list[Sighting] = []
    for piece, hidden in zip(pieces, view.look_at(outlines_m)[1].reshape(len(pieces), -1), strict=True):
        by_arm = np.count_nonzero(view.arm_gaps_m(piece.sample_m) < BY_ARM_M) > 0.7 * len(piece.sample_m)
        # Stray pixels on the arm's outline make a tall box, whose top is then inside the arm.
        by_arm |= view.arm_gaps_m(piece.box.top_points_m(np.zeros((1, 2))))[0] < ARM_MARGIN_M
        box = replace(piece.box, whole=piece.box.whole and not hidden.any(), by_arm=bool(by_arm))
        found.append(rested(box, found, view.table_z_m))
    return found


def _within(cloud: Cloud, view: View, detection: Detection) -> np.ndarray:
    rows, columns = np.divmod(cloud.pixels, view.rgb.shape[1])
    left, top, right, bottom = detection.box_px
    return (columns >= left - 2) & (columns <= right + 2) & (rows >= top - 2) & (rows <= bottom + 2)
