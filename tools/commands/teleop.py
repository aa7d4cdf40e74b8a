"""zenrig teleop: move a running robot by hand."""

from pathlib import Path
from typing import Literal

from ...core.devices import DRIVERS
from ...core.errors import ConfigError, ZenrigError
from ...core.runtime.blueprint import Blueprint, load_built_in
from ...core.runtime.home import RunFolder, find_stack
from ...core.runtime.host import Host
from ...core.runtime.live import Live
from ...core.runtime.recording import read_setup
from ...core.runtime.setup import Setup
from ...core.runtime.storage import ScratchStorage
from ...core.skills.client import join_bus
from ...core.skills.registry import find_skill
from ...nodes.gamepad import GamepadPilot
from ..terminal import StackName, note
from .orders import perform


def teleop(device: Literal["gamepad", "leader"] = "gamepad", /, *, name: StackName = None) -> None:
    """Move the robot with a gamepad or a leader arm, until Ctrl-C.

    Parameters
    ----------
    device
        A gamepad needs nothing in the robot file. A leader needs its `leader` section and node.
    """
    folder, status = find_stack(name)
    setup = read_setup(Path(status["setup"]))[0]
    if device == "gamepad":
        _run_gamepad(folder, setup)
    elif "follow_leader" in status["skills"]:
        note("The arm goes to the leader's posture, then follows it. Ctrl-C ends that, and the arm holds.")
        perform(name, find_skill("follow_leader").bind())
    else:
        raise ConfigError(f"{setup.robot.name} has no leader; add a `leader` section and node to its file")


def _run_gamepad(folder: RunFolder, setup: Setup) -> None:
    """The node that a robot file would start, in this process."""
    spec = setup.robot.nodes.get("gamepad")
    if spec and spec.enabled:
        raise ConfigError(f"{setup.robot.name} reads a gamepad already: pick it up, and hold its dead-man")
    driver = Blueprint(load_built_in("drivers", "gamepad", DRIVERS["gamepad"]["sdl"]))
    params = GamepadPilot.Params.model_validate(spec.params if spec else {})
    bus, client = join_bus(folder)
    live = Live(bus, ScratchStorage(), say=lambda _, text: note(text))
    host = Host(client, Blueprint(GamepadPilot, params, {"gamepad": driver}), setup, live)

    def check_stack() -> None:
        if not folder.is_running():
            raise ZenrigError("the stack has stopped")

    try:
        live.run(host, check_stack)
    finally:
        host.node.release()
        bus.close()
