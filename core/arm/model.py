"""One arm as the planner, the gate, the simulator and the console all know it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

import numpy as np

from ..errors import ConfigError
from ..space import apply
from .chain import Chain
from .linkage import Linkage
from .spec import SLIDE_M_PER_RAD, ArmSpec
from .urdf import read_solids

FRAME, FROM, TO, RADIUS = 0, slice(1, 4), slice(4, 7), 7


@dataclass(frozen=True, eq=False)
class ArmModel:
    """Frame 0 is the base, frame i moves with the i-th joint, and the last frame is the tool."""

    spec: ArmSpec
    urdf: bytes
    linkage: Linkage  # its tip is the tool
    capsules: np.ndarray  # a row each: frame, two ends in that frame, radius. The fingers are not among them.

    @classmethod
    def shared(cls, spec: ArmSpec, urdf: bytes) -> "ArmModel":
        """One model for all the runs of a scenario, so that what is derived from it can be cached by it."""
        return _shared(spec.model_dump_json(), urdf)

    @classmethod
    def of(cls, spec: ArmSpec, urdf: bytes) -> Self:
        linkage, solids, top_rps = read_solids(Path(spec.urdf), urdf, spec.base_link, spec.tip_link)
        linkage = replace(linkage, last_from_tip=linkage.last_from_tip @ spec.tool.matrix())
        if len(spec.home_rad) != len(linkage.variables):
            names = ", ".join(variable.name for variable in linkage.variables)
            raise ConfigError(f"home_rad needs one value for each of {names}")
        for value, joint, radian in zip(spec.home_rad, linkage.variables, _radians(linkage), strict=True):
            margin_rad = spec.safety.joint_margin_rad * radian
            low, high = max(joint.lower + margin_rad, -math.tau), min(joint.upper - margin_rad, math.tau)
            if not low <= value <= high:
                raise ConfigError(
                    f"home_rad has {value:g} for {joint.name}, which its limits and "
                    f"safety.joint_margin_rad keep from {low:.3f} to {high:.3f}"
                )
        spec = spec.model_copy(update={"max_speed_rps": min(spec.max_speed_rps, top_rps)})
        return cls(spec, urdf, linkage, np.array([*solids, *_missing(spec, linkage, solids)]))

    @cached_property
    def chain(self) -> Chain:
        """From the base to the tool, within the URDF's own limits."""
        return Chain(self.linkage, approach_axis=(0, 0, 1))

    @cached_property
    def radians(self) -> tuple[float, ...]:
        """For each entry of q, what counts as a radian in margins and tolerances."""
        return _radians(self.linkage)

    def frames(self, q: np.ndarray | tuple[float, ...]) -> np.ndarray:
        """Each frame's pose in the base frame."""
        variables, frames = self.linkage.variables, [np.eye(4)]
        for joint in self.linkage.joints:
            value, motion = joint.multiplier * q[variables.index(joint.variable)] + joint.offset, np.eye(4)
            if joint.slides:
                motion[:3, 3] = value * joint.axis
            else:
                spin = np.cross(np.eye(3), joint.axis)
                motion[:3, :3] += math.sin(value) * spin + (1 - math.cos(value)) * spin @ spin
            frames.append(frames[-1] @ joint.previous_from_joint @ motion)
        return np.array([*frames, frames[-1] @ self.linkage.last_from_tip])


@lru_cache(maxsize=8)
def _shared(spec_json: str, urdf: bytes) -> ArmModel:
    return ArmModel.of(ArmSpec.model_validate_json(spec_json), urdf)


def _radians(linkage: Linkage) -> tuple[float, ...]:
    turning = {joint.variable for joint in linkage.joints if not joint.slides}
    return tuple(1.0 if variable in turning else SLIDE_M_PER_RAD for variable in linkage.variables)


def _missing(spec: ArmSpec, linkage: Linkage, solids: list[list[float]]) -> list[list[float]]:
    """A frame without shapes gets a capsule to the next joint, and fingers without a hand get one."""
    shaped, last, gripper = {solid[FRAME] for solid in solids}, len(linkage.joints), spec.gripper
    added = [
        [frame, 0, 0, 0, *joint.previous_from_joint[:3, 3], spec.link_radius_m]
        for frame, joint in enumerate(linkage.joints)
        if frame not in shaped
    ]

    def behind_fingers(x_m: float, by_m: float) -> np.ndarray:
        return apply(linkage.last_from_tip, np.array((x_m, 0, -gripper.finger_length_m - by_m)))

    def gap_m(solid: list[float]) -> float:
        axis_m = np.linspace(solid[FROM], solid[TO], 20)
        return np.linalg.norm(axis_m - behind_fingers(0, 0), axis=1).min() - solid[RADIUS]

    if all(gap_m(solid) > spec.link_radius_m / 2 for solid in solids if solid[FRAME] == last):
        palm_m, (left_m, right_m) = gripper.finger_width_m / 2, gripper.faces_m(gripper.max_width_m)
        added.append([last, 0, 0, 0, *behind_fingers(0, spec.link_radius_m), spec.link_radius_m])
        added.append([last, *behind_fingers(left_m, palm_m), *behind_fingers(right_m, palm_m), palm_m])
    return added
