"""A scenario's faults, and injecting them into a lock-step run."""

import math
from collections.abc import Callable
from typing import Literal, Self

from pydantic import model_validator

from ...core.config import Config
from ...core.errors import ConfigError, unknown_name
from ...core.geometry import NonNegative, Point2, Pose2, Positive
from ...core.messages import topics
from ...core.messages.simulation import SimArm, SimCable, SimCarry, SimUpset
from ...core.messages.topic import Parcel
from ...core.runtime.lockstep import LockStep
from ...core.runtime.stack import Stack, place

RESTART_S = 0.2
KINDS = ("silence", "freeze", "delay", "kill", "unplug", "carry", "move", "remove", "block", "echo")


class Fault(Config):
    at_s: NonNegative
    silence: str | None = None  # the node's messages are lost
    freeze: str | None = None  # it repeats its last messages, with new stamps
    delay: str | None = None  # its messages come `by_s` late
    kill: str | None = None  # it dies, and restarts after `for_s`
    unplug: str | None = None  # the cable of this emulated device is pulled, and put back after `for_s`
    carry: Pose2 | None = None  # the robot is put down here
    move: str | None = None  # the item is put down `by_m` from where it is, even out of the gripper
    remove: str | None = None  # the item is taken away
    block: Literal["arm"] | None = None  # something holds it
    echo: Literal["arm"] | None = None  # it stands still, and reports its setpoints as its position
    for_s: Positive | None = None  # by default to the end; a killed node restarts at once
    by_s: Positive = 2.0
    by_m: Point2 = (0.0, 0.03)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"a fault needs exactly one of {', '.join(KINDS[:-1])} and {KINDS[-1]}")
        return self

    @property
    def node(self) -> str | None:
        return self.silence or self.freeze or self.delay or self.kill

    def check(self, stack: Stack) -> None:
        """Raises ConfigError unless it can happen to this robot in this world."""
        robot, world, item = stack.setup.robot, stack.setup.world, self.move or self.remove
        if (self.carry and not robot.has_base) or ((item or self.block or self.echo) and not robot.arm):
            raise ConfigError(f"this fault is for {'a base' if robot.arm else 'an arm'}, unlike {robot.name}")
        if self.carry:
            place(world, robot, self.carry)
        elif self.unplug is not None:
            cables = [name for name in robot.devices if f"{name}_emulator" in stack.blueprints]
            if self.unplug not in cables:
                raise ConfigError(unknown_name("emulated device", self.unplug, cables))
        elif item:
            if item not in (names := [each.name for each in world.scene.items]):
                raise ConfigError(unknown_name("item", item, names))
        elif not (self.block or self.echo) and self.node not in stack.blueprints:
            raise ConfigError(unknown_name("node", str(self.node), stack.blueprints))


def schedule(runner: LockStep, fault: Fault) -> None:
    def upset(at_s: float, message: SimUpset) -> None:
        runner.at(at_s, lambda: runner.publish(topics.SIM_UPSET, message))

    node = fault.node or ""
    if pose := fault.carry:
        runner.at(fault.at_s, lambda: runner.publish(topics.SIM_CARRY, SimCarry(pose=pose)))
    elif device := fault.unplug:
        pulled, plugged = (SimCable(device=device, plugged=state) for state in (False, True))
        runner.at(fault.at_s, lambda: runner.publish(topics.SIM_CABLE, pulled))
        if fault.for_s:
            runner.at(fault.at_s + fault.for_s, lambda: runner.publish(topics.SIM_CABLE, plugged))
    elif fault.move:
        _schedule_move(runner, fault)
    elif fault.remove:
        upset(fault.at_s, SimUpset(item=fault.remove))
    elif fault.block or fault.echo:
        state = "blocked" if fault.block else "echoing"
        upset(fault.at_s, SimUpset.model_validate({state: True}))
        if fault.for_s:
            upset(fault.at_s + fault.for_s, SimUpset.model_validate({state: False}))
    elif fault.kill:
        runner.at(fault.at_s, lambda: runner.kill(node))
        runner.at(
            fault.at_s + (fault.for_s or RESTART_S), lambda: node in runner.hosts or runner.launch(node)
        )
    else:
        runner.at(fault.at_s, lambda: runner.interceptors.update({node: _interceptor(runner, fault)}))
        if fault.for_s:
            runner.at(fault.at_s + fault.for_s, lambda: runner.interceptors.pop(node, None))


def _schedule_move(runner: LockStep, fault: Fault) -> None:
    waiting = [[item.name for item in runner.setup.world.scene.items].index(str(fault.move))]

    def move(truth: SimArm) -> None:
        if waiting and truth.stamp_s >= fault.at_s:
            x_m, y_m, _, w, _, _, z = truth.item_poses[waiting.pop()]
            pose = Pose2(x_m + fault.by_m[0], y_m + fault.by_m[1], 2 * math.atan2(z, w))
            runner.publish(topics.SIM_UPSET, SimUpset(item=fault.move, pose=pose))

    runner.watch(topics.SIM_ARM, move)


def _interceptor(runner: LockStep, fault: Fault) -> Callable[[Parcel], object]:
    frozen: dict[str, Parcel] = {}

    def repeat(parcel: Parcel) -> None:
        first = frozen.setdefault(parcel.topic.name, parcel)
        runner.publish(parcel.topic, first.message.model_copy(update={"stamp_s": runner.now_s}))

    def hold_back(parcel: Parcel) -> None:
        runner.at(runner.now_s + fault.by_s, lambda: runner.deliver(parcel))

    return repeat if fault.freeze else hold_back if fault.delay else lambda _: None
