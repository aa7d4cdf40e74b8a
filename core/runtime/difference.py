"""Naming the fields in which two messages differ."""

import json
import math
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import numpy as np

from ..messages.topic import Packet


def differences(recorded: Packet, replayed: Packet, tolerance: float = 0.0) -> list[tuple[str, Any, Any]]:
    """Each field's path, such as `ranges_m[17]`, and its two values. With no tolerance, every byte counts.

    A tolerance is absolute up to 1, and relative above. For times it is absolute, since uptime is large.
    """
    if recorded == replayed:
        return []
    leaves = _leaves("", readable(recorded), readable(replayed))
    found = [leaf for leaf in leaves if repr(leaf[1]) != repr(leaf[2])]
    if tolerance:
        return [leaf for leaf in found if not _close(*leaf, tolerance)]
    return found or [("(bytes)", None, None)]


def distance(old: Any, new: Any) -> float:
    """0 unless both are numbers."""
    return abs(new - old) if {type(old), type(new)} <= {int, float} else 0.0


def _close(path: str, old: Any, new: Any, tolerance: float) -> bool:
    floats, relative = type(old) is type(new) is float, 0.0 if path.endswith("_s") else tolerance
    return floats and math.isclose(old, new, rel_tol=relative, abs_tol=tolerance)


def readable(packet: Packet, max_items: float = math.inf) -> Any:
    """A message as plain JSON data, with its arrays as lists and inf and NaN as text."""

    def expand(entry: dict[str, Any]) -> Any:
        if entry.keys() != {"dtype", "shape", "offset"} or math.prod(entry["shape"]) > max_items:
            return entry
        items = np.frombuffer(packet.attachment, entry["dtype"], math.prod(entry["shape"]), entry["offset"])
        texts = items.astype(str)  # the shortest digits that give a float32 back
        values = texts.astype(float).astype(object) if items.dtype.kind == "f" else items.astype(object)
        return np.where(np.isfinite(items), values, texts).reshape(entry["shape"]).tolist()

    return json.loads(packet.payload, object_hook=expand)


def _leaves(path: str, old: Any, new: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _leaves(f"{path}.{key}" if path else key, old.get(key), new.get(key))
    elif isinstance(old, list) and isinstance(new, list):
        for index, pair in enumerate(zip_longest(old, new)):
            yield from _leaves(f"{path}[{index}]", *pair)
    else:
        yield path, old, new
