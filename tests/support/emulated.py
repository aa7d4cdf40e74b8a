"""A robot whose real drivers run on emulators: in lock-step, or one device alone on a pseudo-terminal."""

from contextlib import contextmanager

from rig import Probe, Rig, box_world, changed_robot
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.stack import assemble
from zenrig.hal.emulators.cable import Terminal


def emulated_stack(robot, changes, world=None, nodes=None, seed=0):
    """`nodes` picks some of the file's own; the simulators and emulators are added to them."""
    document = changed_robot(robot, {"emulated": True, **changes}, nodes)
    return assemble(document, world or (box_world() if "base" in document.data else None), seed=seed)


class EmulatedRig(Rig):
    def __init__(self, robot, changes, world=None, nodes=None, seed=0, journals=None):
        stack = emulated_stack(robot, changes, world, nodes, seed)
        LockStep.__init__(self, stack.setup, stack.blueprints | {"probe": Blueprint(Probe)}, journals)

    def firmware(self, section):
        return self.hosts[f"{section}_emulator"].node.cable.firmware


@contextmanager
def on_a_terminal(firmware, folder):
    """For another library to open at `cable.port`. The test calls `cable.step` to let time pass."""
    cable = Terminal(firmware, str(folder / "device.tty"))
    cable.plug()
    try:
        yield cable
    finally:
        cable.pull()
