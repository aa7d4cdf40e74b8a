"""Correcting the odometry between two frames by the plants that both show.

An extended Kalman filter holds the last step, the wheels' scale, the gyro's bias and some plants. The
plants are kept in the base's frame, so no uncertainty grows with the length of the row.
"""

from collections.abc import Mapping

import numpy as np

from ..geometry import Pose2
from ..nav.dead_reckoning import MAX_GYRO_BIAS_RPS, SCALE_LIMITS

STEP, YAW, SCALE, BIAS, PLANTS = slice(0, 3), 2, 3, 4, 5  # where things are in the state
MAX_LANDMARKS = 24
SLIP = np.array((0.03, 0.02, 0.05))  # of a step's x, y and yaw, per metre of it
SWAY = np.array((4e-4, 4e-4, 1e-3))  # what uneven ground and timing add to any step
SCALE_WALK, BIAS_WALK_RPS = 0.004, 5e-4  # over a metre, and over a second
STILL_RAD = 5e-4
OUTLIER = 2.0  # sigmas, beyond which a plant counts ever less

Seen = Mapping[int, tuple[np.ndarray, float]]  # by track: its place in the base's frame, and that one's sigma


class Registration:
    def __init__(self) -> None:
        self._state = np.array((0.0, 0.0, 0.0, 1.0, 0.0))
        self._covariance = np.diag((0.0, 0.0, 0.0, 0.02, 0.02)) ** 2
        self._ids: list[int] = []

    @property
    def step(self) -> Pose2:
        """The base at this frame, seen from the last."""
        return Pose2(*self._state[STEP].tolist())

    @property
    def wheel_scale(self) -> float:
        return float(self._state[SCALE])

    def corrected(self, step: Pose2, elapsed_s: float) -> Pose2:
        """Odometry without its scale error and bias."""
        turn_rad = step.yaw_rad - float(self._state[BIAS]) * elapsed_s
        return Pose2(step.x_m * self.wheel_scale, step.y_m, turn_rad)

    def predict(self, reckoned: Pose2, elapsed_s: float, *, still: bool) -> None:
        """Move on to the next frame. Wheels that stood `still` show the gyro's bias."""
        state, size, step = self._state, len(self._state), self.corrected(reckoned, elapsed_s)
        length_m, back = abs(step.x_m), step.inverse()
        state[STEP], plants_m = step, back.apply(state[PLANTS:].reshape(-1, 2))
        state[PLANTS:] = plants_m.ravel()
        rotation = Pose2(0.0, 0.0, back.yaw_rad).apply(np.eye(2)).T
        by_step = np.zeros((size, 3))
        by_step[STEP], by_step[PLANTS:, :2] = np.eye(3), np.tile(-rotation, (len(plants_m), 1))
        by_step[PLANTS:, YAW] = (plants_m[:, ::-1] * (1, -1)).ravel()
        by_state = np.eye(size)
        by_state[STEP, STEP], by_state[PLANTS:, PLANTS:] = 0, np.kron(np.eye(len(plants_m)), rotation)
        by_state[:, SCALE] += by_step[:, 0] * reckoned.x_m
        by_state[:, BIAS] -= by_step[:, YAW] * elapsed_s
        noise = by_step * (SLIP * length_m + SWAY * (0.1 if still else 1.0))
        self._covariance = by_state @ self._covariance @ by_state.T + noise @ noise.T
        self._covariance[SCALE, SCALE] += SCALE_WALK**2 * length_m
        self._covariance[BIAS, BIAS] += BIAS_WALK_RPS**2 * elapsed_s
        if still:
            self._measure([YAW], np.zeros(1), np.array([STILL_RAD]))

    def correct(self, seen: Seen) -> None:
        """Take the places of known plants in this frame."""
        known = [(PLANTS + 2 * slot, *seen[id]) for slot, id in enumerate(self._ids) if id in seen]
        if known:
            rows = [row + axis for row, _, _ in known for axis in (0, 1)]
            sigmas_m = np.repeat([sigma_m for _, _, sigma_m in known], 2)
            self._measure(rows, np.concatenate([place_m for _, place_m, _ in known]), sigmas_m)

    def renew(self, seen: Seen, in_view: set[int]) -> None:
        """Forget the plants that have left the view, and fill their slots with the sharpest new ones."""
        kept = [slot for slot, id in enumerate(self._ids) if id in in_view]
        rows = [*range(PLANTS), *(PLANTS + 2 * slot + axis for slot in kept for axis in (0, 1))]
        new = sorted((id for id in seen if id not in self._ids), key=lambda id: seen[id][1])
        new = new[: MAX_LANDMARKS - len(kept)]
        covariance = (
            np.diag(np.concatenate([np.zeros(len(rows)), np.repeat([seen[id][1] for id in new], 2)])) ** 2
        )
        covariance[: len(rows), : len(rows)] = self._covariance[np.ix_(rows, rows)]
        self._state = np.concatenate([self._state[rows], *(seen[id][0] for id in new)])
        self._covariance, self._ids = covariance, [self._ids[slot] for slot in kept] + new

    def _measure(self, rows: list[int], values: np.ndarray, sigmas: np.ndarray) -> None:
        """Rows of the state, measured directly. A second pass discounts those that the first can't fit."""
        surprise, shared = values - self._state[rows], self._covariance[rows]
        misfit = sigmas * np.linalg.solve(shared[:, rows] + np.diag(sigmas**2), surprise)
        variances = sigmas**2 * np.maximum(np.abs(misfit) / OUTLIER, 1) ** 4
        gain = np.linalg.solve(shared[:, rows] + np.diag(variances), shared).T
        self._state += gain @ surprise
        self._state[SCALE] = np.clip(self._state[SCALE], *SCALE_LIMITS)
        self._state[BIAS] = np.clip(self._state[BIAS], -MAX_GYRO_BIAS_RPS, MAX_GYRO_BIAS_RPS)
        covariance = self._covariance - gain @ shared
        self._covariance = (covariance + covariance.T) / 2
