"""Running a real robot's file in the simulator: its drivers stay, and emulators take the devices' place."""

import importlib
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..arm.spec import ArmCameraSpec
from ..config import Config, Document
from ..devices import CAMERAS, COLOUR_ONLY, DRIVERS, DeviceSpec
from ..errors import ConfigError, missing_extra
from ..robot import NONE, Robot, overlay
from .blueprint import PACKAGE, load_built_in, load_class, load_driver

EMULATORS = {
    "base": "BaseEmulator",
    "lidar": "LidarEmulator",
    "imu": "ImuEmulator",
    "arm": "ArmEmulator",
    "leader": "LeaderEmulator",
}


def emulated(robot_file: Document) -> Document:
    return replace(robot_file, data=robot_file.data | {"emulated": True})


def opens_hardware(robot: Robot) -> bool:
    """Also a real sensor or leader on a simulated robot. A user's own driver shows that by its `emulator`."""
    specs = (robot.lidar, robot.imu, robot.leader, robot.camera, *robot.cameras.values())
    built_in = {name for drivers in DRIVERS.values() for name in drivers} - {"video"}
    return not robot.simulated or any(spec.driver in built_in or spec.emulator.use for spec in specs if spec)


def with_emulators(robot_file: Document) -> Document:
    """An `emulated` robot gains the simulators, a node for each wire, and simulated cameras."""
    robot, sim = robot_file.validate(Robot), {"driver": "sim"}
    if not robot.emulated:
        return robot_file
    simulators = {"simulator": robot.has_base, "arm_simulator": robot.arm}
    nodes: dict[str, Any] = {name: {"enabled": True} for name, wanted in simulators.items() if wanted}
    actual: dict[str, Any] = {}
    for section, node in EMULATORS.items():
        spec = getattr(robot, section)
        if spec is None or spec.driver in ("sim", NONE):
            continue
        if section == "imu" and spec.driver == robot.base.driver:
            nodes["base_emulator"], actual["imu"] = _node("BaseAndImuEmulator"), sim
            continue
        try:
            firmware = _firmware_class(robot, section, robot_file.path.parent)
        except ConfigError as error:
            raise robot_file.error((section, "driver"), str(error)) from None
        robot_file.validate_part(firmware.Params, spec.emulator.params, (section, "emulator", "params"))
        nodes[f"{section}_emulator"] = _node(node)
        actual[section] = sim | {"params": firmware.simulated}
    if actual and not find_spec("serial"):  # every emulator's cable is a pyserial port
        raise missing_extra("an emulated robot", "serial")
    cameras = {name: _arm_camera(robot_file, name, spec) for name, spec in robot.cameras.items()}
    changes = {"actual": overlay(actual, {**robot.actual}), "cameras": cameras}
    if robot.camera and robot.camera.driver not in ("sim", NONE):
        _check_camera(robot_file, robot.camera, "camera")
        changes["camera"] = sim
    if robot.claw and robot.claw.driver not in (NONE, *DRIVERS["claw"]):  # a built-in one uses mock pins
        changes["claw"] = sim
    data = overlay(robot_file.data, changes | {"nodes": nodes})
    # Emulators come first, so that their cables are there when the drivers open them.
    return replace(robot_file, data=data | {"nodes": dict.fromkeys(nodes) | data["nodes"]})


def firmware_of(robot: Robot, section: str, folder: Path) -> tuple[Any, Config]:
    firmware = _firmware_class(robot, section, folder)
    return firmware, firmware.Params.model_validate(getattr(robot, section).emulator.params)


def _arm_camera(robot_file: Document, name: str, spec: ArmCameraSpec) -> dict[str, Any]:
    """The simulator's, which measures depth only if the real one does."""
    if spec.driver in ("sim", NONE):
        return {}
    _check_camera(robot_file, spec, "cameras", name)
    return {"driver": "sim"} | ({} if spec.has_depth else {"params": {"depth": False}})


def _check_camera(robot_file: Document, spec: DeviceSpec, section: str, name: str = "") -> None:
    """Its driver will not run, so a slip in its entry would pass. A maker's SDK need not be installed."""
    is_own = spec.driver.endswith(".py") or ":" in spec.driver
    if spec.driver in COLOUR_ONLY or not (is_own or spec.driver in CAMERAS):
        module = importlib.import_module(f"{PACKAGE}.hal.{section}")
        load_driver(robot_file, module.ArmCamera if name else module.Camera, name)


def _node(class_name: str) -> dict[str, str]:
    return {"use": f"{PACKAGE}.nodes.emulator:{class_name}"}


def _firmware_class(robot: Robot, section: str, folder: Path) -> Any:
    spec, base = (
        getattr(robot, section),
        importlib.import_module(f"{PACKAGE}.hal.emulators.firmware").Firmware,
    )
    if spec.emulator.use:
        return load_class(spec.emulator.use, base, folder)
    if spec.driver not in DRIVERS[section]:
        raise ConfigError(f"{spec.driver} has no emulator; name one as `emulator: {{use: FILE.py}}`")
    return load_built_in("emulators", spec.driver, DRIVERS[section][spec.driver])
