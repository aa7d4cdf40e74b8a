"""Edits to a map that are not saved yet, with undo."""

import copy
import math
from functools import partial
from itertools import count, pairwise
from typing import Any

import cv2
import numpy as np

from ...core.errors import ConfigError

Layer = dict[str, Any]  # as core.world_edit reads and saves it
Point = tuple[float, float]
Item = tuple[str, Any]  # a key of the layer, and a name or an index in it

MAX_UNDO = 200
SMALLEST_M = 0.1
DEFAULT_ZONE_MPS = 0.3


class Draft:
    def __init__(self, saved: Layer) -> None:
        self.saved = self.layer = saved
        self.selected: Item | None = None
        self.past: list[Layer] = []
        self.future: list[Layer] = []

    @property
    def changed(self) -> bool:
        return self.layer != self.saved

    @property
    def entry(self) -> Any:
        return self.layer[self.selected[0]][self.selected[1]] if self.selected else None

    def add(self, kind: str, begin: Point, end: Point) -> None:
        """Add what a drag from `begin` to `end` describes, and select it."""
        (x0, y0), (x1, y1) = (_rounded(point) for point in (begin, end))
        dragged = math.dist(begin, end) >= SMALLEST_M
        pose = [x0, y0, round(math.atan2(y1 - y0, x1 - x0), 3)]
        outline = [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]
        if kind in ("walls", "tags") and not dragged:
            raise ConfigError("drag along the wall" if kind == "walls" else "drag the way that the tag faces")
        if kind in ("rooms", "keep_out", "speed_zones") and min(abs(x1 - x0), abs(y1 - y0)) < SMALLEST_M:
            raise ConfigError("drag from one corner to the opposite one")
        used_ids = {tag["id"] for tag in self.layer["tags"]}
        entry = {
            "walls": {"points": [[x0, y0], [x1, y1]], "thickness_m": 0.1},
            "rooms": {"outline": outline},
            "places": pose if dragged else pose[:2],
            "tags": {"id": next(id for id in count() if id not in used_ids), "pose": pose, "height_m": 0.3},
            "keep_out": {"outline": outline},
            "speed_zones": {"outline": outline, "max_speed_mps": DEFAULT_ZONE_MPS},
        }[kind]
        entries = self._change()[kind]
        if isinstance(entries, dict):
            name = next(name for number in count(1) if not self._is_taken(name := f"{kind[:-1]} {number}"))
            entries[name], self.selected = entry, (kind, name)
        else:
            entries.append(entry)
            self.selected = (kind, len(entries) - 1)

    def select(self, point: Point, reach_m: float) -> None:
        """Points come before lines, lines before areas, and a small area before the one round it."""
        hits: list[tuple[int, float, Item]] = []
        for kind, entries in self.layer.items():
            for key, entry in entries.items() if isinstance(entries, dict) else enumerate(entries):
                corners = np.array([corner[:2] for corner in _corners(entry)], float) - point
                if isinstance(entry, dict) and "outline" in entry:
                    if cv2.pointPolygonTest(corners.astype(np.float32), (0.0, 0.0), measureDist=False) >= 0:
                        hits.append((2, cv2.contourArea(corners.astype(np.float32)), (kind, key)))
                elif (distance_m := distance_to_line(corners)) <= reach_m:
                    hits.append((int(kind == "walls"), distance_m, (kind, key)))
        self.selected = min(hits, key=lambda hit: hit[:2])[2] if hits else None

    def move(self, by: Point) -> None:
        if self.selected:
            self._change()
            goal = self.entry.get("goal") if isinstance(self.entry, dict) else None
            for corner in (*_corners(self.entry), *([goal] if goal else ())):
                corner[:2] = _rounded((corner[0] + by[0], corner[1] + by[1]))

    def set(self, key: str, value: float) -> None:
        if self.selected and self.entry.get(key) != value:
            self._change()
            self.entry[key] = value

    def rename(self, name: str) -> None:
        name = name.strip()
        if not self.selected or name == self.selected[1]:
            return
        kind, old = self.selected
        if not name or (self._is_taken(name) and name.casefold() != old.casefold()):
            raise ConfigError(
                f"{name!r} is already the name of a room or place" if name else "a name can't be empty"
            )
        layer = self._change()
        layer[kind] = {name if key == old else key: entry for key, entry in layer[kind].items()}
        self.selected = (kind, name)

    def delete(self) -> None:
        if self.selected:
            del self._change()[self.selected[0]][self.selected[1]]
            self.selected = None

    def discard(self) -> None:
        """That can be undone too."""
        self._change()
        self.layer, self.selected = self.saved, None

    def follow(self, saved: Layer) -> None:
        """Take in what was changed in the file meanwhile, in every step of the history too."""
        if saved != self.saved:
            merge = partial(_merged, self.saved, saved)
            self.past, self.future = [*map(merge, self.past)], [*map(merge, self.future)]
            self.saved, self.layer, self.selected = saved, merge(self.layer), None

    def undo(self) -> None:
        self._step(self.past, self.future)

    def redo(self) -> None:
        self._step(self.future, self.past)

    def _step(self, source: list[Layer], target: list[Layer]) -> None:
        if source:
            target.append(self.layer)
            self.layer, self.selected = source.pop(), None

    def _change(self) -> Layer:
        """Each change is made to a new copy, so a layer that was handed out never changes."""
        self.past = [*self.past[-MAX_UNDO:], self.layer]
        self.layer, self.future = copy.deepcopy(self.layer), []
        return self.layer

    def _is_taken(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, (*self.layer["rooms"], *self.layer["places"]))


def _merged(base: Layer, theirs: Layer, ours: Layer) -> Layer:
    """Their layer, with what ours added to, changed in or removed from `base`."""
    merged = {}
    for kind, mine in ours.items():
        old, new = base[kind], theirs[kind]
        if isinstance(mine, dict):
            kept = {name: entry for name, entry in new.items() if name in mine or name not in old}
            merged[kind] = kept | {name: entry for name, entry in mine.items() if old.get(name) != entry}
        else:
            kept = [entry for entry in new if entry in mine or entry not in old]
            merged[kind] = kept + [entry for entry in mine if entry not in old and entry not in kept]
    return merged


def _corners(entry: Any) -> list[list[float]]:
    return (
        [entry] if isinstance(entry, list) else entry.get("outline") or entry.get("points") or [entry["pose"]]
    )


def _rounded(point: Point) -> Point:
    return round(point[0], 2), round(point[1], 2)


def distance_to_line(corners: np.ndarray) -> float:
    """From the origin."""
    nearest = [*corners]
    for a, b in pairwise(corners):
        nearest.append(a + (b - a) * np.clip(-a @ (b - a) / max((b - a) @ (b - a), 1e-12), 0, 1))
    return float(np.linalg.norm(nearest, axis=1).min())
