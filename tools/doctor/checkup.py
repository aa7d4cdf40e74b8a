"""The order of the checks, and which of them a failure rules out."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ...core.config import Document
from ...core.errors import ConfigError
from ...core.robot import Robot
from ...core.runtime.home import running_stacks, state_folder
from ..verdicts import Verdict, failure
from .install import check_extras, check_install
from .ports import Computer


def check_computer(computer: Computer) -> Iterator[Verdict]:
    yield from check_install(None)
    yield from computer.list_devices()


def check_robot(robot_file: Document, computer: Computer) -> Iterator[Verdict]:
    """A robot file that is bad raises ConfigError."""
    robot, failed = robot_file.validate(Robot), set[str]()
    yield from _noting(check_install(robot), failed)
    if not failed:
        from ..compile import compile_kernels

        compile_kernels()
        yield from _noting(check_extras(robot), failed)
    if failed:
        yield Verdict("skipped", "robot", "devices", "the install must be mended first")
    else:
        yield from _check_installed_robot(robot_file, computer)


def _check_installed_robot(robot_file: Document, computer: Computer) -> Iterator[Verdict]:
    """What it imports needs every package, and the kernels."""
    from ...core.runtime.emulation import with_emulators
    from ..conformance.bench import cable_of, is_real, owners_of
    from ..conformance.suite import replaced_drivers
    from .devices import check_devices, check_stack
    from .stored import check_stored

    robot, devices = with_emulators(robot_file).validate(Robot), [*owners_of(robot_file)]
    yield Verdict("ok", "robot", "file", f"{robot_file.path} is valid")
    yield _world(robot_file)
    yield from (_unused(device) for device in robot.devices if device not in (*devices, "gamepad"))
    stacks = [stack for stack in running_stacks().values() if "role" not in stack]  # not attached ones
    stack = next(
        (it for it in stacks if (it["robot"], it["simulated"]) == (robot.name, robot.simulated)), None
    )
    yield from check_stored(
        robot, state_folder(robot.name, simulated=robot.simulated, stack=stack["name"] if stack else None)
    )
    if stack:
        yield from check_stack(stack, robot, devices)
        return
    untried = replaced_drivers(robot_file)
    yield from (Verdict("skipped", device, "driver", why) for device, why in untried.items())
    devices = [device for device in devices if device not in untried]
    real, failed = [device for device in devices if is_real(robot, device)], set[str]()
    ports = {device: Path(str(robot.devices[device].params.get("port"))) for device in real}
    yield from _noting(
        computer.check_ports({it: port for it, port in ports.items() if port.is_absolute()}), failed
    )
    unusable = [device for device in real if cable_of(robot, device) in failed]
    yield from (Verdict("skipped", device, "open", "its port can't be used") for device in unusable)
    for group in ([it for it in devices if it not in real], [it for it in real if it not in unusable]):
        if group:
            yield from check_devices(robot_file, group)


def _noting(verdicts: Iterable[Verdict], failed: set[str]) -> Iterator[Verdict]:
    for verdict in verdicts:
        if verdict.state == "failed":
            failed.add(verdict.subject)
        yield verdict


def _unused(device: str) -> Verdict:
    """Not for a gamepad, which `zenrig teleop` reads with no node."""
    fix = "give it a node under `nodes`, or take it out of the robot file"
    if device == "camera":
        fix += "; an arm's camera goes under `cameras`"
    elif device.endswith(" camera"):
        fix = f"add `{device.removesuffix(' camera')}: arm_camera` under `nodes`, or take the camera out"
    return Verdict("warning", device, "node", "no node uses it", fix)


def _world(robot_file: Document) -> Verdict:
    from ...core.runtime.stack import world_of
    from ...core.world_file import load_world

    try:
        name = world_of(robot_file)
    except ConfigError as error:
        return Verdict("warning", "robot", "world", *failure(str(error), "name one with `world:`").args)
    return Verdict("ok", "robot", "world", f"{load_world(name).name} loads")
