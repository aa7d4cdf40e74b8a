"""Turns the cameras' frames into the world model, and answers requests for a new look."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from ..core.arm.spots import inside_m
from ..core.errors import ConfigError, GoalFailed, JobError
from ..core.geometry import Point2
from ..core.messages import topics
from ..core.messages.arm import JointState
from ..core.messages.navigation import PoseEstimate
from ..core.messages.perception import (
    CameraCalibration,
    CameraFrame,
    Holding,
    Look,
    Observe,
    Observed,
    Thing,
    Things,
)
from ..core.messages.pictures import ShowTable, TablePicture
from ..core.robot import NONE
from ..core.runtime.goals import Progress
from ..core.runtime.node import Node
from ..core.runtime.ports import Input, Output, on, serve
from ..core.runtime.setup import Setup
from ..core.space import Extent
from ..core.vision.boxes import Sighting
from ..core.vision.detector import Detection, Detector
from ..core.vision.eye import NO_TABLE, NOT_PARKED, Anchor, Eye, JointHistory
from ..core.vision.naming import UNNAMED
from ..core.vision.objects import find_objects
from ..core.vision.showing import show_table
from ..core.vision.table_plane import table_outline
from ..core.vision.view import MAX_PIXELS, View
from ..core.vision.world_model import WorldModel
from ..hal.detectors import DetectorSettings, plan_detector

IDS_PER_LIFE = 1000  # so that an id from before a restart names nothing after it
AREA_MARGIN_M = 0.05
ASK_AGAIN_S = 0.5
DETECTOR_TIMEOUT_S = 60.0
STILL_MPS, STILL_RPS = 0.002, 0.005
CARRIED_M = 0.1  # a jump of the pose that no correction of it explains


class Perception(Node):
    class Params(DetectorSettings):
        anchor: Anchor | None = None
        object_height_m: Extent | None = None  # for a camera without depth
        timeout_s: Annotated[float, Field(gt=0, le=60)] = 2.0

    calibration = Input(topics.CALIBRATION)
    target = Input(topics.TARGET_WANTED)
    things = Output(topics.THINGS)
    look = Output(topics.LOOK)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        if not setup.robot.cameras:
            raise ConfigError("the perception node needs a camera under `cameras`")
        for name, spec in setup.robot.nodes.items():
            if spec.enabled and (spec.use or name) == "perception":
                plan_detector(cls.Params.model_validate(spec.params), setup.folder)

    def start(self) -> None:
        table_z_m, workspace = self.arm_model.spec.table_z_m, self.arm_model.spec.safety.workspace
        self.area_m = np.add((workspace.low_m[:2], workspace.high_m[:2]), [[-AREA_MARGIN_M], [AREA_MARGIN_M]])
        self.eyes = {
            name: Eye(spec, table_z_m, self.params.anchor) for name, spec in self.robot.cameras.items()
        }
        self.joints = JointHistory(self.arm_model)
        self.world = WorldModel(table_z_m, 1 + IDS_PER_LIFE * self.restarts)
        self.holding = False
        self.taken_s = dict.fromkeys(self.eyes, -math.inf)  # the stamps of the frames last taken in
        self.refusals: dict[str, tuple[float, str]] = {}  # when and why a camera's last frame was of no use
        self.warned: dict[str, str] = {}
        self.prompt: str = self.params.prompt
        self.make_detector = plan_detector(self.params, self.folder)
        self.detector: Detector | None = None
        self.detecting = False
        self.queue: dict[str, tuple[float, View, float]] = {}  # each camera's newest frame for the detector
        self.viewers: list[tuple[str, float, list[View | str]]] = []  # each waits for a camera's later frame
        self.table_m: tuple[Point2, ...] = ()
        self.moved_s, self.stood_at = -math.inf, None
        if self.robot.has_base:
            self.listen(topics.POSE).handlers.append(self.follow_base)

    def follow_base(self, base: PoseEstimate) -> None:
        """Things are kept in the arm's frame, so they are forgotten when that moves."""
        jumped = self.stood_at and base.pose.distance_to(self.stood_at) > CARRIED_M
        self.stood_at = base.pose
        if jumped or abs(base.linear_mps) > STILL_MPS or abs(base.angular_rps) > STILL_RPS:
            self.moved_s = self.now_s
            if self.table_m:
                self.table_m = ()
                self.world.clear()
                self._publish()

    @on(topics.JOINTS)
    def follow_arm(self, state: JointState) -> None:
        self.joints.add(state)

    @on(topics.HOLDING)
    def follow_hand(self, holding: Holding) -> None:
        self.holding = holding.id is not None
        self.world.hold(holding.id, holding.released, self.now_s)
        self._publish()

    @on(topics.CAMERAS)
    def see(self, frame: CameraFrame) -> None:
        name, stamp_s = frame.camera, min(frame.stamp_s, self.now_s)
        if name not in self.eyes or stamp_s <= self.taken_s[name]:
            return
        placed = self._place(frame, stamp_s)
        for camera, asked_s, views in self.viewers:
            if camera == name and stamp_s > asked_s:
                views.append(placed if isinstance(placed, str) else placed[0].copy())
        if isinstance(placed, str):
            self._refuse(name, stamp_s, placed)
        elif self.make_detector is None:
            self._take_in(name, stamp_s, *placed)
        else:
            self.queue[name] = stamp_s, placed[0].copy(), placed[1]
            if not self.detecting:
                self.spawn(self._detect())

    @serve(topics.OBSERVE)
    async def observe(self, request: Observe, _progress: Progress) -> Observed:
        if self._calibrating():
            raise GoalFailed("a camera is being calibrated")
        asked_s, self.prompt = self.now_s, request.prompt or self.prompt

        def answer_s(name: str) -> float:
            return max(self.taken_s[name], self.refusals.get(name, (-math.inf, ""))[0])

        def silent() -> list[str]:
            # A fixed camera gets until the timeout to recover. One on the wrist may just be looking away.
            return [
                name
                for name, spec in self.robot.cameras.items()
                if (answer_s(name) if spec.on == "tool" else self.taken_s[name]) <= asked_s
            ]

        while silent() and self.now_s < asked_s + (
            DETECTOR_TIMEOUT_S if self.queue else self.params.timeout_s
        ):
            for name in silent():
                if name not in self.queue or self.queue[name][0] <= asked_s:
                    self.look.publish(Look(camera=name))
            await self.until(lambda: not silent(), ASK_AGAIN_S)
        if blind := silent() or (list(self.eyes) if max(self.taken_s.values()) <= asked_s else []):
            name, timeout_s = blind[0], self.params.timeout_s
            reason = (
                self.refusals[name][1] if answer_s(name) > asked_s else f"sent no frame in {timeout_s:g} s"
            )
            raise GoalFailed(f"the camera {name!r} {reason}")
        return Observed(things=self._things(), seen_s=max(self.taken_s.values()), table_m=self.table_m)

    @serve(topics.SHOW_TABLE)
    async def show(self, request: ShowTable, _progress: Progress) -> TablePicture:
        views: list[View | str] = []
        end_s = self.now_s + self.params.timeout_s
        self.viewers.append(viewer := (request.camera, self.now_s, views))
        try:
            while not views and self.now_s < end_s:
                self.look.publish(Look(camera=request.camera))
                await self.until(lambda: views, ASK_AGAIN_S)
            view = views[-1] if views else f"sent no frame in {self.params.timeout_s:g} s"
            if isinstance(view, str):
                raise GoalFailed(view)
            return show_table(view, self.arm_model, request.jaws, self.params.object_height_m)
        except GoalFailed as failure:
            raise GoalFailed(f"the camera {request.camera!r} {failure}") from None
        finally:
            self.viewers = [other for other in self.viewers if other is not viewer]

    def _things(self) -> tuple[Thing, ...]:
        """With no detector, only what depth shows to stand on the table, for the planners to avoid."""
        things = self.world.things()
        if self.params.detector != NONE:
            return things
        return tuple(it.model_copy(update={"colour": UNNAMED}) for it in things if it.label != "mat")

    def _calibrating(self) -> bool:
        """A target is then in view. It is no thing, and it hides those that are."""
        return bool(self.target.latest and self.target.latest.target)

    def _place(self, frame: CameraFrame, stamp_s: float) -> tuple[View, float] | str:
        if frame.rgb.size > 3 * MAX_PIXELS:
            return "sends frames of more than 3840 × 2160 pixels"
        if stamp_s < self.moved_s + topics.POSE.stale_s / 4:
            return "can't be used while the base moves"
        posture = self.joints.posture(stamp_s, self.holding, self.world.held)
        if posture is None:
            return "can't be used, since the arm reported no joint angles at the time of its frame"
        known = self.calibration.latest.cameras if self.calibration.latest else {}
        placed = self.eyes[frame.camera].view(frame, known.get(frame.camera, CameraCalibration()), posture)
        return NOT_PARKED if self.robot.has_base and placed == NO_TABLE else placed

    async def _detect(self) -> None:
        """One frame at a time, the oldest first. A frame stays in the queue until it is taken in."""
        self.detecting = True
        while self.queue:
            name = min(self.queue, key=lambda name: self.queue[name][0])
            stamp_s, view, sigma_m = entry = self.queue[name]
            try:
                job = self._job(view.rgb, self.prompt)
                self._take_in(name, stamp_s, view, sigma_m, await self.off_loop(job, list[Detection], 0.1))
            except JobError as error:
                self._refuse(name, stamp_s, f"has a detector that failed: {error}")
            if self.queue[name] is entry:
                del self.queue[name]
        self.detecting = False

    def _job(self, rgb: np.ndarray, prompt: str) -> Callable[[], list[Detection]]:
        def detect() -> list[Detection]:
            assert self.make_detector
            self.detector = self.detector or self.make_detector()
            return self.detector.detect(rgb, prompt)

        return detect

    def _take_in(
        self, name: str, stamp_s: float, view: View, sigma_m: float, detections: Sequence[Detection] = ()
    ) -> None:
        usable = stamp_s > self.moved_s and (view.has_depth or self.params.detector != NONE)
        if usable and not self._calibrating():
            sightings = find_objects(view, self.area_m.tolist(), detections, self.params.object_height_m)
            if self.robot.has_base:
                sightings = self._on_the_table(view, sightings)
            self.world.update(name, stamp_s, view, sightings, sigma_m)
        self.taken_s[name] = stamp_s
        self.refusals.pop(name, None)
        self._publish()

    def _on_the_table(self, view: View, sightings: list[Sighting]) -> list[Sighting]:
        """A wall or a person beside the table is no thing."""
        if len(outline_m := table_outline(view)) >= 3:
            self.table_m = tuple((x_m, y_m) for x_m, y_m in outline_m[:256].astype(float).round(4).tolist())
        return [it for it in sightings if self.table_m and inside_m(self.table_m, (it.x_m, it.y_m)) > 0]

    def _refuse(self, name: str, stamp_s: float, reason: str) -> None:
        then_s, known = self.refusals.get(name, (0.0, ""))
        fixed = self.robot.cameras[name].on == "base" and not self.robot.has_base
        if reason == known and fixed and reason != self.warned.get(name):
            self.warned[name] = reason
            self.warn(f"the camera {name!r} {reason}")
        self.refusals[name] = max(stamp_s, then_s), reason

    def _publish(self) -> None:
        if (stamp_s := max(self.taken_s.values())) > -math.inf:
            self.things.publish(Things(stamp_s=stamp_s, things=self._things()))
