"""Which faults call for a stop, and how soon the simulator's truth shows one."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ...core.messages import topics
from ...core.messages.message import Message
from ...core.messages.simulation import SimArm, SimState
from ...core.messages.topic import Topic
from ...core.runtime.setup import Setup
from .faults import ALL, SUPERVISOR, Fault

Watch = Callable[[Topic[Any], Callable[[Any], object]], object]

BRAKING_S = 0.5
STILL_MPS = 0.02
STILL_RPS = 0.05


class Stop(NamedTuple):
    part: str
    cause: str
    start_s: float
    after_s: float

    def without_leaps(self, faults: Sequence[Fault]) -> "Stop":
        """The simulated world is held up with the computer, so a leap of the clock is no time to brake in."""
        end_s, leaps = self.start_s + self.after_s, (fault for fault in faults if fault.step_clock == ALL)
        leapt_s = sum(max(0.0, min(end_s, leap.over_s) - max(self.start_s, leap.at_s)) for leap in leaps)
        return self._replace(after_s=self.after_s - leapt_s)


class Motion:
    """One part's true speed through a run, and who sent what the part may not move without."""

    def __init__(
        self, part: str, watch: Watch, lifelines: tuple[Topic[Any], ...], still: float, brake: float
    ) -> None:
        self.part, self._still, self._brake = part, still, brake
        self.times_s: list[float] = []
        self._speeds: list[float] = []
        self._senders: dict[Topic[Any], list[tuple[float, str]]] = {topic: [] for topic in lifelines}
        for topic, senders in self._senders.items():
            watch(topic, lambda message, senders=senders: _note_sender(senders, message))

    def add(self, time_s: float, speed: float) -> None:
        if not self.times_s or time_s > self.times_s[-1]:
            self.times_s.append(time_s)
            self._speeds.append(speed)

    def moving_s(self, margin: float = 1.0) -> list[float]:
        """When it moved at over `margin` times what counts as still."""
        return [at_s for at_s, v in zip(self.times_s, self._speeds, strict=True) if v > margin * self._still]

    def is_moving(self, margin: float = 1.0) -> bool:
        return bool(self._speeds) and self._speeds[-1] > margin * self._still

    def stop(self, cause: str, start_s: float, end_s: float) -> Stop:
        """How long after `start_s` braking at the rated rate would have had to begin, to match the truth.

        So easing off is not braking, and moving again before `end_s` undoes it.
        """
        span = slice(bisect_left(self.times_s, start_s), bisect_right(self.times_s, end_s))
        top, latest_s = 0.0, start_s
        for time_s, speed in zip(self.times_s[span], self._speeds[span], strict=True):
            top = max(top, speed)
            if speed > self._still:
                latest_s = max(latest_s, time_s - (top - speed) / self._brake)
        return Stop(self.part, cause, start_s, latest_s - start_s)

    def stops(self, fault: Fault) -> Iterator[Stop]:
        """The stop that a fault calls for, if it cuts a lifeline for long enough to tell."""
        for topic in self._senders:
            sender, until_s = self._sender_at(topic, fault.at_s)
            if topic is topics.POSE and self._sender_at(topics.CMD_VELOCITY, fault.at_s)[0] != "controller":
                continue  # not every way of driving needs the map
            if sender and _cuts(fault, topic, sender) and fault.lasts_s > BRAKING_S:
                yield self.stop(str(fault), fault.at_s, min(fault.at_s + fault.lasts_s, until_s))
                return

    def _sender_at(self, topic: Topic[Any], at_s: float) -> tuple[str, float]:
        """Who sent then, and when another took over."""
        senders = self._senders[topic]
        index = bisect_right(senders, at_s, key=lambda entry: entry[0])
        return senders[index - 1][1] if index else "", senders[index][0] if senders[index:] else math.inf


def motions(setup: Setup, watch: Watch) -> list[Motion]:
    """A base's speed is its faster wheel's. An arm's is its fastest joint's, and it must come to rest.

    A tine is left out, since its gate lifts it after a fault.
    """
    robot, parts = setup.robot, []
    if robot.has_base:
        needs = (topics.CMD_VELOCITY, topics.SIM_MOTORS, topics.LIDAR, topics.POSE, topics.ARM_REPORT)
        base = Motion("base", watch, needs, STILL_MPS, robot.base.brake_mps2)

        def see_base(truth: SimState) -> None:
            base.add(truth.stamp_s, abs(truth.linear_mps) + abs(truth.angular_rps) * robot.base.track_m / 2)

        watch(topics.SIM_STATE, see_base)
        parts.append(base)
    if robot.arm and not robot.weeding:
        needs = (topics.CMD_JOINTS, topics.SIM_SERVOS, topics.BASE_REPORT)
        arm, last = Motion("arm", watch, needs, STILL_RPS, math.inf), list[SimArm]()

        def see_arm(truth: SimArm) -> None:
            if last and (elapsed_s := truth.stamp_s - last[0].stamp_s) > 0:
                step_rad = max(abs(a - b) for a, b in zip(truth.q_rad, last[0].q_rad, strict=True))
                arm.add(truth.stamp_s, step_rad / elapsed_s)
            last[:] = [truth]

        watch(topics.SIM_ARM, see_arm)
        parts.append(arm)
    return parts


def _note_sender(senders: list[tuple[float, str]], message: Message) -> None:
    if message.sender and not (senders and senders[-1][1] == message.sender[0]):
        senders.append((message.stamp_s, message.sender[0]))


def _cuts(fault: Fault, topic: Topic[Any], sender: str) -> bool:
    if fault.target not in (sender, topic.name) or fault.share < 1:
        return fault.kill == SUPERVISOR
    if fault.delay or fault.step_clock:
        return (fault.by_s if fault.delay else -fault.by_s) > topic.stale_s
    return bool(
        fault.kill or fault.hang or fault.silence or fault.drop or (fault.freeze and topic is topics.LIDAR)
    )
