"""`Checker`: the geometric rules of an arm, for the gate and the planner alike."""

import copy
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ConfigError
from ..kernels import arm_slack
from ..messages.arm import Contact, Held
from ..space import Block
from .model import ArmModel
from .solids import MAX_RAD, PAD_M, boxes_of, solids_of


class Breach(NamedTuple):
    rule: Literal["joint_limit", "workspace", "table", "self_collision", "keep_out", "obstacle"]
    text: str
    slack: float  # the room left under the rule
    unit: str = "m"


class Checker:
    """Joint margins, workspace, table, the arm itself, keep-out boxes, and any obstacles.

    It asks for `pad_m` more than the gate does, so that what passes here at its samples passes there
    everywhere. The fingers fill all between `width_m` and `to_width_m`.
    """

    def __init__(
        self,
        model: ArmModel,
        obstacles: Sequence[Block] = (),
        width_m: float = 0.0,
        held: Held | None = None,
        contact: Contact | None = None,
        *,
        to_width_m: float | None = None,
        names: Sequence[str] = (),
        pad_m: float = PAD_M,
    ) -> None:
        self._solids = solids = solids_of(model)
        self._names, self._joints = names, len(model.spec.home_rad)
        narrow_m, wide_m = sorted((width_m, width_m if to_width_m is None else to_width_m))
        rules, rows = solids.rules.copy(), solids.with_hand(narrow_m, wide_m, held)
        if contact:
            rules[arm_slack.CYLINDER : arm_slack.HELD_SINK] = (*contact.centre_m, contact.radius_m)
        if held:
            rules[arm_slack.LEVERS :] += min(math.hypot(*held.placement.xyz_m), 1) + max(held.size_m) / 2
        boxes = np.concatenate([solids.keep_out, boxes_of(obstacles)]) if obstacles else solids.keep_out
        self._scene = (solids.table, rows, solids.pairs, boxes, rules)
        self._gated = self._joints + 3 + len(rows) * (1 + len(solids.keep_out)) + len(solids.pairs)
        self._pads = np.full(self._gated + len(rows) * len(obstacles), pad_m)
        self._pads[: self._joints] = 0

    def breach(self, q: ArrayLike) -> Breach | None:
        """The first rule that a posture breaks."""
        return self._first_under(self._slacks(q)[0], self._pads)

    def breach_along(self, path: ArrayLike, before: "Checker | None" = None) -> Breach | None:
        """The first on the straight pieces between rows of q. What the first row breaks may only get better.

        `before` has the hand as it was until now, if the fingers move at the start.
        """
        rows = self._rows(path)
        floors = np.minimum(before._slacks(rows[0])[0], 0) if before else np.full(len(self._pads), -math.inf)
        q, slacks = np.empty(self._joints), np.empty(len(floors))
        item = arm_slack.sweep(*self._scene, rows, self._pads, self._gated, floors, q, slacks)
        return None if item < 0 else self._describe(item, float(slacks[item]))

    def worsening(self, start: ArrayLike, end: ArrayLike) -> Breach | None:
        """A rule that `end` breaks, and by more than `start` does."""
        before, after = self._slacks(np.array([start, end]))
        return self._first_under(after, np.minimum(self._pads, before - 1e-5))

    def keep_away(self, berth_m: float, ends: ArrayLike) -> None:
        """Ask for this much room round each obstacle from now on, or as much as those postures have."""
        room_m = self._slacks(ends)[:, self._gated :].min(axis=0) - 1e-6
        self._pads[self._gated :] = np.clip(room_m, self._pads[self._gated :], berth_m)

    def room_m(self, q: ArrayLike) -> float:
        """Between the arm and the nearest obstacle."""
        return float(self._slacks(q)[0, self._gated :].min(initial=math.inf))

    def loosened(self, q: ArrayLike, by_m: float) -> "Checker":
        """One without a berth, that lets the arm come at least that much nearer to obstacles than at `q`."""
        loose, room_m = copy.copy(self), self._slacks(q)[0, self._gated :] - by_m
        loose._pads = np.append(self._pads[: self._gated], np.minimum(PAD_M, room_m))
        return loose

    def _rows(self, q: ArrayLike) -> np.ndarray:
        rows = np.array(q, float, ndmin=2, order="C")
        if rows.shape[1:] != (self._joints,) or not len(rows) or not np.abs(rows).max() <= MAX_RAD:
            raise ConfigError(f"expected {self._joints} joint values within ±{MAX_RAD:g}, or rows of them")
        return rows

    def _slacks(self, q: ArrayLike) -> np.ndarray:
        rows = self._rows(q)
        slacks = np.empty((len(rows), len(self._pads)))
        arm_slack.measure(*self._scene, rows, slacks)
        return slacks

    def _first_under(self, slacks: np.ndarray, floors: np.ndarray) -> Breach | None:
        item = int((under := slacks < floors).argmax())
        return self._describe(item, float(slacks[item])) if under[item] else None

    def _describe(self, item: int, slack: float) -> Breach:
        solids, count = self._solids, len(self._solids.rows)
        if item < self._joints:
            name, unit = (
                solids.model.chain.joint_names[item],
                "rad" if solids.model.radians[item] == 1 else "m",
            )
            return Breach("joint_limit", f"{name} would come too near the end of its travel", slack, unit)
        if (item := item - self._joints) < 3:
            return Breach("workspace", f"the tool would leave the workspace along {'xyz'[item]}", slack)
        if (item := item - 3) < count:
            return Breach("table", f"{solids.name(item)} would come too near the table", slack)
        if (item := item - count) < len(solids.pairs):
            first, second = map(solids.name, solids.pairs[item])
            return Breach("self_collision", f"{second} would hit {first}", slack)
        box, row = divmod(item - len(solids.pairs), count)
        if box < len(solids.keep_out):
            return Breach("keep_out", f"{solids.name(row)} would enter keep-out box {box + 1}", slack)
        name = self._names[box - len(solids.keep_out)] if self._names else "an obstacle"
        return Breach("obstacle", f"{solids.name(row)} would hit {name}", slack)
