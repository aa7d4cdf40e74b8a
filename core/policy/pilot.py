"""One run of a policy: when to look, which replies to play, and when to hold.

A reply within `late_s` of its pictures is played where it falls in time, while the arm moves on. A later
one is played only if the arm has stood still since the pictures, and then from its beginning.
"""

import math
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field

from ..config import Config
from ..errors import GoalFailed
from ..messages.arm import TICK_S, JointCommand, JointState
from ..messages.pictures import Glimpse
from ..messages.policy import Patience, PolicyRun, RunPolicy
from ..messages.teleop import LeaderState
from ..safety.arm_gate import strayed
from ..teleop.follower import LEFT_BEHIND_RAD, Follower
from .card import Card
from .chunks import Chunk, blended, in_force

FAULT_S = 3.0  # for which a fault may last, with no good reply in between
ASK_AGAIN_S = 1.0  # for pictures that did not come
CATCH_UP_S = 1.0  # for the setpoint to reach a chunk's end, and then for the arm to come to rest
STOOD_RAD, STOOD_M = 0.02, 0.003
KEPT_READINGS = 100


class Pace(Config):
    blend_s: Annotated[float, Field(ge=0, le=10)] = 0.2
    late_s: Annotated[float, Field(ge=0.02, le=2)] = 0.3
    patience_s: Patience = 10.0


@dataclass(frozen=True)
class Query:
    """What the policy is asked about."""

    at_s: float  # when the oldest of the pictures was exposed
    images: np.ndarray
    arm: JointState  # as it was then
    setpoint: np.ndarray  # from which the actions go on

    @property
    def state(self) -> np.ndarray:
        return np.array([*self.arm.q_rad, self.arm.width_m])


