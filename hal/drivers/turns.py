"""From a spinning lidar's samples, at uneven clockwise angles, to one scan of even beams for each turn."""

import math
from typing import NamedTuple

import numpy as np

from ...core.messages.sensors import LaserScan

MAX_BACKWARDS_DEG = 20.0  # a triangulating lidar corrects each angle by the range, so angles can run back
MAX_SAMPLES = 6000  # held; a rotor that needs more for two turns has all but stopped
MIN_BEAMS = 60
OPENING_DEG = 3.0  # fewer silent beams than this are a dropout or a small dark thing
NEAR_M = 0.5  # silence beside an echo this near may be the same thing, nearer still
PARALLAX_DEG_M = 2.0  # an A1 corrects an angle by about 1.3° over the range in metres
MAX_COMPARED_STEPS = 3  # over a longer silence the rotor's speed may have changed


class Samples(NamedTuple):
    """In the order of measurement."""

    angles_deg: np.ndarray  # clockwise, from 0 to 360
    ranges_m: np.ndarray  # 0: no echo


NO_SAMPLES = Samples(np.zeros(0), np.zeros(0))


class Turns:
    def __init__(self, seam_deg: float, limits_m: tuple[float, float], far_m: float) -> None:
        """A turn ends at `seam_deg`. A gap beside an echo from `far_m` or more is open space."""
        self.seam_deg, self.limits_m, self.far_m = seam_deg, limits_m, far_m
        self.missing = 1  # about how many more samples the turn needs
        self._held = NO_SAMPLES  # from the last sample before the seam on

    def add(self, samples: Samples, sample_s: float, has_checksum: bool = True) -> LaserScan | None:
        """The newest turn that these complete, stamped with minus its age at the last sample."""
        angles_deg, ranges_m = (
            np.concatenate(pair)[-MAX_SAMPLES:] for pair in zip(self._held, samples, strict=True)
        )
        if len(angles_deg) < 2:
            self._held = Samples(angles_deg, ranges_m)
            return None
        steps_deg = angles_deg[1:] - angles_deg[:-1]
        steps_deg -= 360 * np.floor((steps_deg + MAX_BACKWARDS_DEG) / 360)
        swept_deg = np.concatenate((((angles_deg[0] - self.seam_deg) % 360,), steps_deg)).cumsum()
        reached_deg = np.maximum.accumulate(swept_deg)
        seams = int(reached_deg[-1] // 360)
        first, end = reached_deg.searchsorted((360 * seams - 360, 360 * seams)).tolist()
        kept = max(end - 1, 0)
        self._held = Samples(angles_deg[kept:], ranges_m[kept:])
        step_deg = _usual(steps_deg)
        if not 360 / MAX_SAMPLES < step_deg < 360 / MIN_BEAMS:
            self.missing = MIN_BEAMS
            return None
        self.missing = math.ceil((360 - reached_deg[-1] % 360) / step_deg)
        if seams < 2 or (end - first) * step_deg < 180:
            return None
        turn = slice(first, end)
        if not has_checksum:
            turn = first + np.flatnonzero(~_beside_a_gap(swept_deg, ranges_m, step_deg)[turn])
        scan = self._scan(swept_deg[turn] - 360 * seams, ranges_m[turn], step_deg, sample_s)
        return scan.model_copy(update={"stamp_s": (end - len(angles_deg)) * sample_s})

    def _scan(
        self, past_seam_deg: np.ndarray, ranges_m: np.ndarray, step_deg: float, sample_s: float
    ) -> LaserScan:
        """Each echo goes to the one beam nearest to it, and the nearer of two wins. None is interpolated."""
        count, places = round(360 / step_deg), past_seam_deg / -step_deg
        # The beams are laid where most samples lie.
        shift = float(np.angle(np.exp(1j * math.tau * places[::8]).sum())) / math.tau % 1
        beams = np.rint(places - shift).astype(np.intp) % count
        echoes = ranges_m > 0
        beams_m = np.full(count, np.nan, np.float32)
        # What is nearer than the device can measure is still there.
        np.fmin.at(beams_m, beams[echoes], np.maximum(ranges_m[echoes], self.limits_m[0]).astype(np.float32))
        _clear_openings(beams_m, beams[~echoes], math.ceil(OPENING_DEG / step_deg), self.far_m)
        return LaserScan(
            angle_min_rad=math.radians(shift * step_deg - self.seam_deg),
            angle_step_rad=math.radians(step_deg),
            range_min_m=self.limits_m[0],
            range_max_m=self.limits_m[1],
            ranges_m=beams_m,
            beam_interval_s=-sample_s,
        )


def _usual(steps_deg: np.ndarray) -> float:
    """The mean step, without the jumps that lost samples and corrections leave."""
    middle_deg = float(np.sort(steps_deg)[len(steps_deg) // 2])
    usual_deg = steps_deg[np.abs(steps_deg - middle_deg) <= 0.6 * abs(middle_deg)]
    return float(usual_deg.sum()) / len(usual_deg)


def _beside_a_gap(swept_deg: np.ndarray, ranges_m: np.ndarray, step_deg: float) -> np.ndarray:
    """Marks each two echoes whose angles differ by what neither the rotor nor their ranges explain.

    A loss of as many bytes as whole samples have joins the start of one to the end of another, and
    leaves no other trace. Only echoes are compared, since a silent sample's angle is not corrected.
    """
    echoes, beside = np.flatnonzero(ranges_m > 0), np.zeros(len(ranges_m), bool)
    if len(steps := np.diff(echoes)):
        excess_deg = np.abs(np.diff(swept_deg[echoes]) - steps * step_deg)
        jitter_deg = 4 * np.sort(excess_deg)[len(steps) // 2]
        parallax_deg = np.abs(np.diff(PARALLAX_DEG_M / ranges_m[echoes]))
        gaps = (excess_deg > step_deg / 2 + jitter_deg + parallax_deg) & (steps <= MAX_COMPARED_STEPS)
        beside[echoes] = np.convolve(gaps, (True, True))
    return beside


def _clear_openings(beams_m: np.ndarray, silent: np.ndarray, min_beams: int, far_m: float) -> None:
    """Set to inf those `silent` beams that lie where the surroundings run out of the lidar's range.

    No echo means too far, too near or too dark. Only a far echo at the gap's edge speaks for the first.
    """
    echoes = np.flatnonzero(beams_m > 0)
    if len(echoes) and beams_m[echoes].max() >= far_m:
        following = echoes.searchsorted(silent, "right")
        before, after = echoes[following - 1], echoes[following % len(echoes)]
        nearer_m, farther_m = np.sort((beams_m[before], beams_m[after]), axis=0)
        wide = ((after - before - 1) % len(beams_m) >= min_beams) & (silent != before)
        beams_m[silent[wide & (nearer_m > NEAR_M) & (farther_m >= far_m)]] = np.inf
