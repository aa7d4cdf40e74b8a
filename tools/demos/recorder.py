"""Messages in, an episode out. It has no clock and no bus, so a live stack and a scenario share it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from ...core.demos.episode import Episode, Facts, Footage, Track
from ...core.demos.folder import Demos, validated
from ...core.demos.squeeze import with_squeeze
from ...core.errors import ConfigError, ZenrigError, unknown_name
from ...core.messages.arm import JointState
from ...core.messages.perception import CameraFrame
from ...core.messages.sensors import Intrinsics
from ...core.runtime.setup import Setup

MAX_RATE_HZ = 30
MIN_DURATION_S = 0.5
JPEG_QUALITY = 90
RIVALS = 0.8  # of a period: frames that are closer than this may compete for one step


class Picture(NamedTuple):
    stamp_s: float
    jpeg: bytes
    depth_png: bytes | None
    intrinsics: Intrinsics


@dataclass(frozen=True)
class Plan:
    """What the episodes of one sitting share."""

    facts: Facts
    cameras: tuple[str, ...]
    depth: bool

    @classmethod
    def of(cls, setup: Setup, cameras: Sequence[str] = (), depth: bool = True, **facts: Any) -> Self:
        """`facts` are those that the robot can't tell."""
        robot, arm = setup.robot, setup.arm
        running = [name for name in robot.cameras if name in robot.nodes and robot.nodes[name].enabled]
        if not running:
            raise ConfigError(f"{robot.name} runs no camera; add one under `cameras`, and its node")
        for name in cameras:
            if name not in running:
                raise ConfigError(unknown_name("camera", name, running))
        facts |= {"robot": robot.name, "simulated": robot.simulated, "success": False}
        facts |= {"joints": arm.chain.joint_names, "max_width_m": arm.spec.gripper.max_width_m}
        return cls(validated(Facts, facts), tuple(dict.fromkeys(cameras or running)), depth)

    def prepare(self, demos: Demos) -> None:
        """Make the folder, or refuse one whose episodes could not be trained on together with these."""
        demos.prepare()
        ours = theirs = _in_words(self.facts, self.cameras)
        for name in demos.names()[-1:]:
            with suppress(ConfigError):  # a damaged file is for `check` to name
                last = demos.load(name, raw=True)
                theirs = _in_words(last.facts, last.cameras)
        if theirs != ours:
            raise ConfigError(f"{demos.path} has episodes of {theirs}, not of {ours}; use another folder")


class Recorder:
    """One episode. Whoever feeds it asks the cameras for a frame at `facts.rate_hz`."""

    def __init__(self, plan: Plan, began_s: float) -> None:
        self.facts, self.began_s, self._depth = plan.facts, began_s, plan.depth
        self.size_bytes = 0
        self._rows: list[tuple[float, ...]] = []  # each a stamp, a state and an action
        self._pictures: dict[str, list[Picture]] = {camera: [] for camera in plan.cameras}

    def hear_joints(self, state: JointState) -> None:
        """An arm that is limp, or has had no order yet, has no setpoint; it is meant to be where it is."""
        if state.stamp_s >= self.began_s and not (self._rows and state.stamp_s <= self._rows[-1][0]):
            width_m = state.width_m if state.target_width_m is None else state.target_width_m
            action = (*(state.target_rad or state.q_rad), width_m)
            self._rows.append((state.stamp_s, *state.q_rad, state.width_m, *action))

    def hear_frame(self, frame: CameraFrame) -> None:
        """A camera may stream, or answer others too. Of its frames for one step, the nearest stays."""
        if (kept := self._pictures.get(frame.camera)) is None or frame.stamp_s < self.began_s:
            return
        if kept:
            last, new = ((at.stamp_s - kept[0].stamp_s) * self.facts.rate_hz for at in (kept[-1], frame))
            if new <= last:
                return
            if round(new) == (step := round(last)) and new - last < RIVALS:
                if abs(new - step) >= abs(last - step):
                    return
                self.size_bytes -= _size_of(kept.pop())
        kept.append(self._picture(frame))
        self.size_bytes += _size_of(kept[-1])

    def episode(self, success: bool, seed: int | None = None) -> Episode:
        for name, samples in (("the arm", self._rows), *self._pictures.items()):
            if len(samples) < 2:
                raise ZenrigError(f"it is too short: {name} gave fewer than two samples")
        rows = np.array(self._rows)
        if np.ptp(rows[:, 0]) < MIN_DURATION_S:
            raise ZenrigError(f"it is too short, at under {MIN_DURATION_S:g} s")
        stamps_s, (states, actions) = rows[:, 0] - self.began_s, np.hsplit(rows[:, 1:], 2)
        if self.facts.source == "hand":
            actions[:, -1] = with_squeeze(states[:, -1])
        cameras = {camera: self._footage(pictures) for camera, pictures in self._pictures.items()}
        facts = self.facts.model_copy(update={"success": success, "seed": seed})
        return Episode(facts, Track(stamps_s, states), Track(stamps_s, actions), cameras)

    def _picture(self, frame: CameraFrame) -> Picture:
        bgr, depth_png = cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR), None
        jpeg = cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].tobytes()
        if self._depth and (depth_m := frame.depth_m) is not None:
            depth_mm = np.where((depth_m > 0) & (depth_m < 65.5), depth_m, 0) * 1000 + 0.5
            depth_png = cv2.imencode(".png", depth_mm.astype(np.uint16))[1].tobytes()
        return Picture(frame.stamp_s, jpeg, depth_png, frame.intrinsics)

    def _footage(self, pictures: list[Picture]) -> Footage:
        stamps_s, jpegs, pngs, intrinsics = zip(*pictures, strict=True)
        return Footage(np.array(stamps_s) - self.began_s, jpegs, pngs if all(pngs) else None, intrinsics[0])


def _size_of(picture: Picture) -> int:
    return len(picture.jpeg) + len(picture.depth_png or b"")


def _in_words(facts: Facts, cameras: Iterable[str]) -> str:
    robot = f"the {'simulated' if facts.simulated else 'real'} {facts.robot}"
    return f"{robot} with {' and '.join(sorted(cameras))} at {facts.rate_hz:g} Hz"