@dataclass
class Pilot:
    card: Card
    request: RunPolicy
    pace: Pace
    follower: Follower
    ticked_s: float
    readings: list[JointState]
    chunks: list[Chunk] = field(default_factory=list)
    pictures: dict[str, Glimpse] | None = None  # None: it waits for none
    query: Query | None = None  # that the policy works on
    asked_s: float = -math.inf
    due_s: float = -math.inf  # the next look
    held_s: float = -math.inf  # since when the setpoint stands
    stop_and_go: bool = False
    cause: str = ""  # of a hold
    faulty_s: float = math.inf  # since when
    lasting: bool = False
    taken_s: float = math.inf  # when the arm was last seen to hold one of these setpoints
    edge_s: float = -math.inf  # when an edge last kept it back
    acted_s: float = 0.0
    delays_s: list[float] = field(default_factory=list)  # of the replies that were played
    late: int = 0
    refused: int = 0

    @property
    def doing(self) -> str:
        if not self.chunks:
            return f"holding: {self.cause or 'it waits for a reply'}"
        if self.follower.edge:
            return f"waiting at the edge: {self.follower.edge}"
        return "acting, stop and go" if self.stop_and_go else "acting"

    def note(self, arm: JointState) -> None:
        if arm.target_rad != self.readings[-1].target_rad:
            self.taken_s = arm.stamp_s
        self.readings = [*self.readings[1 - KEPT_READINGS :], arm]

    def looks(self, now_s: float, still: bool) -> bool:
        """Whether to ask the cameras now."""
        if self.query or now_s < (self.due_s if self.pictures is None else self.asked_s + ASK_AGAIN_S) - 1e-6:
            return False
        if self.stop_and_go and (self.chunks or not (still or now_s > self.held_s + CATCH_UP_S)):
            return False
        self.asked_s, self.due_s, self.pictures = now_s, now_s + 1 / self.card.rate_hz, {}
        return True

    def see(self, glimpse: Glimpse, now_s: float) -> None:
        """Once every camera has answered, there is a `query`."""
        suits = glimpse.camera in self.card.cameras and glimpse.rgb.shape[1::-1] == self.card.image_px
        if self.pictures is None or not suits or glimpse.stamp_s < self.asked_s:
            return
        self.pictures[glimpse.camera] = glimpse
        if len(self.pictures) < len(set(self.card.cameras)):
            return
        pictures, self.pictures = [self.pictures[camera] for camera in self.card.cameras], None
        at_s = min(now_s, *(picture.stamp_s for picture in pictures))
        arm = min(self.readings, key=lambda reading: abs(reading.stamp_s - at_s))
        if abs(arm.stamp_s - at_s) > self.pace.late_s:
            self._fault("no joint reading matches the pictures in time", now_s)
        else:
            images = np.stack([picture.rgb for picture in pictures])
            self.query = Query(at_s, images, arm, self._setpoint_at(at_s, arm))

    def take(self, postures: np.ndarray, now_s: float) -> None:
        """The reply to the query."""
        query, self.query, rate_hz = self.query, None, self.card.rate_hz
        assert query
        delay_s = now_s - query.at_s
        self.stop_and_go = delay_s > self.pace.late_s
        if self.stop_and_go and not (delay_s <= self.pace.patience_s and self._stood_since(query)):
            self.late += 1
            self._fault(f"a reply took {delay_s:.2f} s, and the arm had moved since its pictures", now_s)
            return
        blind = self.stop_and_go or self.request.open_loop
        played = min(self.request.actions_per_look or (len(postures) if blind else 1), len(postures))
        if self.stop_and_go:
            chunk = Chunk(now_s, rate_hz, np.vstack([query.setpoint, postures[:played]]))
        else:
            chunk = Chunk(query.at_s, rate_hz, np.vstack([query.setpoint, postures]))
        self.chunks = [chunk] if blind else [*self.chunks, chunk]
        self.due_s, self.cause, self.faulty_s = self.asked_s + played / rate_hz, "", math.inf
        self.delays_s.append(delay_s)

    def refuse(self, cause: str, now_s: float) -> None:
        """The policy gave no usable reply to the query."""
        self.query, self.refused = None, self.refused + 1
        self._fault(f"no usable reply: {cause}", now_s)

    def tick(self, now_s: float, arm: JointState | None) -> JointCommand | None:
        """The setpoint to send, if any. `arm` is None while its readings are stale."""
        elapsed_s, self.ticked_s = now_s - self.ticked_s, now_s
        self._check_inputs(now_s, arm)
        self.edge_s = now_s if self.follower.edge else self.edge_s
        self.chunks = in_force(self.chunks, now_s)
        if self.stop_and_go and self.chunks and self._is_played(self.chunks[-1], now_s):
            self.chunks = []
        if not (arm and self.chunks):
            return self._hold(now_s)
        if not (self.stop_and_go and now_s > self.chunks[-1].ends_s):
            self.acted_s += elapsed_s
        if not self.follower.streaming or arm.target_rad == tuple(self.follower.q.tolist()):
            self.taken_s = now_s
        elif now_s - self.taken_s > FAULT_S:
            raise GoalFailed("the arm takes no setpoints; a person may be moving it")
        if not self.follower.streaming:  # it begins slowly only if the first action is a leap
            leap_rad, _ = strayed(self.follower.model, tuple(self.chunks[-1].postures[1, :-1]), arm.q_rad)
            self.follower.slow = leap_rad > LEFT_BEHIND_RAD
        *q_rad, width_m = blended(self.chunks, now_s, self.pace.blend_s).tolist()
        opening = min(max(width_m / self.follower.model.spec.gripper.max_width_m, 0.0), 1.0)
        return self.follower.step(LeaderState(q_rad=tuple(q_rad), opening=opening), arm, elapsed_s)

    def _hold(self, now_s: float) -> JointCommand | None:
        """It ends the stream, once. The fingers keep their setpoint, and so their grip."""
        if not self.follower.streaming:
            return None
        self.held_s = now_s
        return self.follower.hold()

    def summary(self, instruction: str, duration_s: float) -> PolicyRun:
        return PolicyRun(
            instruction=instruction,
            duration_s=duration_s,
            played=len(self.delays_s),
            late=self.late,
            refused=self.refused,
            delay_s=float(np.median(self.delays_s or 0.0)),
            stop_and_go=self.stop_and_go,
        )

    def _setpoint_at(self, at_s: float, arm: JointState) -> np.ndarray:
        """A tool's steps add up, so each counts from where those before lead, though the arm lags.

        What an edge or an obstacle keeps it from is given up, or it would be owed for ever.
        """
        width_m = arm.width_m if arm.target_width_m is None else arm.target_width_m
        held = np.array([*(arm.target_rad or arm.q_rad), width_m])
        if self.card.actions != "tool_delta" or not self.chunks or at_s < self.edge_s + CATCH_UP_S:
            return held
        planned = blended(self.chunks, at_s, self.pace.blend_s)
        owed_rad, _ = strayed(self.follower.model, tuple(planned[:-1]), tuple(held[:-1]))
        return planned if owed_rad < LEFT_BEHIND_RAD else held

    def _check_inputs(self, now_s: float, arm: JointState | None) -> None:
        if not arm:
            self._fault("the arm sends no joint readings; see `zenrig why`", now_s)
        elif not arm.target_rad:
            raise GoalFailed("the arm's motors went off; check its power")
        if self.query and (waited_s := now_s - self.query.at_s) > self.pace.late_s + 1e-6:
            if waited_s > self.pace.patience_s:
                raise GoalFailed(f"no reply came within the patience of {self.pace.patience_s:g} s")
            self.chunks, self.cause = (
                [],
                self.cause or ("" if self.stop_and_go else "the policy's reply is late"),
            )
        if self.pictures is not None and now_s - self.asked_s > self.pace.late_s + TICK_S:
            silent = next(camera for camera in self.card.cameras if camera not in self.pictures)
            self._fault(f"the camera {silent} sends no picture", now_s)
        if self.lasting:
            raise GoalFailed(self.cause)

    def _fault(self, cause: str, now_s: float) -> None:
        self.chunks, self.cause, self.faulty_s = [], cause, min(self.faulty_s, now_s)
        self.lasting = now_s - self.faulty_s > FAULT_S

    def _is_played(self, chunk: Chunk, now_s: float) -> bool:
        reached = np.allclose([*self.follower.q, self.follower.width_m], chunk.postures[-1], atol=1e-4)
        return now_s > chunk.ends_s + (0 if reached else CATCH_UP_S)

    def _stood_since(self, query: Query) -> bool:
        now, then = self.readings[-1], query.arm
        if self.follower.streaming or self.held_s > query.at_s:
            return False
        moved_rad = strayed(self.follower.model, now.q_rad, then.q_rad)[0]
        return moved_rad < STOOD_RAD and abs(now.width_m - then.width_m) < STOOD_M
