"""Refining a hand-eye answer by the corners' reprojection error, for an arm that is itself not exact.

A pose's corners share one error, that of the arm. So each pose gets six unknowns of its own, which are
eliminated from the normal equations. How much the pixels, the tool and the joints err is not a setting:
the sizes are found from the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from ..messages.calibration import Sample
from ..messages.sensors import Intrinsics
from ..space import apply, inverse
from .finding import project

# The unknowns: a shift and a turn of the camera, the same of the target, the print's scale, and the lens.
CAMERA, TARGET, SCALE, LENS, UNKNOWNS = slice(0, 6), slice(6, 12), 12, slice(13, 17), 17
FIXED = 1e-9
PRIOR_SIGMAS = np.array([10.0] * SCALE + [FIXED] * 5)
SCALE_SIGMA = 0.03
LENS_SIGMAS = (0.2, 15.0, 15.0, 0.15)  # of a guessed focal length as a share, cx, cy and k1
LEAST_NOISE_PX = 0.04
LEAST_NOISE = np.array((2e-5, 1e-4, 1e-4))  # the tool's metres and radians, a joint's radians
NOISE_STEPS = 2.0 ** np.arange(0, 10, 0.5)
NEARBY = 2.0 ** np.arange(-2, 3.1, 0.5)
ROUNDS = 6
PLAUSIBLE = 9.2  # chi-squared at 99%, for two sizes
TAIL = 4  # degrees of freedom


@dataclass(frozen=True, eq=False)
class Estimate:
    mount_from_optical: np.ndarray
    holder_from_target: np.ndarray
    guessed_lens: Intrinsics
    on_wrist: bool
    extras: np.ndarray  # how far the unknowns from SCALE on are from their guess

    @property
    def scale(self) -> float:
        return 1 + float(self.extras[0])

    @property
    def lens_corrected(self) -> bool:
        return bool(np.abs(self.extras[1:]).max() > 1000 * FIXED)

    @property
    def lens(self) -> Intrinsics:
        guess, (zoom, right_px, down_px, k1) = self.guessed_lens, self.extras[1:].tolist()
        return Intrinsics(
            fx_px=guess.fx_px * max(1 + zoom, 0.1),
            fy_px=guess.fy_px * max(1 + zoom, 0.1),
            cx_px=guess.cx_px + right_px,
            cy_px=guess.cy_px + down_px,
            distortion=(guess.distortion[0] + k1, *guess.distortion[1:]),
        )

    def optical_from_target(self, base_from_tool: np.ndarray) -> np.ndarray:
        arm = inverse(base_from_tool) if self.on_wrist else base_from_tool
        return inverse(self.mount_from_optical) @ arm @ self.holder_from_target

    def stepped(self, step: np.ndarray) -> Self:
        return replace(
            self,
            mount_from_optical=self.mount_from_optical @ _small_pose(step[CAMERA]),
            holder_from_target=self.holder_from_target @ _small_pose(step[TARGET]),
            extras=self.extras + step[SCALE:],
        )


class Fit(NamedTuple):
    estimate: Estimate
    without: list[Estimate]  # the same, with each pose left out
    cost: float  # minus twice the log of the data's likelihood


def refine(estimate: Estimate, samples: Sequence[Sample], sigmas: np.ndarray = PRIOR_SIGMAS) -> Fit:
    """Gauss-Newton. `sigmas` says how far each unknown may be from its guess."""
    noise, cost = LEAST_NOISE * (32, 32, 1), np.inf
    for round in range(ROUNDS):
        problem = _Linearised(estimate, samples, sigmas)
        if round in (2, 3):
            noise = problem.likeliest(noise)
        elif round == 4:
            cost, noise = problem.cost(noise), problem.best_predicting(noise)
        estimate = estimate.stepped(_solve(problem.prior + problem.marginal(noise)[0].sum(axis=0))[0])
    steps = _Linearised(estimate, samples, sigmas).steps_without_each(noise)
    return Fit(estimate, [estimate.stepped(step) for step in steps], cost)


class _Linearised:
    """The sums of products of each pose's slopes and residuals, which is all that least squares needs."""

    def __init__(self, estimate: Estimate, samples: Sequence[Sample], sigmas: np.ndarray) -> None:
        self.grams = np.array([rows.T @ rows for rows in (_rows(estimate, sample) for sample in samples)])
        self.coordinates = np.array([sample.view.pixels.size for sample in samples])
        self.variances = variances = self._pixel_variances()
        self.grams, self.pixel_volume = (
            self.grams / variances[:, None, None],
            self.coordinates @ np.log(variances),
        )
        self.joints = np.array(
            [np.zeros((6, 6)) if s.jacobian is None else s.jacobian @ s.jacobian.T for s in samples]
        )
        strayed = np.concatenate((np.zeros(SCALE), estimate.extras))
        rows = np.column_stack((np.eye(UNKNOWNS), -strayed)) / sigmas[:, None]
        self.prior, self.prior_volume = rows.T @ rows, 2 * np.log(sigmas).sum()

    def _pixel_variances(self) -> np.ndarray:
        """From how well each view fits any pose at all, drawn towards the usual as by Student's t."""
        own = np.array([*range(6), -1])
        misfits, freedoms = _solve(self.grams[:, own[:, None], own])[1], self.coordinates - 6
        usual = max(np.median(misfits / freedoms), LEAST_NOISE_PX**2)
        return (TAIL * usual + np.abs(misfits)) / (TAIL + freedoms)

    def marginal(self, noise: np.ndarray) -> tuple[np.ndarray, float]:
        """Each pose's normal equations without its own unknowns, and the log of the noise's volume."""
        grams = self.grams
        slop = np.diag(np.repeat(noise[:2] ** 2, 3)) + noise[2] ** 2 * self.joints
        spread, coupling = np.eye(6) + slop @ grams[:, :6, :6], grams[:, :6, 6:]
        parts = grams[:, 6:, 6:] - coupling.transpose(0, 2, 1) @ np.linalg.solve(spread, slop @ coupling)
        return parts, np.linalg.slogdet(spread)[1].sum() + self.pixel_volume

    def cost(self, noise: np.ndarray) -> float:
        parts, volume = self.marginal(noise)
        whole = self.prior + parts.sum(axis=0)
        return float(_solve(whole)[1] + volume + np.linalg.slogdet(whole[:-1, :-1])[1] + self.prior_volume)

    def likeliest(self, noise: np.ndarray) -> np.ndarray:
        """One pass over the three sizes of noise."""
        for index in (2, 1, 0) if self.joints.any() else (1, 0):
            noise = min(_varied(noise, index), key=self.cost)
        return noise

    def best_predicting(self, noise: np.ndarray) -> np.ndarray:
        """Of the sizes that the data allows, those under which left-out views are predicted best.

        A few poses say little about the sizes, and a real rig also has errors that the model lacks.
        """
        limit = self.cost(noise) + PLAUSIBLE
        nearby = (noise * (shift, turn, 1) for shift in NEARBY[2:-2] for turn in NEARBY)
        return min(
            (sizes for sizes in nearby if self.cost(sizes) <= limit), key=self._left_out_px2, default=noise
        )

    def steps_without_each(self, noise: np.ndarray) -> np.ndarray:
        parts = self.marginal(noise)[0]
        return _solve(self.prior + parts.sum(axis=0) - parts)[0]

    def _left_out_px2(self, noise: np.ndarray) -> float:
        steps = np.column_stack((self.steps_without_each(noise), np.full(len(self.grams), -1)))
        return np.einsum("ni,nij,nj->n", steps, self.grams[:, 6:, 6:], steps) @ (
            self.variances / self.coordinates
        )


