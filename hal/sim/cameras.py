"""An arm's simulated camera: RGB-D or a plain webcam, and never quite where the robot file says."""

import math

import numpy as np

from ...core.bed import CropBed
from ...core.calibration.targets import draw_target, tool_from_card
from ...core.messages import topics
from ...core.messages.sensors import Frame
from ...core.messages.simulation import SimArm, SimState
from ...core.runtime.ports import Input
from ...core.space import pose_from
from ..cameras import ArmCamera
from .bed_camera import BedCamera
from .physics import pose_between
from .rgbd import Sensor, true_mount
from .room import Room
from .table_renderer import Sheet, TableRenderer

SHEET_ABOVE_M = 0.0002


class SimArmCamera(ArmCamera):
    sees_truth = True
    unsaved = ("renderer", "camera")
    Params = Sensor

    wanted = Input(topics.TARGET_WANTED)
    asked_s = math.inf

    def start(self) -> None:
        sensor, self.connected = self.params, True
        self.mount_from_optical, self.intrinsics = true_mount(self.robot, self.name), sensor.intrinsics()
        if self.robot.weeding:
            self._start_streaming()
            return
        self.listen(topics.SIM_ARM).handlers.append(self._expose)
        room = Room.of(self.robot, self.true_site, self.scene.start)
        self.renderer = TableRenderer(
            self.arm_model, self.scene, self.intrinsics, sensor.width_px, sensor.height_px, room
        )

    def trigger(self) -> None:
        self.asked_s = self.now_s

    def _start_streaming(self) -> None:
        """On a weeder it sees the bed. A world without one has bare soil."""
        self.camera = BedCamera(self.robot, self.name, self.scene.bed or CropBed())
        self.on_host_clock = True
        self.before: SimState | None = None
        self.shutter_s = self.now_s + self.rng.uniform(0, 1 / self.params.rate_hz)
        self.delivery_s = 0.0
        self.listen(topics.SIM_STATE).handlers.append(self._stream)

    def _stream(self, state: SimState) -> None:
        """The shutter keeps its own time, so it opens between two of the simulator's states."""
        before, self.before, sensor = self.before, state, self.params
        if before is None or state.stamp_s < self.shutter_s:
            return
        period_s = 1 / sensor.rate_hz
        exposed_s = state.stamp_s - (state.stamp_s - self.shutter_s) % period_s
        self.shutter_s = exposed_s + period_s
        if exposed_s <= before.stamp_s or self.now_s - exposed_s > topics.SIM_STATE.stale_s:
            return  # a process that has fallen behind drops frames
        rgb, depth_m, _ = self.camera.shoot(pose_between(before, state, exposed_s), self.rng)
        stamp_s = max(exposed_s + sensor.stamp_error_s * self.rng.standard_normal(), 1e-6)
        delay_s = sensor.delay_s + sensor.delay_jitter_s * self.rng.random()
        self.delivery_s = max(exposed_s + delay_s, self.delivery_s + 1e-3)  # frames keep their order
        frame = Frame(stamp_s=stamp_s, rgb=rgb, depth_m=depth_m, intrinsics=self.intrinsics)
        self.spawn(self._deliver_at(self.delivery_s, frame))

    async def _deliver_at(self, due_s: float, frame: Frame) -> None:
        await self.sleep(due_s - self.now_s)
        self.deliver(frame)

    def _expose(self, truth: SimArm) -> None:
        if truth.stamp_s <= self.asked_s:
            return
        if (len(truth.q_rad), len(truth.item_poses)) != (
            len(self.arm_model.spec.home_rad),
            len(self.scene.items),
        ):
            return  # the world was reloaded, and one of us has yet to restart
        self.asked_s, frames = math.inf, self.arm_model.frames(truth.q_rad)
        base_from_mount = frames[-1 if self.robot.cameras[self.name].on == "tool" else 0]
        sharp, true_m = self.renderer.render(
            base_from_mount @ self.mount_from_optical, frames, truth, self._sheet(frames[-1])
        )
        rgb, depth_m = self.params.record(sharp, true_m, self.rng)
        self.deliver(Frame(stamp_s=truth.stamp_s, rgb=rgb, depth_m=depth_m, intrinsics=self.intrinsics))

    def _sheet(self, base_from_tool: np.ndarray) -> Sheet | None:
        """The printed target, where a person would have put it when asked."""
        wanted = self.wanted.latest
        if not (wanted and wanted.target):
            return None
        if wanted.on == "tool":
            return base_from_tool @ tool_from_card(wanted.target), *draw_target(wanted.target)
        low_m, high_m = (workspace := self.arm_model.spec.safety.workspace).low_m, workspace.high_m
        at_m = (max(low_m[0], 0) / 2 + high_m[0] / 2, (low_m[1] + high_m[1]) / 2)
        pose = pose_from((*at_m, self.arm_model.spec.table_z_m + SHEET_ABOVE_M), (0, 0, -math.pi / 2))
        return pose, *draw_target(wanted.target)
