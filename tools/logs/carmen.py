"""CARMEN logs, gzipped or not. Each laser line carries its own odometry, so ODOM lines add nothing."""

import gzip
import io
import math
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.geometry import Pose2
from ...core.inputs import check_expansion, larger_than
from ...core.messages.sensors import LaserScan
from .readings import MAX_FLAWS, Flaw, Reading, ScanReading, WheelReading

MAX_LINE_BYTES = 2**20
MAX_GAP_LINES, MAX_GAP_BYTES = 100_000, 2**24  # from one laser line to the next
_GZIP = b"\x1f\x8b"
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile)
_BIN_M, _BINS = 0.1, 3000
# The position of the beam count in each kind of line. A log that has both holds every scan twice.
_COUNT_AT = {"ROBOTLASER1": 8, "FLASER": 1}


class _Survey(NamedTuple):
    kind: str  # of the laser lines to read
    no_return_m: float  # from this range on, a beam had no return
    has_odometry: bool  # some converters write zeros there, and the robot's motion as the laser's pose


def read_carmen(path: Path) -> Iterator[Reading]:
    with path.open("rb") as raw, suppress(*_DAMAGE):  # which is reported where the reading gets to it
        if raw.peek(2).startswith(_GZIP):
            check_expansion(path, raw, gzip.GzipFile(fileobj=raw))
    survey = _survey(path)
    params: dict[str, float] = {}
    for number, words in enumerate(_lines(path), 1):
        if isinstance(words, Flaw):
            yield words
        elif words[:1] == ["PARAM"]:
            with suppress(ValueError, IndexError):
                params[words[1]] = float(words[2])
        elif words[:1] == [survey.kind]:
            try:
                yield from _parse(words, params, survey)
            except (ValueError, IndexError):
                commas = any("," in word for word in words)
                yield Flaw(f"line {number} {'has decimal commas' if commas else 'is damaged or cut short'}")


def _lines(path: Path) -> Iterator[list[str] | Flaw]:
    with path.open("rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
        text, gap_lines, gap_bytes = io.TextIOWrapper(file, "utf-8-sig", "replace"), 0, 0
        try:
            while line := text.readline(MAX_LINE_BYTES):
                if len(line) == MAX_LINE_BYTES:
                    yield Flaw(f"a line is {larger_than(MAX_LINE_BYTES)}; reading stops")
                    return
                words = line.split()
                is_scan = bool(words) and words[0] in _COUNT_AT
                gap_lines, gap_bytes = (0, 0) if is_scan else (gap_lines + 1, gap_bytes + len(line))
                if gap_lines > MAX_GAP_LINES or gap_bytes > MAX_GAP_BYTES:
                    limit = f"{MAX_GAP_LINES:,} lines or {MAX_GAP_BYTES // 2**20} MiB"
                    yield Flaw(f"no laser line within the limit of {limit}; reading stops")
                    return
                yield Flaw("a line is not UTF-8 text, as a CARMEN log's are") if "\0" in line else words
        except _DAMAGE as error:
            yield Flaw(f"the gzip stream is damaged: {error}")


def _ranges(words: list[str]) -> tuple[np.ndarray, list[str]]:
    """A laser line's ranges, and the words after them."""
    first = _COUNT_AT[words[0]] + 1
    end = first + int(words[first - 1])
    if not first <= end < len(words):
        raise ValueError("the beam count does not fit the line")
    return np.array(list(map(float, words[first:end]))).clip(-1.0, 1e6), words[end:]


def _survey(path: Path) -> _Survey:
    """A FLASER line does not state the scanner's top value. It shows as a spike that ends the histogram."""
    lines, histogram, has_odometry = Counter[str](), np.zeros(_BINS, np.int64), False
    flaws = 0
    for words in _lines(path):
        if not isinstance(words, Flaw) and words and words[0] in _COUNT_AT:
            if (flaws := flaws + 1) > MAX_FLAWS:
                break
            with suppress(ValueError, IndexError):
                ranges_m, rest = _ranges(words)
                bins = (ranges_m[(ranges_m > 0) & (ranges_m < (_BINS - 1) * _BIN_M)] / _BIN_M).astype(int)
                histogram += np.bincount(bins, minlength=_BINS)
                lines[words[0]] += 1
                has_odometry = has_odometry or any(_pose(rest[3:6]))
                flaws = 0
    kind = "ROBOTLASER1" if 2 * lines["ROBOTLASER1"] > lines["FLASER"] else "FLASER"
    top = int(np.flatnonzero(histogram >= 3).max(initial=0))
    # Scanners have several codes near the top, and none has its top under 4 m.
    is_spike = (
        top * _BIN_M >= 3.9 and histogram[top - 2 : top + 1].sum() > histogram[top - 12 : top - 2].sum()
    )
    return _Survey(kind, (top - 2 if is_spike else _BINS) * _BIN_M, has_odometry)


def _parse(words: list[str], params: dict[str, float], survey: _Survey) -> list[Reading]:
    (ranges_m, rest), no_return_m = _ranges(words), survey.no_return_m
    if words[0] == "FLASER":
        # 181 beams span 180° from end to end, and 180 beams leave out the last.
        first_rad, step_rad = -math.pi / 2, math.pi / max(len(ranges_m) // 2 * 2, 1)
        mount, ending = Pose2(params.get("robot_frontlaser_offset", 0.0), 0.0), rest[6:]
        wheels = _pose(rest[3:6]) if survey.has_odometry else _pose(rest[:3]) @ mount.inverse()
    else:
        first_rad, step_rad, top_m = float(words[2]), float(words[4]), float(words[5])
        # The step is often written with too few digits; the field of view has the same ones to spare.
        exact_rad = float(words[3]) / max(len(ranges_m) - 1, 1)
        step_rad = exact_rad if math.isclose(exact_rad, step_rad, abs_tol=1e-6) else step_rad
        no_return_m = min(no_return_m, top_m - _BIN_M) if top_m > 1 else no_return_m
        rest = rest[1 + int(rest[0]) :]
        wheels, ending = _pose(rest[3:6]), rest[-3:] if len(rest) >= 13 else []
        mount = _mount(wheels, _pose(rest[:3]))
    stamp_s, logged_s = float(ending[0]), float(ending[2])
    if not (math.isfinite(stamp_s) and math.isfinite(logged_s)):
        raise ValueError("a stamp is not finite")
    scan = LaserScan(
        angle_min_rad=first_rad,
        angle_step_rad=step_rad,
        range_max_m=no_return_m,
        ranges_m=ranges_m,
        base_from_lidar=mount,
    )
    return [WheelReading(stamp_s, logged_s, wheels), ScanReading(stamp_s, logged_s, scan, ending[0])]


def _pose(words: list[str]) -> Pose2:
    x_m, y_m, yaw_rad = map(float, words)
    return Pose2(x_m, y_m, yaw_rad)


def _mount(odom_from_base: Pose2, odom_from_lidar: Pose2) -> Pose2:
    """Where two poses of a line lie far apart, one was corrected or is corrupt, and they give no mount."""
    sane = all(abs(value) < 1e8 for value in (*odom_from_base, *odom_from_lidar))
    if not sane or odom_from_base.distance_to(odom_from_lidar) > 1.5:
        return Pose2(0.0, 0.0)
    return Pose2(*(round(value, 4) for value in odom_from_base.inverse() @ odom_from_lidar))
