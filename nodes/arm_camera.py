"""Publishes the frames of one of an arm's cameras: now and then or in a stream, and on request."""

import math
from typing import Annotated

from pydantic import Field

from ..core.config import Config
from ..core.messages import topics
from ..core.messages.perception import CameraFrame, Look
from ..core.messages.pictures import Glimpse, SnapshotWanted
from ..core.messages.sensors import Frame
from ..core.policy.card import fitted
from ..core.runtime.node import Node
from ..core.runtime.ports import Device, Output, on
from ..core.runtime.tasks import resumable
from ..core.vision.jpeg import snapshot_of
from ..hal.camera import next_due_s
from ..hal.cameras import ArmCamera
from ..hal.clock import DeviceClock

MAX_WANTED = 4  # snapshots of different sizes that wait for one frame


class ArmCameraNode(Node):
    """Its name is that of its camera, under `cameras` in the robot file."""

    class Params(Config):
        idle_hz: Annotated[float, Field(ge=0, le=30)] = 0.5  # 0: only when asked
        stream_hz: Annotated[float, Field(ge=0, le=120)] = 0.0  # a steady rate, in place of idling
        latency_s: Annotated[float, Field(ge=0, le=1)] = (
            0.0  # exposure to delivery, beyond what the driver knows
        )

    camera = Device(ArmCamera)
    frames = Output(topics.CAMERAS)
    snapshots = Output(topics.SNAPSHOTS)
    glimpses = Output(topics.GLIMPSES)

    async def start(self) -> None:
        self.clock, self.asked_s, self.published_s = DeviceClock(), -math.inf, -math.inf
        self.owed_s = math.inf  # when the oldest request came that has no frame yet
        self.wanted: dict[tuple[int, int], SnapshotWanted] = {}
        self.glimpse_px, self.glimpse_s = (0, 0), math.inf  # the one that is owed, and since when
        self.camera.deliver, self.camera.wants = self._pass_on, self._wants
        self.due_s = -math.inf if self.params.stream_hz else math.inf  # the stream's next frame
        if self.params.stream_hz:
            self.camera.trigger()
        await self._keep_triggering()

    @resumable
    async def _keep_triggering(self) -> None:
        while stream_hz := self.params.stream_hz:
            self.bookmark(self._keep_triggering)
            await self.sleep((math.floor(self.now_s * stream_hz + 1e-3) + 1) / stream_hz - self.now_s)
            self.camera.trigger()
        while self.params.idle_hz:
            self.bookmark(self._keep_triggering)
            period_s = 1 / self.params.idle_hz
            await self.sleep(max(self.asked_s + period_s - self.now_s, 0))
            if self.now_s >= self.asked_s + period_s - 1e-6:
                self._ask()

    @on(topics.LOOK)
    def look(self, look: Look) -> None:
        if look.camera not in (None, self.name):
            return
        if look.size_px:
            self.glimpse_px, self.glimpse_s = look.size_px, self.now_s
            self.camera.trigger()
        else:
            self._ask()

    @on(topics.SNAPSHOT_WANTED)
    def snap(self, wanted: SnapshotWanted) -> None:
        if wanted.camera in (None, self.name) and len(self.wanted) < MAX_WANTED:
            self.wanted[wanted.side_px, wanted.max_bytes] = wanted
            if not self.params.stream_hz:
                self._ask()

    def _ask(self) -> None:
        if not self._owes_a_frame():
            self.owed_s = self.now_s
        self.asked_s = self.now_s
        self.camera.trigger()

    def _wants(self, stamp_s: float) -> bool:
        stamp_s -= self.params.latency_s
        owed = (self._owes_a_frame() and stamp_s > self.owed_s) or stamp_s > self.glimpse_s
        return owed or stamp_s >= self.due_s or bool(self.wanted)

    def _owes_a_frame(self) -> bool:
        return self.published_s <= self.asked_s and self.asked_s > -math.inf

    def _pass_on(self, frame: Frame) -> None:
        """Besides the stream, frames go out until one has that was exposed after the last request."""
        if self.camera.on_host_clock:
            stamp_s = min(frame.stamp_s, self.now_s)
        else:
            stamp_s = self.clock.capture_time_s(frame.stamp_s, self.now_s)
        stamp_s -= self.params.latency_s
        while self.wanted:
            self.snapshots.publish(snapshot_of(self.name, frame.rgb, self.wanted.popitem()[1]))
        if stamp_s > self.glimpse_s:
            self.glimpse_s, rgb = math.inf, fitted(frame.rgb, self.glimpse_px)
            self.glimpses.publish(Glimpse(stamp_s=stamp_s, camera=self.name, rgb=rgb))
        if streamed := stamp_s >= self.due_s:
            self.due_s = next_due_s(self.due_s, stamp_s, self.params.stream_hz)
        if streamed or self._owes_a_frame():
            self.published_s = stamp_s
            self.frames.publish(CameraFrame(**dict(frame) | {"stamp_s": stamp_s, "camera": self.name}))
