"""Whether this computer can run a robot."""

import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from importlib import metadata

from ...core.devices import DRIVERS
from ...core.errors import ConfigError
from ...core.robot import RecordingSpec, Robot
from ...core.runtime.home import home
from ..verdicts import Verdict, failure, judge, require

LEAST_FREE_MB = 100


def check_install(robot: Robot | None) -> Iterator[Verdict]:
    yield Verdict(
        "ok", "install", "Python", f"{platform.python_version()} on {sys.platform} {platform.machine()}"
    )
    yield (packages := judge("install", "packages", _packages))
    if packages.state == "ok":
        yield _kernels()
    yield (state := judge("install", "state", _state))
    if state.state == "ok":
        yield _disk(robot.recording if robot else RecordingSpec())


def check_extras(robot: Robot) -> Iterator[Verdict]:
    """By importing each driver, which also finds a system library that is missing."""
    from ...core.runtime.blueprint import load_built_in

    def loads(section: str, name: str) -> str:
        try:
            load_built_in("drivers", name, DRIVERS[section][name])
        except (ConfigError, ImportError, OSError) as error:
            raise failure(str(error), "install the library that it names") from None
        return f"the {name} driver has its `{DRIVERS[section][name].extra}` extra"

    for device, spec in robot.devices.items():
        section = "cameras" if device.endswith(" camera") else device
        simulated = robot.emulated and device.endswith("camera")
        if (driver := DRIVERS.get(section, {}).get(spec.driver)) and driver.extra and not simulated:
            yield judge(device, "extra", loads, section, spec.driver)


def _packages() -> str:
    needed = [re.split(r"[^\w.-]", line)[0] for line in metadata.requires("zenrig") or () if ";" not in line]
    missing = [name for name in needed if not any(metadata.distributions(name=name))]
    require(not missing, f"missing: {', '.join(missing)}", "install zenrig again, as the README says")
    return f"zenrig {metadata.version('zenrig')} has the {len(needed)} that it needs"


def _kernels() -> Verdict:
    from ..compile import kernels_are_compiled

    if kernels_are_compiled():
        return Verdict("ok", "install", "kernels", "compiled")
    fix = "the first command that loads a robot compiles them, which takes a minute or more"
    return Verdict("warning", "install", "kernels", "not compiled yet", fix)


def _state() -> str:
    try:
        home().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=home()):
            return f"{home()} is writable"
    except OSError as error:
        raise failure(
            f"can't write in {home()}: {error.strerror}", "set ZENRIG_HOME to a folder of yours"
        ) from None


def _disk(recording: RecordingSpec) -> Verdict:
    free_mb = shutil.disk_usage(home()).free / 1e6
    finding = f"{free_mb:,.0f} MB free"
    if free_mb < LEAST_FREE_MB:
        return Verdict("failed", "install", "disk", finding, "free some space, or a latch may not be stored")
    if recording.enabled and free_mb < recording.cap_mb:
        finding += f", and recordings may take {recording.cap_mb:,.0f}"
        return Verdict("warning", "install", "disk", finding, "free some space, or lower `recording.cap_mb`")
    return Verdict("ok", "install", "disk", finding)
