"""zenrig teleop: move a running robot by hand."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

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
    if device == "leader":
        require_leader(status, setup)
        note("The arm goes to the leader's posture, then follows it. Ctrl-C ends that, and the arm holds.")
        perform(name, find_skill("follow_leader").bind())
    elif has_own_gamepad(setup):
        raise ConfigError(f"{setup.robot.name} reads a gamepad already: pick it up, and hold its dead-man")
    else:
        run_gamepad(folder, setup)


def require_leader(status: dict[str, Any], setup: Setup) -> None:
    if "follow_leader" not in status["skills"]:
        raise ConfigError(f"{setup.robot.name} has no leader; add a `leader` section and node to its file")


def has_own_gamepad(setup: Setup) -> bool:
    return bool((spec := setup.robot.nodes.get("gamepad")) and spec.enabled)


def run_gamepad(folder: RunFolder, setup: Setup, is_over: Callable[[], bool] = lambda: False) -> None:
    """The node that a robot file would start, in this process."""
    spec = setup.robot.nodes.get("gamepad")
    driver = Blueprint(load_built_in("drivers", "gamepad", DRIVERS["gamepad"]["sdl"]))
    params = GamepadPilot.Params.model_validate(spec.params if spec else {})
    bus, client = join_bus(folder)
    live = Live(bus, ScratchStorage(), say=lambda _, text: note(text))
    host = Host(client, Blueprint(GamepadPilot, params, {"gamepad": driver}), setup, live)

    def check_stack() -> None:
        if not folder.is_running():
            raise ZenrigError("the stack has stopped")
        if is_over():
            live.stop()

    try:
        live.run(host, check_stack)
    finally:
        host.node.release()
        bus.close()
