"""Where a camera is, from poses of the arm and views of a target."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ..messages.calibration import Quality, Sample, View
from ..messages.sensors import Intrinsics
from ..space import inverse
from .closed_form import solve_despite_outliers, upside_down
from .finding import locate_target, miss_px
from .quality import MAX_ERROR_M, PoorSet, rms
from .refinement import (
    LENS,
    LENS_SIGMAS,
    PRIOR_SIGMAS,
    SCALE,
    SCALE_SIGMA,
    Estimate,
    Fit,
    refine,
)

MIN_POSES, MAX_POSES = 6, 200
MIN_TURN_RAD = math.radians(4)  # RMS, about each of two axes
MAX_OUTLIER_SHARE = 0.3
GROSS_MISS_M = 0.02
OUTLIER_TIMES = 4.0  # the median error
HARMLESS = (0.0015, 1.5)  # metres and pixels
LENS_EVIDENCE = 12.0  # odds of 400 to 1 that the guessed lens is wrong


class HandEye(NamedTuple):
    estimate: Estimate
    quality: Quality


def solve_hand_eye(
    samples: Sequence[Sample], lens: Intrinsics, *, on_wrist: bool, lens_known: bool = True
) -> HandEye:
    """Raises PoorSet. A lens that is not known is corrected too, if the views clearly call for it."""
    if len(samples) > MAX_POSES:
        raise PoorSet(f"{len(samples)} poses are more than the limit of {MAX_POSES}; 15 are enough")
    samples, sights = _sighted(samples, lens, on_wrist)
    kept = sorted(sights)
    _check_variety([samples[index] for index in kept])
    camera, target, misses_m = _start(samples, sights, on_wrist)
    kept = np.compress(misses_m <= max(GROSS_MISS_M, 5 * np.median(misses_m)), kept).tolist()
    estimate = Estimate(camera, target, lens, on_wrist, np.zeros(5))
    try:
        while True:
            used = [samples[index] for index in kept]
            _check_variety(used)
            fit = _fit(estimate, used, lens_known)
            errors = _left_out(fit, used)
            excesses = (errors / np.maximum(OUTLIER_TIMES * np.median(errors, axis=0), HARMLESS)).max(axis=1)
            if not excesses.max() > 1 or len(kept) <= max(MIN_POSES, (1 - MAX_OUTLIER_SHARE) * len(samples)):
                break
            del kept[int(excesses.argmax())]
        quality = _judge(
            fit.estimate, errors, [index + 1 for index in range(len(samples)) if index not in kept]
        )
    except (ValueError, cv2.error):  # data that fits nothing sends the refinement off to infinity
        raise PoorSet(_disagreement(samples, sights, on_wrist, "do not agree")) from None
    if (error_m := quality.error_m or 0) > MAX_ERROR_M or len(kept) < (1 - MAX_OUTLIER_SHARE) * len(samples):
        how = f"disagree by {1000 * error_m:.0f} mm" if error_m > MAX_ERROR_M else "hold too many outliers"
        raise PoorSet(_disagreement(samples, sights, on_wrist, how))
    if abs(fit.estimate.scale - 1) > 0.1:
        raise PoorSet(_scale_note(fit.estimate.scale))
    return HandEye(fit.estimate, quality)


def verify_hand_eye(
    samples: Sequence[Sample], lens: Intrinsics, mount_from_optical: np.ndarray, *, on_wrist: bool
) -> Quality:
    """How far the camera puts the target from where it is known to be, by the arm and a new fit."""
    estimate, quality = solve_hand_eye(samples, lens, on_wrist=on_wrist)
    in_use, samples = (
        replace(estimate, mount_from_optical=mount_from_optical),
        _sighted(samples, lens, on_wrist)[0],
    )
    errors = [error_of(in_use, s) for number, s in enumerate(samples, 1) if number not in quality.dropped]
    return _judge(estimate, np.array(errors), quality.dropped)


def _sighted(
    samples: Sequence[Sample], lens: Intrinsics, on_wrist: bool
) -> tuple[list[Sample], dict[int, np.ndarray]]:
    """The samples with the target the same way up in all, and optical_from_target of those that give it."""
    samples, located = list(samples), (locate_target(sample.view, lens) for sample in samples)
    sights = {index: pose for index, pose in enumerate(located) if pose is not None}
    if sights and samples[0].view.symmetric:
        turned = upside_down(_arms([samples[i] for i in sights], on_wrist), np.array([*sights.values()]))
        for index in np.compress(turned, [*sights]).tolist():
            view = View(points_m=-samples[index].view.points_m, pixels=samples[index].view.pixels)
            samples[index] = samples[index].model_copy(update={"view": view})
            sights[index] = sights[index] * (-1, -1, 1, 1)
    return samples, sights


def _arms(samples: Sequence[Sample], on_wrist: bool) -> np.ndarray:
    return np.array([inverse(s.base_from_tool) if on_wrist else s.base_from_tool for s in samples])


def _start(
    samples: Sequence[Sample], sights: dict[int, np.ndarray], on_wrist: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return solve_despite_outliers(_arms([samples[i] for i in sights], on_wrist), np.array([*sights.values()]))


def _check_variety(samples: Sequence[Sample]) -> None:
    """Turns about one axis leave the camera's place along that axis open."""
    if len(samples) < MIN_POSES:
        raise PoorSet(
            f"only {len(samples)} of the poses can be used; take at least {MIN_POSES}, and better 15"
        )
    turns = np.array([sample.base_from_tool[:3, :3] for sample in samples])
    # How far the tool's steadiest and least steady directions wander.
    most_rad, _, least_rad = np.linalg.svd((turns - turns.mean(axis=0)).reshape(-1, 3))[1] / math.sqrt(
        len(turns)
    )
    if most_rad < MIN_TURN_RAD:
        raise PoorSet(
            "the hand hardly turns between the poses; tilt it by 20° or more, about two different axes"
        )
    if least_rad < MIN_TURN_RAD:
        raise PoorSet(
            "the poses all turn about one axis; add some that tilt the hand by 20° or more about another"
        )


