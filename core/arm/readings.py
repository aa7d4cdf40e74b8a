"""What the last few joint readings say: where the arm is, and whether it has come to rest."""

from dataclasses import dataclass, field

from ..messages.arm import GRIPPING, JointState, Moved
from .model import ArmModel
from .solids import MAX_RAD

KEPT = 3
STILL_RAD, STILL_M = 0.0017, 0.0004  # an encoder's count is up to 0.0016 rad
WIDTH_M = 0.003


@dataclass
class Readings:
    model: ArmModel
    kept: list[JointState] = field(default_factory=list)

    def add(self, state: JointState) -> None:
        postures = state.q_rad, state.target_rad or state.q_rad
        if all(len(q) == len(self.model.spec.home_rad) and max(map(abs, q)) < MAX_RAD for q in postures):
            self.kept = [*self.kept[1 - KEPT :], state]

    @property
    def newest(self) -> JointState:
        return self.kept[-1]

    @property
    def width_m(self) -> float:
        """As the gate takes it: where the fingers are or are going, whichever is wider."""
        widest_m = max(self.newest.width_m, self.newest.target_width_m or 0.0)
        return min(widest_m, self.model.spec.gripper.max_width_m)

    def still(self) -> bool:
        old, new = self.kept[0], self.newest
        joints = zip(old.q_rad, new.q_rad, self.model.radians, strict=True)
        moved_rad = max(abs(a - b) / radian for a, b, radian in joints)
        return old.target_rad == new.target_rad and moved_rad < STILL_RAD

    def fingers_at(self, width_m: float) -> bool:
        """They rest there, or are stalled on something wider."""
        old, new = self.kept[0], self.newest
        stalled = new.width_m > width_m and min(old.grip_load, new.grip_load) >= GRIPPING
        still = old.target_width_m == new.target_width_m and abs(new.width_m - old.width_m) < STILL_M
        return still and (stalled or abs(new.width_m - width_m) < WIDTH_M)

    def measured(self) -> Moved:
        state = self.newest
        across, _, approach, xyz_m = map(tuple, self.model.chain.fk(state.q_rad)[:3].T.tolist())
        return Moved(
            q_rad=state.q_rad,
            xyz_m=xyz_m,
            approach=approach,
            across=across,
            width_m=state.width_m,
            max_width_m=self.model.spec.gripper.max_width_m,
            grip_load=state.grip_load,
            gripping=state.grip_load >= GRIPPING and state.width_m > WIDTH_M,
        )
