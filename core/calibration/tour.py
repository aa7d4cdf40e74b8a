"""Choosing the poses of an automatic calibration: first to find the target, then to see it from all sides.

Postures are drawn in joint space and kept by what the camera would see. So any arm will do, whatever
orientations it can take, and the target need not sit where it was asked for.
"""

import math
from collections.abc import Iterator

import numpy as np

from ..arm.model import ArmModel
from ..arm.reach import inner_chain
from ..messages.arm import Held
from ..messages.calibration import Sample, Sampled, Target
from ..space import Placement, inverse, pose_from
from .closed_form import misses_m
from .finding import locate_target
from .targets import corners_m, draw_target, tool_from_card

POSES, MAX_TRIES = 14, 28
DRAWS = 3000
ABOVE_TABLE_M = 0.09  # for the hand: what stands on the table is not yet known well
MAX_SLANT_RAD = math.radians(50)
MIN_SIDE_PX = {"apriltag": 40, "aruco": 40, "charuco": 24, "chessboard": 12}
REACHES_RAD = (0.1, 0.2, 0.35, 0.5)  # of a joint's draw, after each of the first sightings
METRES_PER_RAD = 0.15  # when poses are compared
TRAVEL_M_PER_RAD = 0.03


class Tour:
    def __init__(self, model: ArmModel, camera: Sampled, target: Target) -> None:
        self._model, self._chain, self._target = model, inner_chain(model), target
        self._lens, self._size_px, self._on_wrist = (
            camera.intrinsics,
            np.array(camera.size_px),
            camera.on_wrist,
        )
        self._mount = np.array(camera.calibration.mount_from_optical)
        self._width_m, self._height_m = draw_target(target, 1)[1]
        self._outline_m = (
            corners_m(Target(kind="apriltag", side_m=0.5)) * 2 * (self._width_m, self._height_m, 0)
        )
        self._guesses = self._places()
        self._tried: list[np.ndarray] = []
        self._seen: list[
            tuple[np.ndarray, np.ndarray, np.ndarray]
        ] = []  # q, mount_from_holder, optical_from_target
        self.samples: list[Sample] = []

    @property
    def card(self) -> Held | None:
        """What the hand carries, for the collision checks."""
        if self._on_wrist:
            return None
        size_m = (0.004, min(self._width_m, 0.5), min(self._height_m, 0.5))
        return Held(size_m=size_m, placement=Placement(xyz_m=tool_from_card(self._target)[:3, 3].tolist()))

    def choices(self, q: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Postures to go to from `q`, the best first. There are none once the tour is over."""
        if len(self.samples) < POSES and len(self._tried) < MAX_TRIES:
            yield from self._varied(q, rng) if self._seen else self._searching(q, rng)

    def add(self, q: np.ndarray, sample: Sample | None) -> None:
        """What was seen at a posture."""
        self._tried.append(self._chain.fk(q))
        if sample and (sight := locate_target(sample.view, self._lens)) is not None:
            self._seen.append((q, self._arms(sample.base_from_tool), sight))
            self.samples.append(sample)

    def _places(self) -> Iterator[np.ndarray]:
        """Where the target may be, as holder_from_target, the likeliest first."""
        if self._on_wrist:
            box = self._model.spec.safety.workspace
            x_m, y_m = (max(box.low_m[0], 0) + box.high_m[0]) / 2, (box.low_m[1] + box.high_m[1]) / 2
            for ahead, left in ((1, 0), (0.7, 0), (1, 0.5), (1, -0.5), (1.3, 0), (0.5, 0.8), (0.5, -0.8)):
                yield pose_from((ahead * x_m, y_m + left * x_m, self._model.spec.table_z_m))
            return
        card = tool_from_card(self._target)
        yield from (pose_from(rpy_rad=(0, 0, turns * math.pi / 2)) @ card for turns in (0, 2, 1, 3, 0, 2))
        yield from (pose_from(), pose_from(rpy_rad=(math.pi, 0, 0)))

    def _searching(self, q: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Postures near `q` that show a guessed target squarely, in the middle of the image."""
        for guess in self._guesses:
            drawn = self._chain.sample(rng, DRAWS)
            for reach_rad in (0.5, 0.3, 0.15, None):
                faults, offsets = self._faults(drawn, self._mount, guess)
                order = np.argsort(20 * faults + offsets + 0.1 * np.abs(drawn - q).sum(axis=1), kind="stable")
                if reach_rad:
                    drawn = self._near(drawn[order[:30]], reach_rad, rng)
                else:
                    yield from drawn[order[faults[order] < 0.1][:300:10]]

    def _varied(self, q: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Postures that show the target, by how unlike the earlier ones they are, and how near."""
        postures, arms, sights = (np.array(part) for part in zip(*self._seen, strict=True))
        # A camera that was fitted upside down or sideways shows itself here, from the second sighting on.
        mounts = [self._mount @ pose_from(rpy_rad=(0, 0, turns * math.pi / 2)) for turns in range(4)]
        places = [np.linalg.inv(arms) @ mount @ sights for mount in mounts]
        best = int(np.argmin([misses_m(place, place[0]).sum() for place in places]))
        drawn = self._near(postures, REACHES_RAD[min(len(postures), len(REACHES_RAD)) - 1], rng)
        faults = self._faults(drawn, mounts[best], places[best][0])[0]
        drawn = drawn[faults <= np.sort(faults)[20]]
        weights = (*[METRES_PER_RAD / math.sqrt(2)] * 3, 1)
        gaps_m = np.linalg.norm((self._chain.fk(drawn)[:, None] - self._tried) * weights, axis=(2, 3))
        worth_m = gaps_m.min(axis=1) - TRAVEL_M_PER_RAD * np.abs(drawn - q).max(axis=1)
        yield from drawn[np.argsort(-worth_m, kind="stable")[:100]]

    def _near(self, postures: np.ndarray, reach_rad: float, rng: np.random.Generator) -> np.ndarray:
        drawn = rng.normal(
            postures[rng.integers(len(postures), size=DRAWS)], reach_rad * rng.uniform(0.3, 1, (DRAWS, 1))
        )
        return np.clip(drawn, self._chain.lower + 0.02, self._chain.upper - 0.02)

    def _arms(self, base_from_tool: np.ndarray) -> np.ndarray:
        return np.linalg.inv(base_from_tool) if self._on_wrist else base_from_tool

    def _faults(
        self, drawn: np.ndarray, mount: np.ndarray, place: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each posture: by how much it fails to be of use, or 0; and how far from an ideal view it is."""
        tools, lens = self._chain.fk(drawn), self._lens
        sights = inverse(mount) @ self._arms(tools) @ place
        middles_m = sights[:, :3, 3]
        ranges_m = np.linalg.norm(middles_m, axis=1)
        slants_rad = np.arccos(
            np.clip(-(sights[:, :3, 2] * middles_m).sum(axis=1) / (ranges_m + 1e-9), -1, 1)
        )
        outline_m = sights[:, :3, :3] @ self._outline_m.T * (0.6 if self._target.kind == "charuco" else 1)
        outline_m += middles_m[..., None]
        rays = outline_m[:, :2] / np.maximum(outline_m[:, 2:], 1e-3)
        edges = (
            rays.transpose(0, 2, 1) * (lens.fx_px, lens.fy_px) + (lens.cx_px, lens.cy_px)
        ) / self._size_px
        off_centre = np.minimum(np.abs(2 * edges - 1).max(axis=(1, 2)), 10)
        farthest_m = lens.fx_px * self._target.side_m / MIN_SIDE_PX[self._target.kind]
        hand_z_m = np.minimum(
            tools[:, 2, 3], tools[:, 2, 3] + self._height_m * tools[:, 2, 2] * (not self._on_wrist)
        )
        heights_m = hand_z_m - self._model.spec.table_z_m
        box = self._model.spec.safety.workspace
        outside_m = np.maximum(box.low_m - tools[:, :3, 3], tools[:, :3, 3] - box.high_m).max(axis=1)
        nearest_m = 0.0 if self._on_wrist else 0.2  # the planner does not know of the camera's body
        excesses = (
            slants_rad - MAX_SLANT_RAD,
            off_centre - 0.9,
            ranges_m / farthest_m - 1,
            10 * (nearest_m - ranges_m),
            10 * (ABOVE_TABLE_M - heights_m),
            10 * (outside_m + 0.01),
        )
        return np.maximum(excesses, 0).sum(axis=0), slants_rad + off_centre + 3 * heights_m
