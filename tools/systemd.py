"""The text of a systemd unit for a robot. Whatever comes from the user stays text in it."""

import grp
import re
from collections.abc import Sequence
from pathlib import Path

from ..core.devices import CAMERAS, DRIVERS
from ..core.errors import ConfigError
from ..core.robot import Robot

HEADER = "# Written by `zenrig service`, format 1."

SERIAL_GROUPS = ("dialout", "uucp")
GROUPS = {"serial": SERIAL_GROUPS, "can": SERIAL_GROUPS, "gamepad": ("input",), "gpio": ("gpio", "dialout")}
CAMERA_GROUPS = ("video", "plugdev")
ANY_GROUPS = (*SERIAL_GROUPS, *CAMERA_GROUPS, "input", "gpio", "i2c", "spi")  # for a driver of one's own

UNIT = """\
{header}
[Unit]
Description=zenrig robot {name}
{network}StartLimitIntervalSec=0

[Service]
Type=notify
User={user}
SupplementaryGroups={groups}
WorkingDirectory={folder}
Environment={environment}
EnvironmentFile=-/etc/zenrig/{name}.env
# The colon turns the expansion of variables off.
ExecStart={command}
SyslogIdentifier=zenrig-{name}
Restart=on-failure
RestartSec=2
# The first start compiles the kernels.
TimeoutStartSec=15min
WatchdogSec=30
# SIGTERM, to every process, lets a node stop its motors even when the supervisor hangs.
WatchdogSignal=SIGTERM
KillMode=control-group
TimeoutStopSec=10
# The supervisor restarts a node that ran out of memory.
OOMPolicy=continue
NoNewPrivileges=yes

[Install]
WantedBy=multi-user.target
"""


def unit_text(
    name: str,
    command: Sequence[str],
    *,
    user: str,
    groups: Sequence[str],
    folder: Path,
    environment: dict[str, str],
    needs_network: bool,
) -> str:
    if re.search(r"""["'\\]""", command[0]):
        raise ConfigError(f"systemd runs no program with a quote or a backslash in its path: {command[0]}")
    return UNIT.format(
        header=HEADER,
        name=name,
        network="Wants=network-online.target\nAfter=network-online.target\n" if needs_network else "",
        user=_bare(user),
        groups=" ".join(groups),
        folder=_bare(
            f"{folder}/"
        ),  # a last space would be dropped, and a last backslash would join two lines
        environment=" ".join(_quoted(f"{key}={value}") for key, value in environment.items()),
        command=" ".join(map(_quoted, (f":{command[0]}", *command[1:]))),
    )


def device_groups(robot: Robot) -> list[str]:
    """Only those that this computer has, since systemd fails on any other."""
    extras = {name: driver.extra for section in DRIVERS.values() for name, driver in section.items()}
    drivers = {spec.driver for spec in robot.devices.values() if not robot.emulated} - {"sim"}
    wanted = set[str]()
    for driver in drivers:
        wanted.update(
            CAMERA_GROUPS if driver in CAMERAS else GROUPS.get(extras.get(driver) or "", ANY_GROUPS)
        )
    return sorted(wanted & {group.gr_name for group in grp.getgrall()})


def _bare(text: str) -> str:
    if not text.isprintable():
        raise ConfigError(f"{text!r:.200} has a line break or a character that a unit file can't hold")
    return text.replace("%", "%%")


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", _bare(text)) + '"'