def _varied(noise: np.ndarray, index: int) -> np.ndarray:
    choices = np.tile(noise, (len(NOISE_STEPS), 1))
    choices[:, index] = LEAST_NOISE[index] * NOISE_STEPS
    return choices


def _solve(equations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares step and the misfit that it leaves. The last row and column are the residual's."""
    step = np.linalg.solve(equations[..., :-1, :-1], equations[..., :-1, -1:])[..., 0]
    return step, equations[..., -1, -1] - (step * equations[..., :-1, -1]).sum(axis=-1)


def _rows(estimate: Estimate, sample: Sample) -> np.ndarray:
    """A row per pixel coordinate: its slopes by the tool's twist and by the unknowns, then its residual."""
    pose, points_m = estimate.optical_from_target(sample.base_from_tool), sample.view.points_m
    optical_m = apply(pose, points_m * estimate.scale)
    pixels, slopes = project(optical_m, estimate.lens)
    base_from_optical = estimate.mount_from_optical
    if estimate.on_wrist:
        base_from_optical = sample.base_from_tool @ base_from_optical
    by_point, by_target = slopes[..., :3], slopes[..., :3] @ pose[:3, :3]
    levers_m = apply(base_from_optical, optical_m) - sample.base_from_tool[:3, 3]
    columns = (
        _by_twist(by_point @ base_from_optical[:3, :3].T, levers_m),
        -_by_twist(by_point, optical_m),
        _by_twist(by_target, points_m * estimate.scale),
        by_target @ points_m[..., None],
        slopes[..., 3:5] @ ((estimate.guessed_lens.fx_px,), (estimate.guessed_lens.fy_px,)),
        slopes[..., 5:],
        (sample.view.pixels - pixels)[..., None],
    )
    return np.concatenate(columns, axis=2).reshape(pixels.size, -1)


def _by_twist(by_point: np.ndarray, levers_m: np.ndarray) -> np.ndarray:
    return np.concatenate((by_point, np.cross(levers_m[:, None], by_point)), axis=2)


def _small_pose(twist: np.ndarray) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(twist[3:])[0], twist[:3]
    return pose
