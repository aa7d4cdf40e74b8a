"""zenrig certs | attach"""

import math
import os
import re
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from ...core.builtin import check_name
from ...core.errors import ConfigError, ZenrigError
from ...core.network.access import Role
from ...core.network.authority import FILE, Authority
from ...core.network.certificate import SUFFIX, Certificate, Holder, certificates_folder
from ...core.network.visit import visit
from ...core.robot import Robot, read_robot
from ...core.runtime.home import RunFolder, network_troubles
from ..terminal import Json, Keys, columns, note, report

MAX_DAYS = 3650
RENEW_DAYS = 30
PATIENCE_S = 10.0


def certs(
    robot: str,
    *,
    operator: Keys = None,
    viewer: Keys = None,
    days: int = 365,
    renew: bool = False,
    folder: Path | None = None,
    json: Json = False,
) -> None:
    """Make a certificate for each host of a robot, and for people. Run it again to add more.

    Parameters
    ----------
    robot
        A robot file with `hosts`, or its folder.
    operator
        The names of people or programs that may command the robot.
    viewer
        The names of those that may only watch.
    days
        For how long a new certificate is valid. None can be withdrawn before that.
    renew
        Make all of this robot's anew. Without it, only those that expire within 30 days.
    folder
        Where the authority and the certificates are kept. By default `certificates` in zenrig's home.
    """
    document = read_robot(robot)
    spec, folder = document.validate(Robot), folder or certificates_folder()
    if not spec.address:
        raise document.error((), "has no `hosts`; add `hosts: {NAME: {address: ADDRESS}}` (docs/hosts.md)")
    if not 1 <= days <= MAX_DAYS:
        raise ConfigError(f"--days takes 1 to {MAX_DAYS}")
    roles = _roles(spec, operator or [], viewer or [], folder / spec.name)
    now = datetime.now(UTC).replace(microsecond=0)
    common: dict[str, Any] = {"version": 1, "address": spec.address, "expires": now + timedelta(days)}
    listener = None if spec.router else next(iter(spec.hosts))
    wanted = {
        folder / spec.name / f"{name}{SUFFIX}": Holder(
            name=name, role=role, robots=(spec.name,), listens=name == listener, **common
        )
        for name, role in roles.items()
    }
    if spec.router:
        path = folder / f"router.{re.sub(r'[^A-Za-z0-9.]+', '-', spec.router).strip('-')}{SUFFIX}"
        robots = sorted({spec.name, *(Certificate.read(path).holder.robots if path.exists() else ())})
        wanted[path] = Holder(name="router", role="router", robots=tuple(robots), listens=True, **common)
    if not (folder / FILE).exists() and any(path.exists() for path in wanted):
        raise ConfigError(
            f"{folder} has certificates but no {FILE}; run this on the machine that has it, "
            "or remove the folder to make all anew"
        )
    authority, made = Authority.open(folder), []
    for path, holder in wanted.items():
        old = Certificate.read(path).holder if path.exists() else None
        lasts = old and old.expires > now + timedelta(min(RENEW_DAYS, days - 1))
        keep = old and lasts and not renew and old == holder.model_copy(update={"expires": old.expires})
        if not keep:
            authority.issue(holder, path)
        expires = f"{(old if old and keep else holder).expires:%Y-%m-%d}"
        made.append(
            {"name": holder.name, "role": holder.role, "expires": expires, "new": not keep, "file": str(path)}
        )
    rows = [[m["name"], m["role"], m["expires"], "new" if m["new"] else "kept", m["file"]] for m in made]
    advice = (
        f"Each file holds a secret key. Copy a new one only to its own machine; {FILE} stays here.\n"
        "A host runs `zenrig up ROBOT --certificate FILE`, and a person `zenrig attach FILE`."
        + (" The router runs `zenohd -c FILE`." if spec.router else "")
    )
    table = columns([["NAME", "ROLE", "EXPIRES", "", "FILE"], *rows])
    report(
        json, {"success": True, "authority": str(folder / FILE), "certificates": made}, f"{table}\n{advice}"
    )


def attach(certificate: Path, *, name: str | None = None, wait: bool = False) -> None:
    """Make a robot on another machine appear on this one until Ctrl-C. Other commands then work on it.

    Parameters
    ----------
    certificate
        An operator's or a viewer's file from `zenrig certs`.
    name
        What to call the robot here. By default its own name.
    wait
        Wait for a robot that is off. Without it, give up after 10 s.
    """
    own = Certificate.read(certificate)
    if own.holder.role not in ("operator", "viewer"):
        raise ConfigError(
            f"{certificate} is a {own.holder.role}'s; `zenrig certs --operator NAME` makes a person's"
        )
    own.check()
    folder = RunFolder(name or own.robot)

    def announce(status: dict[str, Any]) -> None:
        attached = (
            f"{folder.name} is attached, as {own.holder.role}. In another terminal, try `zenrig status`."
        )
        note("\n".join(network_troubles(status)) or attached)

    code = 0
    try:
        visit(folder, own, math.inf if wait else PATIENCE_S, announce)
    except ZenrigError as error:
        note(f"zenrig: {error}")
        code = 1
    sys.stderr.flush()
    os._exit(code)  # Zenoh's threads may wait for a dead link, and Python would wait for them


def _roles(robot: Robot, operators: list[str], viewers: list[str], folder: Path) -> dict[str, Role]:
    """Those that were named now, and the people of earlier runs."""
    roles: dict[str, Role] = dict.fromkeys(robot.hosts, "host")
    earlier = (Certificate.read(path).holder for path in sorted(folder.glob(f"*{SUFFIX}")))
    named: list[tuple[str, Role]] = [(h.name, h.role) for h in earlier if h.role != "host"]
    named.extend((name, "operator") for name in operators)
    named.extend((name, "viewer") for name in viewers)
    for name, role in named:
        check_name(name)
        if roles.setdefault(name, role) != role:
            raise ConfigError(
                f"{name} is {roles[name]} of {robot.name}, and can't be {role} too; take another name"
            )
    return roles
