"""The physics of an arm on a base. MuJoCo's frame is the map's, and the arm's foot follows the true base."""

import math

import numpy as np

from ...core.arm.model import ArmModel
from ...core.furniture import map_from_arm
from ...core.geometry import Pose2
from ...core.messages.simulation import SimArm
from ...core.space import apply, inverse
from ...core.table import Item
from .arm_mjcf import Servos
from .arm_physics import ArmPhysics, mj
from .room import Room

DOZE_S = 0.5  # of stillness, after which the physics sleeps until something happens
STILL_RPS = 0.002


class CarriedPhysics(ArmPhysics):
    """The base's accelerations are not felt: what it carries is moved along with it."""

    def __init__(self, arm: ArmModel, items: tuple[Item, ...], servos: Servos, room: Room) -> None:
        self._room, self._still_s, self.base_pose = room, 0.0, room.start
        self._map_from_arm = map_from_arm(room.start, room.mount)
        self._arm_from_map = inverse(self._map_from_arm)
        self._deck_from_arm, self._deck_m = inverse(room.deck()[0]), room.deck()[1]
        super().__init__(arm, items, servos, room)

    def ride(self, pose: Pose2) -> None:
        """Move the arm with the base, and with it what it grips and what lies on the deck."""
        if pose == self.base_pose:
            return
        aboard, then_from_map = self._aboard(), self._arm_from_map
        self.base_pose, self._map_from_arm = pose, map_from_arm(pose, self._room.mount)
        self._arm_from_map, data = inverse(self._map_from_arm), self.data
        data.mocap_pos[0], data.mocap_quat[0] = self._map_from_arm[:3, 3], _quaternion(self._map_from_arm)
        for body in aboard:
            qpos = data.joint(self.model.body_jntadr[body]).qpos
            qpos[:] = _moved(self._map_from_arm @ then_from_map, qpos[None])[0]
        mj.mj_kinematics(self.model, data)

    def command(self, q_rad: tuple[float, ...], width_m: float) -> None:
        self._still_s = 0.0
        super().command(q_rad, width_m)

    def block(self, blocked: bool) -> None:
        self._still_s = 0.0
        super().block(blocked)

    def advance(self, duration_s: float) -> None:
        if self._still_s < DOZE_S:
            super().advance(duration_s)
            stirs = np.abs(self.data.qvel[: self._count + self._gear]).max() > STILL_RPS
            self._still_s = 0.0 if stirs or self._items_move() else self._still_s + duration_s

    def truth(self) -> SimArm:
        return super().truth().model_copy(update={"base_pose": self.base_pose})

    def _item_poses(self) -> np.ndarray:
        return _moved(self._arm_from_map, super()._item_poses())

    def _spot(self, pose: Pose2) -> tuple[Pose2, float]:
        self._still_s, ((cos, _, _, x_m), (sin, _, _, y_m)) = 0.0, self._map_from_arm[:2].tolist()
        spot = Pose2(x_m, y_m, math.atan2(sin, cos)) @ pose
        return spot, self._room.height_m(*spot[:2])

    def _aboard(self) -> list[int]:
        first = self._first_item
        on_deck_m = apply(self._deck_from_arm @ self._arm_from_map, self.data.xpos[first:])
        over = (np.abs(on_deck_m[:, :2]) < self._deck_m[:2]).all(axis=1) & (on_deck_m[:, 2] > 0)
        pairs = self._pairs()
        return [
            body
            for body, item in enumerate(self._items, first)
            if not item.fixed and (over[body - first] or {(first - 2, body), (first - 1, body)} <= pairs)
        ]


def _quaternion(pose: np.ndarray) -> np.ndarray:
    wxyz = np.empty(4)
    mj.mju_mat2Quat(wxyz, pose[:3, :3].ravel())
    return wxyz


def _moved(a_from_b: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Rows of a position and a quaternion, from frame b to frame a."""
    w, x, y, z = _quaternion(a_from_b).tolist()
    product = np.array(((w, x, y, z), (-x, w, z, -y), (-y, -z, w, x), (-z, y, -x, w)))
    return np.concatenate((apply(a_from_b, poses[:, :3]), poses[:, 3:] @ product), axis=1)
