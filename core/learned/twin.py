"""A robot's simulated twin: the same body, limits and brains, with no way to a device or a user's file."""

from typing import Any

from ..devices import DeviceSpec
from ..robot import NONE, Robot
from .store import REHEARSER

# They serve people, and no program.
_LEFT_OUT = (REHEARSER, "agent", "gamepad", "leader")
_FILES_WRITTEN = {"estimator": "world_file", "mapper": "autosave"}
_SIMULATORS = ("simulator", "arm_simulator")


def twin_of(robot: Robot) -> Robot:
    """It has nothing of `actual`, which is the simulator's truth."""
    nodes: dict[str, Any] = {}
    for name, wanted in zip(_SIMULATORS, (robot.has_base, robot.arm), strict=True):
        if wanted:
            nodes[name] = {"params": robot.nodes[name].params if name in robot.nodes else {}}
    for name, spec in robot.nodes.items():
        use = spec.use or name
        if spec.enabled and use not in (*_LEFT_OUT, *_SIMULATORS) and ".nodes.emulator:" not in use:
            params = {key: value for key, value in spec.params.items() if key != _FILES_WRITTEN.get(use)}
            nodes[name] = {"use": spec.use, "params": params}
    apart = {"hosts", "router", "on_host", "agent", "emulated", "actual", "gamepad", "leader"}
    data = robot.model_dump(exclude=apart)
    for section, spec in robot:
        if isinstance(spec, DeviceSpec) and section in data:
            data[section] |= _simulated(spec, {})
    for name, camera in robot.cameras.items():
        data["cameras"][name] |= _simulated(camera, {} if camera.has_depth else {"depth": False})
    return Robot.model_validate(data | {"nodes": nodes})


def memories_for_twin(robot: Robot) -> list[str]:
    """The keys of what holds for both: taught poses, and the calibration of cameras that stay the same."""
    cameras = [name for name, camera in robot.cameras.items() if camera.driver == "sim"]
    kept = {"teacher": ["poses"], "calibrator": cameras}
    return [f"{name}.{key}" for name, spec in robot.nodes.items() for key in kept.get(spec.use or name, ())]


def _simulated(spec: DeviceSpec, params: dict[str, Any]) -> dict[str, Any]:
    return {} if spec.driver in ("sim", NONE) else {"driver": "sim", "params": params, "emulator": {}}
