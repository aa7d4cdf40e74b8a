"""A scenario's faults, and injecting them into a lock-step run."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...core.config import Config
from ...core.errors import ConfigError, unknown_name
from ...core.geometry import NonNegative, Point2, Pose2, Positive
from ...core.messages import topics
from ...core.messages.message import Text
from ...core.messages.simulation import SimArm, SimCable, SimCarry, SimUpset
from ...core.messages.topic import TABLE
from ...core.runtime.child import HUNG_S
from ...core.runtime.lockstep import LockStep
from ...core.runtime.stack import Stack, place
from .tampering import TAMPERING, Tamperer

RESTART_S = 0.2
SUPERVISOR, ALL = "supervisor", "all"
OF_NODES = ("kill", "hang", *TAMPERING)
KINDS = (*OF_NODES, "estop", "unplug", "carry", "move", "remove", "block", "echo")


class Fault(Config):
    at_s: NonNegative
    kill: str | None = (
        None  # the node, or the supervisor with its whole stack, dies; it is back after `for_s`
    )
    hang: str | None = None  # the node takes no step, until it goes on or the supervisor restarts it
    silence: str | None = None  # the messages of a node or a topic are lost
    drop: str | None = None  # the same
    freeze: str | None = None  # they repeat the first one's content, with new stamps
    delay: str | None = None  # they come `by_s` late
    repeat: str | None = None  # they come again `by_s` later
    corrupt: str | None = None  # each has one bit flipped
    step_clock: str | None = None  # their stamps are off by `by_s`; `all`: the clock itself leaps
    estop: Text | None = None  # a person asks for one, with this reason
    unplug: str | None = None  # the cable of this emulated device is pulled, and put back after `for_s`
    carry: Pose2 | None = None  # the robot is put down here
    move: str | None = None  # the item is put down `by_m` from where it is, even out of the gripper
    remove: str | None = None  # the item is taken away
    block: Literal["arm"] | None = None  # something holds it
    echo: Literal["arm"] | None = None  # it stands still, and reports its setpoints as its position
    for_s: Positive | None = None  # by default to the end; a killed node restarts at once
    by_s: Annotated[float, Field(ge=-1e9, le=1e9)] = 2.0
    by_m: Point2 = (0.0, 0.03)
    share: Annotated[float, Field(gt=0, le=1)] = 1.0  # of the messages

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"a fault needs exactly one of {', '.join(KINDS[:-1])} and {KINDS[-1]}")
        if self.by_s <= 0 and self.step_clock in (None, ALL):
            raise ValueError("`by_s` must be above 0; only the stamps of a node or a topic can step back")
        if self.share < 1 and (self.kind not in TAMPERING or self.step_clock == ALL):
            raise ValueError("`share` is for faults of messages")
        return self

    def __str__(self) -> str:
        return f"{self.kind}: {self.target}"

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def target(self) -> str:
        return str(getattr(self, self.kind))

    @property
    def lasts_s(self) -> float:
        if self.hang:
            return min(self.for_s or math.inf, HUNG_S)
        if self.step_clock == ALL:
            return self.by_s
        once = self.kind in ("estop", "carry", "move", "remove")
        return 0.0 if once else self.for_s or (RESTART_S if self.kill else math.inf)

    @property
    def over_s(self) -> float:
        """When its last effect has come."""
        return self.at_s + self.lasts_s + (self.by_s if self.delay or self.repeat else 0.0)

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
        elif self.hang == SUPERVISOR:
            raise ConfigError(
                "lock-step has no supervisor to hang; `kill: NODE` with `for_s` delays a restart"
            )
        elif self.kind in TAMPERING and "/" in self.target:
            if self.target not in TABLE:
                raise ConfigError(unknown_name("topic", self.target, TABLE))
        elif self.kind in OF_NODES:
            names = [*stack.blueprints, *{"kill": [SUPERVISOR], "step_clock": [ALL]}.get(self.kind, [])]
            if self.target not in names:
                raise ConfigError(unknown_name("node", self.target, names))


def schedule(runner: LockStep, fault: Fault) -> None:
    """Any but an e-stop, which takes a client."""

    def upset(at_s: float, message: SimUpset) -> None:
        runner.at(at_s, lambda: runner.publish(topics.SIM_UPSET, message))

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
    elif fault.kill == SUPERVISOR:
        _schedule_new_stack(runner, fault)
    elif node := fault.kill:
        runner.at(fault.at_s, lambda: runner.kill(node))
        runner.at(fault.over_s, lambda: node in runner.hosts or runner.launch(node))
    elif node := fault.hang:
        runner.at(fault.at_s, lambda: runner.hang(node, fault.for_s or math.inf))
    elif fault.step_clock == ALL:
        runner.at(fault.at_s, lambda: runner.leap(fault.by_s))
    else:
        _schedule_tampering(runner, fault)


def _schedule_new_stack(runner: LockStep, fault: Fault) -> None:
    """The nodes close as on SIGTERM, and keep only what they stored for good. The simulated world goes on."""
    stack = [name for name in runner.setup.robot.nodes if name in runner.blueprints]
    names = [name for name in stack if not runner.blueprints[name].part_class.sees_truth]

    def end() -> None:
        for name in names:
            if host := runner.hosts.get(name):
                host.close()
                runner.kill(name)
        for key, durable in tuple(runner.storage.values):
            if not durable and key.partition(".")[0] in names:
                del runner.storage.values[key, durable]

    runner.at(fault.at_s, end)
    runner.at(fault.over_s, lambda: [name in runner.hosts or runner.launch(name) for name in names])


def _schedule_tampering(runner: LockStep, fault: Fault) -> None:
    tamperer = Tamperer(
        fault,
        np.random.default_rng([runner.setup.seed, *fault.model_dump_json().encode()]),
        later=lambda delay_s, action: runner.at(runner.now_s + delay_s, action),
        reject=lambda error: runner.rejected.append(str(error)),
    )
    runner.at(fault.at_s, lambda: runner.tamperers.append(tamperer))
    if fault.for_s:
        runner.at(fault.at_s + fault.for_s, lambda: runner.tamperers.remove(tamperer))


def _schedule_move(runner: LockStep, fault: Fault) -> None:
    waiting = [[item.name for item in runner.setup.world.scene.items].index(str(fault.move))]

    def move(truth: SimArm) -> None:
        if waiting and truth.stamp_s >= fault.at_s:
            x_m, y_m, _, w, _, _, z = truth.item_poses[waiting.pop()]
            pose = Pose2(x_m + fault.by_m[0], y_m + fault.by_m[1], 2 * math.atan2(z, w))
            runner.publish(topics.SIM_UPSET, SimUpset(item=fault.move, pose=pose))

    runner.watch(topics.SIM_ARM, move)
