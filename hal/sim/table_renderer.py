"""Draws the arm, its table and the items as a perfect camera with a real lens would see them."""

from itertools import product

import cv2
import numpy as np

from ...core.arm.model import FRAME, FROM, RADIUS, TO, ArmModel
from ...core.furniture import map_from_arm
from ...core.kernels.table_render import BOX, CAPSULE, CYLINDER, PLANE, draw_picture, draw_solids
from ...core.messages.sensors import Intrinsics
from ...core.messages.simulation import SimArm
from ...core.space import inverse, pose_from, pose_from_quaternion
from ...core.table import COLOURS, WALL_M, Item, open_box
from ...core.world import Scene
from .lens import Lens
from .room import Room

TABLE_RGB, ARM_RGB, FINGER_RGB, BACKGROUND = (176, 170, 160), (105, 108, 116), (62, 62, 66), 90
FLOOR_RGB, DECK_RGB = (128, 104, 78), (70, 84, 104)
PIN_RGB, SOCKET_RGB = (222, 224, 230), (24, 24, 26)
FAR_M = 100.0
LINING_M = 0.00005

_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))

Sheet = tuple[np.ndarray, np.ndarray, tuple[float, float]]  # its pose in the base frame, picture and size


class TableRenderer:
    def __init__(
        self,
        arm: ArmModel,
        scene: Scene,
        intrinsics: Intrinsics,
        width_px: int,
        height_px: int,
        room: Room | None = None,
    ) -> None:
        self._gripper, self._room = arm.spec.gripper, room
        self._plane = (-room.mount.xyz_m[2], FLOOR_RGB) if room else (arm.spec.table_z_m, TABLE_RGB)
        self._light = np.array(scene.lighting.direction) / np.linalg.norm(scene.lighting.direction)
        self._gains = tuple(scene.lighting.brightness * share for share in scene.lighting.tint)
        self._lens = Lens.shared(intrinsics, width_px, height_px)
        self._rays = self._lens.rays
        tool, gripper = len(arm.linkage.joints) + 1, arm.spec.gripper
        finger_m = np.array((gripper.finger_thickness_m, gripper.finger_width_m, gripper.finger_length_m)) / 2
        # Each solid is fixed to one of the arm's frames, or to an item, which come after those.
        solids = [(tool, pose_from((0, 0, -finger_m[2])), BOX, finger_m, FINGER_RGB)] * 2
        solids += [(int(capsule[FRAME]), *_capsule(capsule), ARM_RGB) for capsule in arm.capsules]
        for index, item in enumerate(scene.items, tool + 1):
            kind = CYLINDER if item.shape == "cylinder" else BOX
            solids += [(index, pose_from(at_m), kind, half_m, rgb) for at_m, half_m, rgb in _painted(item)]
        if room:  # the last frame is the map's
            solids += [(-1, pose, BOX, half_m, TABLE_RGB) for pose, half_m in room.furniture()]
            solids.append((0, room.deck()[0], BOX, room.deck()[1], DECK_RGB))
        self._frames, self._poses, self._kinds, self._halves_m, self._colours = (
            np.array(column) for column in zip(*solids, strict=True)
        )
        self._table: tuple[bytes, np.ndarray, np.ndarray] | None = None

    def render(
        self, base_from_optical: np.ndarray, frames: np.ndarray, truth: SimArm, sheet: Sheet | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Colour, and depth in metres. `frames` are the arm's."""
        optical_from_base = inverse(base_from_optical)
        light = optical_from_base[:3, :3] @ self._light
        rgb, depth_m = self._bare_table(optical_from_base, light)
        self._poses[:2, 0, 3] = self._gripper.faces_m(truth.width_m) + self._halves_m[0, 0] * np.array(
            (-1, 1)
        )
        bodies = [*frames, *(pose_from_quaternion(pose[:3], pose[3:]) for pose in truth.item_poses)]
        if room := self._room:
            bodies.append(inverse(map_from_arm(truth.base_pose or room.start, room.mount)))
        poses = optical_from_base @ np.array(bodies)[self._frames] @ self._poses
        draw_solids(
            self._rays, self._rows(poses, self._kinds, self._halves_m, self._colours), light, rgb, depth_m
        )
        if sheet:
            half_m = np.array([(*sheet[2], 0)]) / 2
            row = self._rows((optical_from_base @ sheet[0])[None], np.array([BOX]), half_m, np.zeros((1, 3)))
            draw_picture(self._rays, row[0], sheet[1], rgb, depth_m)
        if self._gains != (1, 1, 1):
            rgb = cv2.transform(rgb, np.diag(self._gains))  # what is too bright saturates
        return rgb, depth_m

    def _bare_table(self, optical_from_base: np.ndarray, light: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self._table or self._table[0] != optical_from_base.tobytes():
            height, width = self._rays.shape[:2]
            rgb = np.full((height, width, 3), BACKGROUND, np.uint8)
            depth_m = np.full((height, width), FAR_M, np.float32)
            pose = optical_from_base @ pose_from((0, 0, self._plane[0]))
            row = (PLANE, *pose[:3].T.flat, 0, 0, 0, *self._plane[1], 0, height, 0, width)
            draw_solids(self._rays, np.array([row], float), light, rgb, depth_m)
            self._table = optical_from_base.tobytes(), rgb, depth_m
        return self._table[1].copy(), self._table[2].copy()

    def _rows(
        self, poses: np.ndarray, kinds: np.ndarray, halves_m: np.ndarray, rgb: np.ndarray
    ) -> np.ndarray:
        """The kernel's table of solids, each with the pixels that its box covers."""
        boxes_m = halves_m + np.outer((kinds == CAPSULE) * halves_m[:, 0], (0, 0, 1))
        corners_m = (_CORNERS * boxes_m[:, None]) @ poses[:, :3, :3].transpose(0, 2, 1) + poses[
            :, None, :3, 3
        ]
        pixels = self._lens.covered(corners_m)
        placements = poses[:, :3].transpose(0, 2, 1).reshape(-1, 12)
        return np.ascontiguousarray(np.column_stack((kinds, placements, halves_m, rgb, pixels)), float)


def _painted(item: Item) -> list[tuple[np.ndarray, np.ndarray, tuple[int, int, int]]]:
    """Its parts with their colours. A pin is metal. Nothing casts a shadow, so a socket is lined in black."""
    parts = [(*part, COLOURS[item.colour]) for part in item.parts()]
    if item.shape == "plug":
        parts[1] = (*parts[1][:2], PIN_RGB)
    if item.shape == "port":
        lining = open_box(item.socket_m / 2, np.full(3, LINING_M))
        parts += [(np.add(at_m, (0, 0, WALL_M / 2)), half_m, SOCKET_RGB) for at_m, half_m in lining]
    return parts


def _capsule(capsule: np.ndarray) -> tuple[np.ndarray, int, np.ndarray]:
    x_m, y_m, z_m = axis_m = capsule[TO] - capsule[FROM]
    turn_rad = (0, np.arctan2(np.hypot(x_m, y_m), z_m), np.arctan2(y_m, x_m))
    half_m = np.array((capsule[RADIUS], capsule[RADIUS], np.linalg.norm(axis_m) / 2))
    return pose_from(capsule[FROM] + axis_m / 2, turn_rad), CAPSULE, half_m
