"""Injecting a scenario's faults into a lock-step run."""

from collections.abc import Callable

from ...core.messages import topics
from ...core.messages.simulation import SimCarry
from ...core.messages.topic import Parcel
from ...core.runtime.lockstep import LockStep
from .file import Fault

RESTART_S = 0.2


def schedule(runner: LockStep, fault: Fault) -> None:
    node = fault.node or ""
    if pose := fault.carry:
        runner.at(fault.at_s, lambda: runner.publish(topics.SIM_CARRY, SimCarry(pose=pose)))
    elif fault.kill:
        runner.at(fault.at_s, lambda: runner.kill(node))
        runner.at(
            fault.at_s + (fault.for_s or RESTART_S), lambda: node in runner.hosts or runner.launch(node)
        )
    else:
        runner.at(fault.at_s, lambda: runner.interceptors.update({node: _interceptor(runner, fault)}))
        if fault.for_s:
            runner.at(fault.at_s + fault.for_s, lambda: runner.interceptors.pop(node, None))


def _interceptor(runner: LockStep, fault: Fault) -> Callable[[Parcel], object]:
    frozen: dict[str, Parcel] = {}

    def repeat(parcel: Parcel) -> None:
        first = frozen.setdefault(parcel.topic.name, parcel)
        runner.publish(parcel.topic, first.message.model_copy(update={"stamp_s": runner.now_s}))

    def hold_back(parcel: Parcel) -> None:
        runner.at(runner.now_s + fault.by_s, lambda: runner.deliver(parcel))

    return repeat if fault.freeze else hold_back if fault.delay else lambda _: None