def _fit(estimate: Estimate, samples: Sequence[Sample], lens_known: bool) -> Fit:
    """The print's scale, and a guessed lens, are set free only if the views call for it."""
    fit, sigmas = refine(estimate, samples), PRIOR_SIGMAS.copy()
    for unknown, sigma, evidence in ((SCALE, SCALE_SIGMA, 0), (LENS, LENS_SIGMAS, LENS_EVIDENCE))[
        : 1 if lens_known else 2
    ]:
        sigmas[unknown] = sigma
        if (freed := refine(fit.estimate, samples, sigmas)).cost < fit.cost - evidence:
            fit = freed
    return fit


def _left_out(fit: Fit, samples: Sequence[Sample]) -> np.ndarray:
    return np.array([error_of(without, sample) for without, sample in zip(fit.without, samples, strict=True)])


def _judge(estimate: Estimate, errors: np.ndarray, dropped: Sequence[int]) -> Quality:
    notes = [_scale_note(estimate.scale)] if abs(estimate.scale - 1) > 0.02 else []
    if estimate.lens_corrected:
        zoom = estimate.lens.fx_px / estimate.guessed_lens.fx_px - 1
        notes.append(
            f"The focal length was corrected by {zoom:+.1%}; `zenrig calibrate intrinsics` does that better."
        )
    return Quality(
        used=len(errors),
        dropped=tuple(dropped),
        error_m=rms(errors[:, 0]),
        worst_m=errors[:, 0].max(),
        error_px=rms(errors[:, 1]),
        notes=tuple(notes),
    )


def error_of(estimate: Estimate, sample: Sample) -> tuple[float, float]:
    """How far the target's middle is from where the arm has it, in metres, and its corners in pixels."""
    view = View(points_m=sample.view.points_m * estimate.scale, pixels=sample.view.pixels)
    expected, seen = estimate.optical_from_target(sample.base_from_tool), locate_target(view, estimate.lens)
    error_m = math.inf if seen is None else math.dist(expected[:3, 3], seen[:3, 3])
    return error_m, miss_px(view, expected, estimate.lens)


def _scale_note(scale: float) -> str:
    return f"The target seems to be {scale:.1%} of its stated size; measure it, and give the true --size."


def _disagreement(samples: Sequence[Sample], sights: dict[int, np.ndarray], on_wrist: bool, how: str) -> str:
    said, other = (np.median(_start(samples, sights, wrist)[2]) for wrist in (on_wrist, not on_wrist))
    if other < said / 3:
        return f"the poses {how}, but would fit a camera that is {'fixed' if on_wrist else 'on the wrist'}"
    return (
        f"the poses {how}; check that neither the target nor the camera can slip, that the target's size and "
        "the intrinsics are right, and that the arm stands still for each image"
    )
