"""Where one camera of an arm was when it took a frame, and where the arm was in its view."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from ..arm.model import FRAME, FROM, RADIUS, TO, ArmModel
from ..arm.spec import ArmCameraSpec
from ..config import Config
from ..geometry import Pose2
from ..messages.arm import JointState
from ..messages.message import Count
from ..messages.perception import CameraCalibration
from ..messages.sensors import Frame
from ..space import Extent, pose_from
from .boxes import Sighting
from .table_plane import MAX_CALIBRATED_OFFSET_M, MAX_OFFSET_M, fit_table, levelled
from .view import View
from .webcam import flat_view, pose_by_homography, pose_by_tag

HISTORY = 200  # joint states
MAX_JOINTS_GAP_S = 0.2
TIMING_S = 0.02  # how far a frame's stamp may be from the joints' clock
UNCALIBRATED_SIGMA_M = 0.006
MAX_RANGE_M = 10.0
NOT_PARKED = "sees no table before the robot; park at one"
NO_TABLE = "does not see the table where it should be; check its mount, or run `zenrig calibrate`"


class Anchor(Config):
    """A 36h11 AprilTag that lies face up on the table."""

    id: Count
    size_m: Extent  # of its black square
    pose: Pose2  # in the base frame; at a yaw of 0 its top points along y


@dataclass(frozen=True, eq=False)
class Posture:
    base_from_tool: np.ndarray
    capsules: np.ndarray  # two ends in the base frame and a radius, fingers and held thing included
    blur_m: float  # how far the tool moves within TIMING_S


class JointHistory:
    def __init__(self, model: ArmModel) -> None:
        self._model = model
        self._states: deque[JointState] = deque(maxlen=HISTORY)

    def add(self, state: JointState) -> None:
        if len(state.q_rad) == len(self._model.spec.home_rad):
            if self._states and state.stamp_s < self._states[-1].stamp_s:
                self._states.clear()
            self._states.append(state)

    def posture(self, stamp_s: float, holding: bool, held: Sighting | None) -> Posture | None:
        """None if no joint state lies near that time."""
        before = next((state for state in reversed(self._states) if state.stamp_s <= stamp_s), None)
        if before is None or stamp_s - before.stamp_s > MAX_JOINTS_GAP_S:
            return None
        first = next((s for s in reversed(self._states) if s.stamp_s < before.stamp_s - 0.03), before)
        speeds_rps = np.subtract(before.q_rad, first.q_rad) / max(before.stamp_s - first.stamp_s, 0.03)
        q_rad = before.q_rad + speeds_rps * min(stamp_s - before.stamp_s, 0.05)
        frames = self._model.frames(q_rad)
        blur_m = min(
            float(np.linalg.norm(self._model.chain.jacobian(q_rad)[:3] @ speeds_rps)) * TIMING_S, 0.05
        )
        rows = np.vstack((self._model.capsules, self._hand(len(frames) - 1, before.width_m, holding, held)))
        poses = frames[rows[:, FRAME].astype(int)]
        ends_m = [(poses[:, :3, :3] @ rows[:, end, None])[..., 0] + poses[:, :3, 3] for end in (FROM, TO)]
        return Posture(frames[-1], np.column_stack((*ends_m, rows[:, RADIUS] + blur_m)), blur_m)

    def _hand(self, frame: int, width_m: float, holding: bool, held: Sighting | None) -> list[list[float]]:
        gripper = self._model.spec.gripper
        half_m, root_m = gripper.finger_thickness_m / 2, -gripper.finger_length_m
        radius_m = math.hypot(half_m, gripper.finger_width_m / 2)
        low_m, high_m = gripper.faces_m(min(max(width_m, 0.0), gripper.max_width_m))
        rows = [[frame, x, 0, root_m, x, 0, -half_m, radius_m] for x in (low_m - half_m, high_m + half_m)]
        if holding:
            reach_m = math.hypot(held.length_m, held.width_m) / 2 if held else gripper.max_width_m / 2
            tall_m, x = held.height_m if held else gripper.max_width_m, (low_m + high_m) / 2
            rows.append([frame, x, 0, max(-tall_m, root_m), x, 0, max(tall_m - 0.02, 0), reach_m + 0.003])
        return rows


class Eye:
    """The pose comes from an anchor, else the calibration, else the robot file. The table then levels it."""

    def __init__(self, spec: ArmCameraSpec, table_z_m: float, anchor: Anchor | None = None) -> None:
        self._spec, self._table_z_m, self._anchor = spec, table_z_m, anchor
        self._nominal = spec.mount_from_optical()
        self._anchored: np.ndarray | None = None  # a fixed camera's pose when it last saw the tag

    def view(
        self, frame: Frame, calibration: CameraCalibration, posture: Posture
    ) -> tuple[View, float] | str:
        """The view with the sigma of what it sees, or else why the frame is of no use."""
        lens, on_tool = calibration.intrinsics or frame.intrinsics, self._spec.on == "tool"
        mount = calibration.mount_from_optical
        pose, known = np.array(mount) if mount else self._nominal, mount is not None
        pose = posture.base_from_tool @ pose if on_tool else pose
        if not abs(np.linalg.det(pose) - 1) < 0.01 or np.abs(pose).max() > MAX_RANGE_M:
            return "has a calibration that is not a pose; run `zenrig calibrate`"
        if anchor := self._anchor:
            seen = pose_by_tag(frame.rgb, lens, anchor.id, anchor.size_m)
            if seen is not None:
                placed = pose_from((*anchor.pose[:2], self._table_z_m), (0, 0, anchor.pose.yaw_rad))
                pose, known = placed @ seen, True
                self._anchored = None if on_tool else pose
            elif self._anchored is not None:
                pose, known = self._anchored, True
            elif not on_tool and not known:
                return f"has not seen tag {anchor.id}, which anchors it"
        elif frame.depth_m is None and calibration.table_from_pixels and not on_tool:
            pose = pose_by_homography(
                np.array(calibration.table_from_pixels), lens, pose[:3, 3], self._table_z_m
            )
            if pose is None:
                return "has a homography that shows no table; run `zenrig calibrate`"
            known = True
        if pose[2, 3] < self._table_z_m + 0.01:
            return "is not above the table"
        if frame.depth_m is None:
            view = flat_view(frame.rgb, lens, pose, self._table_z_m, posture.capsules)
        else:
            lift = pose_from((0, 0, self._table_z_m))
            pose = pose_from((0, 0, -self._table_z_m)) @ pose
            plane = fit_table(frame.depth_m, lens, pose, MAX_CALIBRATED_OFFSET_M if known else MAX_OFFSET_M)
            if plane is None:
                return NO_TABLE
            pose = lift @ levelled(pose, plane, about_table=known)
            view = View(
                frame.rgb, frame.depth_m, lens, pose, self._table_z_m, plane.noise_m, posture.capsules
            )
        steepness = max(-pose[2, 2], 0.3)
        sigma_m = (view.noise_m if view.has_depth else 0.003) / steepness**2 + 0.0005
        return view, sigma_m + on_tool * (0.001 + posture.blur_m) + (not known) * UNCALIBRATED_SIGMA_M
