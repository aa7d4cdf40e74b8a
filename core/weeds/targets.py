"""Which weeds are still to be struck, where to aim at them, and what became of the others."""

import math
from collections import Counter, deque
from typing import Literal, get_args

import numpy as np

from ..geometry import Point2, Pose2
from ..messages.message import sender_life
from ..messages.weeding import Bed, Standing
from ..safety.bed_rule import BedRule
from .tool import Tool

SAME_M = 0.009  # a strike this near has done for a weed, whatever track it was meant for
ASIDE_M = (0.002, 0.004, 0.006, 0.0075)  # of the stem: where to aim if the gate would refuse that itself
SPARE_M = 0.002  # over the gate's margin, for what the tip strays while it rides on the ground
_RING = [(math.cos(angle_rad), math.sin(angle_rad)) for angle_rad in np.arange(12) * math.tau / 12]

Fate = Literal["struck", "spared", "missed", "unsure"]
FATES: tuple[Fate, ...] = get_args(Fate)


class Targets:
    """It outlasts goals. `resumed` says that an earlier run may have struck what is under the tool."""

    def __init__(self, tool: Tool, margin_m: float, *, resumed: bool) -> None:
        self._tool, self._margin_m, self._resumed = tool, margin_m, resumed
        self.aims_m: dict[int, np.ndarray] = {}  # by track, in the ground frame, at the soil's height
        self._frame: tuple[object, ...] | None = None
        self._struck_m: deque[tuple[float, float]] = deque(maxlen=64)
        self._ids: set[int] = set()  # of the last bed
        self._done: set[int] = set()
        self._fates: dict[int, Fate] = {}  # of the plants that have come to the tool, as things stand
        self._passed: Counter[Fate] = Counter()

    def begin_count(self) -> None:
        self.aims_m, self._fates, self._passed = {}, {}, Counter()

    def count(self) -> Counter[Fate]:
        return self._passed + Counter(self._fates.values())

    def see(self, bed: Bed, ground_from_base: Pose2, lead_m: float) -> None:
        """The gate places the tip `lead_m` ahead of where it will be, since it goes by the stated lag."""
        rule = BedRule(bed, self._margin_m, self._tool.spec.gripper.finger_width_m / 2)
        base_from_ground, ids = ground_from_base.inverse(), {plant.id for plant in bed.plants}
        places_m = base_from_ground.apply(np.array([p.point_m[:2] for p in bed.plants]).reshape(-1, 2))
        near = (places_m[:, 0] < self._tool.high_m[0]).tolist()
        if (frame := sender_life(bed)) != self._frame:
            self._struck_m.clear()
            self._done = {
                p.id for p, is_near in zip(bed.plants, near, strict=True) if is_near and self._resumed
            }
            self._frame, self._resumed = frame, True
        if ids.isdisjoint(self._ids):  # the tracker gave up its plants after a gap in the frames
            self._fates.update(dict.fromkeys(self.aims_m, "missed"))
        self._ids = ids
        self._done &= ids
        self._passed.update(self._fates.pop(id) for id in list(self._fates) if id not in ids)
        before_m, self.aims_m = self.aims_m, {}
        for plant, is_near, (x_m, _) in zip(bed.plants, near, places_m.tolist(), strict=True):
            if (
                plant.label == "crop"
                or plant.looks < 2
                or plant.id in self._done
                or x_m < self._tool.low_m[0]
            ):
                continue
            fate: Fate = "unsure"
            if plant.label == "weed":
                if any(math.dist(plant.point_m[:2], at_m) < SAME_M for at_m in self._struck_m):
                    self._done.add(plant.id)
                    self._fates.pop(plant.id, None)
                    continue
                aim_m = self._aim(plant, before_m.get(plant.id), ground_from_base, rule, lead_m)
                fate = "spared" if aim_m is None else "missed"
                if aim_m is not None:
                    self.aims_m[plant.id] = aim_m
            if is_near:
                self._fates[plant.id] = fate

    def settle(self, id: int, aim_m: np.ndarray, fate: Fate) -> None:
        """The weed has had its one stroke."""
        x_m, y_m, _ = aim_m.tolist()
        self.aims_m.pop(id, None)
        self._struck_m.append((x_m, y_m))
        self._done.add(id)
        self._fates[id] = fate

    def _aim(
        self,
        weed: Standing,
        before_m: np.ndarray | None,
        ground_from_base: Pose2,
        rule: BedRule,
        lead_m: float,
    ) -> np.ndarray | None:
        """The point nearest the stem that is within the tool's reach and that the gate will pass."""
        (x_m, y_m, z_m), low_m, high_m = weed.point_m, self._tool.low_m, self._tool.high_m
        base_from_ground = ground_from_base.inverse()

        def lack_m(at_m: Point2, spare_m: float = SPARE_M) -> float:
            left_m = (base_from_ground @ Pose2(*at_m)).y_m
            if (beyond_m := max(low_m[1] - left_m, left_m - high_m[1]) + spare_m / 2) > 0:
                return beyond_m
            judged_m = (Pose2(*at_m, ground_from_base.yaw_rad) @ Pose2(lead_m, 0.0))[:2]
            refusal = rule.refusal(at_m, judged_m, spare_m)
            return max((refusal.limit or 0) - (refusal.measured or 0), 1e-4) if refusal else 0.0

        if not low_m[2] < z_m < self._tool.home_m[2]:
            return None
        if not (stem_lacks_m := lack_m((x_m, y_m))):
            return np.array(weed.point_m)
        x0_m, y0_m, _ = weed.point_m if before_m is None else before_m.tolist()
        if 0 < math.hypot(x0_m - x_m, y0_m - y_m) < SAME_M and not lack_m((x0_m, y0_m), SPARE_M / 2):
            return np.array((x0_m, y0_m, z_m))  # so that a strike under way keeps its aim
        for aside_m in (aside_m for aside_m in ASIDE_M if aside_m > stem_lacks_m - 0.001):
            for at_m in ((x_m + aside_m * cos, y_m + aside_m * sin) for cos, sin in _RING):
                if not lack_m(at_m):
                    return np.array((*at_m, z_m))
        return None
