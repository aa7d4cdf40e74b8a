"""Naming a recording, and a time in it, on the command line."""

import re
from pathlib import Path

from ..core.errors import ConfigError
from ..core.runtime.recording import MANIFEST, is_recording


def find_recording(path: Path) -> Path:
    """A recording's folder or a logger's file. Its manifest will do, or a folder that holds just one."""
    if not path.exists():
        raise ConfigError(f"{path}: no such recording")
    if path.name == MANIFEST:
        return path.parent
    if not path.is_dir() or is_recording(path):
        return path
    inside = sorted(manifest.parent for manifest in path.glob(f"*/{MANIFEST}"))
    if len(inside) != 1:
        hint = f"it holds {len(inside)}, such as {inside[-1]}" if inside else f"it has no {MANIFEST}"
        raise ConfigError(f"{path}: not a recording; {hint}")
    return inside[0]


def parse_clock(option: str, text: str) -> float:
    if not re.fullmatch(r"([0-9]{1,9}:){0,2}[0-9]{1,9}(\.[0-9]*)?", text):
        raise ConfigError(f"{option} {text!r:.40} is not a time since the run began, such as 75.5 or 1:15.5")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def clock(elapsed_s: float) -> str:
    minutes, tenths = divmod(round(10 * max(elapsed_s, 0.0)), 600)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
        if minutes >= 60
        else f"{minutes}:{tenths / 10:04.1f}"
    )
