"""Finds the plants in the newest frame of the weeding camera, and places them in the arm's base frame."""

import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..core.errors import ConfigError, JobError
from ..core.messages import topics
from ..core.messages.perception import CameraCalibration, CameraFrame
from ..core.messages.weeding import FinderChange, Sightings
from ..core.robot import Robot
from ..core.runtime.node import Node
from ..core.runtime.ports import Input, Output, on
from ..core.runtime.setup import Setup
from ..core.runtime.tasks import resumable
from ..core.vision.view import MAX_PIXELS
from ..core.weeds.classifiers import open_classifier
from ..core.weeds.detector import Classifier, WeedDetector
from ..core.weeds.placing import UnusableFrame, check_exposure, place_plants

TAKES_S = 0.02  # a frame's work, in lock-step


class Spotter(Node):
    """A frame of no use gives no sightings at all, so its ground stays unseen."""

    calibration = Input(topics.CALIBRATION)
    sightings = Output(topics.SIGHTINGS)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        weeding, cameras = setup.robot.weeding, setup.robot.cameras
        if not (weeding and setup.robot.arm):
            raise ConfigError("the spotter node needs the robot's `weeding` and `arm` sections")
        if weeding.camera not in cameras or cameras[weeding.camera].on != "base":
            raise ConfigError(f"weeding.camera: {weeding.camera!r} must be under `cameras`, with `on: base`")
        _open_model(setup.robot, setup.folder)

    async def start(self) -> None:
        assert self.robot.weeding
        self.weeding, self.finder = self.robot.weeding, self.robot.weeding.finder
        self.classifier: Classifier | None = None  # only off-loop work touches it, so a replay needs no model
        self.waiting: Callable[[], Sightings] | None = None  # the work on the newest frame
        self.newest_s, self.withheld, self.tuned = -math.inf, None, False
        if self.weeding.model is None:
            self.warn("no model is set in `weeding.model`, so every plant is unsure and none will be struck")
        with suppress(JobError):  # on a first start too: a reload begins anew, with the robot as it was read
            if (change := await self.recall("finder", FinderChange)) and not self.tuned:
                self.finder, self.waiting = change.settings, None
        await self._keep_looking()

    @resumable
    async def _keep_looking(self) -> None:
        while True:
            self.bookmark(self._keep_looking)
            await self.until(lambda: self.waiting)
            work, self.waiting = self.waiting, None
            assert work
            try:
                self._publish(await self.off_loop(work, Sightings, TAKES_S))
            except JobError as error:
                self.warn_sparingly("frame", f"no plants can be seen: {error}")

    @on(topics.FINDER)
    async def tune(self, change: FinderChange) -> None:
        self.finder, self.tuned = change.settings, True
        with suppress(JobError):
            await self.remember("finder", change)

    @on(topics.CAMERAS)
    def see(self, frame: CameraFrame) -> None:
        stamp_s = min(frame.stamp_s, self.now_s)
        if frame.camera == self.weeding.camera and stamp_s > self.newest_s:
            self.newest_s, self.waiting = stamp_s, self._work(frame, stamp_s)

    def _work(self, frame: CameraFrame, stamp_s: float) -> Callable[[], Sightings]:
        """A frame's pixels are borrowed from the bus, so the work gets copies."""
        rgb, depth_m = frame.rgb.copy(), None if frame.depth_m is None else frame.depth_m.copy()
        name, finder, robot, folder = frame.camera, self.finder, self.robot, self.folder
        known = self.calibration.latest.cameras if self.calibration.latest else {}
        stored = known.get(name, CameraCalibration())
        lens, mount = stored.intrinsics or frame.intrinsics, stored.mount_from_optical
        pose = np.array(mount) if mount else robot.cameras[name].mount_from_optical()

        def look() -> Sightings:
            assert robot.arm and robot.weeding
            self.classifier = self.classifier or _open_model(robot, folder)
            try:
                if rgb.size > 3 * MAX_PIXELS:
                    raise UnusableFrame("sends frames of more than 3840 × 2160 pixels")
                if not np.allclose(pose[:3, :3].T @ pose[:3, :3], np.eye(3), atol=0.01):
                    raise UnusableFrame("has a calibration that is not a pose; run `zenrig calibrate`")
                check_exposure(rgb)
                detection = WeedDetector(finder, self.classifier, robot.weeding.aim).detect(rgb)
                seen = place_plants(detection, depth_m, lens, pose, -robot.arm.mount.xyz_m[2])
            except UnusableFrame as error:
                raise UnusableFrame(f"the camera {name!r} {error}") from None
            return seen.model_copy(update={"stamp_s": stamp_s, "finder": finder})

        return look

    def _publish(self, seen: Sightings) -> None:
        if seen.withheld and seen.withheld != self.withheld:
            self.warn(seen.withheld)
        self.withheld = seen.withheld
        if (age_s := self.now_s - seen.stamp_s) > topics.SIGHTINGS.stale_s:
            self.warn_sparingly(
                "late", f"plants are found {age_s:.1f} s late: the camera or the model is too slow"
            )
        self.sightings.publish(seen)


def _open_model(robot: Robot, folder: Path) -> Classifier | None:
    if not (robot.weeding and robot.weeding.model):
        return None
    path = folder / robot.weeding.model
    classifier = open_classifier(path, robot.weeding.crop_names)
    if classifier.simulated and robot.cameras[robot.weeding.camera].driver != "sim":
        raise ConfigError(
            f"{path}: was trained in the simulator, and would strike real crops. Set `weeding.model` to one "
            "that `zenrig weeds train` made from this camera's photos, or to null"
        )
    return classifier
