"""What the map draws, as plain data in the map frame."""

import base64
import math
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from ...core.geometry import arc
from ...core.messages import topics
from ...core.nav.grid import FREE, OCCUPIED, Grid
from .source import Source

MAX_SIDE_PX = 4096  # the most that every phone's canvas takes
MAX_POINTS = 720
FRESH_S = 1.0
_FLOOR, _WALL = (58, 41, 30, 255), (165, 143, 128, 255)  # blue, green, red, alpha


@lru_cache(maxsize=4)
def backdrop_of(grid: Grid) -> dict[str, Any]:
    """Row 0 of the image is row 0 of the grid. Where it is shrunk, a wall outranks floor."""
    step = math.ceil(max(grid.cells.shape) / MAX_SIDE_PX)
    cells = cv2.dilate((grid.cells + 1).view(np.uint8), np.ones((step, step), np.uint8), anchor=(0, 0))[
        ::step, ::step
    ]
    colours = np.zeros((256, 4), np.uint8)
    colours[FREE + 1], colours[OCCUPIED + 1] = _FLOOR, _WALL
    column, row, columns, rows = cv2.boundingRect(cells)
    corners = [[row, column], [row, column + columns], [row + rows, column], [row + rows, column + columns]]
    known_m = grid.centres(np.array(corners) * step - 0.5)
    return {
        "image": data_url(colours[np.asarray(cells, np.uint8)], ".png"),
        "origin": tuple(grid.map_from_grid),
        "pixel_m": grid.resolution_m * step,
        "bounds": [*known_m.min(axis=0).tolist(), *known_m.max(axis=0).tolist()],
    }


def data_url(image: np.ndarray, suffix: str) -> str:
    content = base64.b64encode(cv2.imencode(suffix, image)[1].data).decode()
    return f"data:image/{'png' if suffix == '.png' else 'jpeg'};base64,{content}"


def scene_of(source: Source) -> dict[str, Any]:
    """What is stale is left out, so that nothing old passes for the present."""
    estimate, truth = source.latest(topics.POSE, FRESH_S), source.latest(topics.SIM_STATE, FRESH_S)
    scan, particles = source.latest(topics.LIDAR, FRESH_S), source.latest(topics.PARTICLES, 3 * FRESH_S)
    safety, tags = source.latest(topics.SAFETY, FRESH_S), source.latest(topics.TAGS, FRESH_S)
    tracks = source.latest(topics.TRACKS, FRESH_S)
    acting = safety and (safety.latch or safety.intervention)
    scene: dict[str, Any] = {
        "pose": estimate and tuple(estimate.pose),
        "tracking": bool(estimate and estimate.state == "tracking"),
        "truth": truth and tuple(truth.pose),
        "obstacles": truth.obstacles if truth else [],
        "particles": particles.poses.astype(float).round(2).tolist() if particles else [],
        "action": acting.action if acting else None,
        "seen_tags": [tag.id for tag in tags.tags] if tags else [],
        "movers": tracks.movers[:MAX_POINTS].astype(float).round(2).tolist() if tracks else [],
        "scan": [],
    }
    if estimate and scan:
        later_s = min(max(scan.stamp_s - estimate.stamp_s, -0.3), 0.3)
        map_from_base = estimate.pose @ arc(estimate.linear_mps * later_s, estimate.angular_rps * later_s)
        scene["scan"] = thinned(map_from_base.apply(scan.points()))
    return scene


def thinned(points: np.ndarray) -> list[float]:
    """x, y, x, y, ... to the centimetre."""
    kept = np.linspace(0, len(points) - 1, min(len(points), MAX_POINTS)).astype(int)
    return points[kept].round(2).ravel().tolist()
