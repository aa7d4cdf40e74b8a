"""A robot whose real drivers run on emulators: in lock-step, or one device alone on a pseudo-terminal."""

from contextlib import contextmanager
from dataclasses import replace

from rig import Probe, Rig, box_world
from zenrig.core.robot import overlay, read_robot
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.stack import assemble
from zenrig.hal.emulators.cable import Terminal


def emulated_stack(robot, changes, world=None, nodes=None, seed=0):
    """`nodes` picks some of the file's own; the simulators and emulators are added to them."""
    document = read_robot(robot)
    data = overlay(document.data, {"emulated": True, **changes})
    left_out = {name: {"enabled": False} for name in data["nodes"] if nodes is not None and name not in nodes}
    world = world or (box_world() if "base" in data else None)
    return assemble(replace(document, data=overlay(data, {"nodes": left_out})), world, seed=seed)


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
