"""A certificate file: one machine's or person's key, in a configuration that any Zenoh program takes."""

import base64
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import zenoh
from pydantic import AwareDatetime, BaseModel

from ..devices import Name
from ..errors import ConfigError, unknown_name
from ..files import read_bytes
from ..robot import Robot
from ..runtime.home import home
from ..runtime.mesh import MAX_MESSAGE_BYTES
from .access import Role, access_control
from .spec import Address, AddressText

SUFFIX = ".json5"
LEASE_MS = 3000
SEND_BUFFER_BYTES = 2**17  # with the kernel's own, frames would queue for seconds on a slow link


def certificates_folder() -> Path:
    return home() / "certificates"


class Holder(BaseModel, frozen=True):
    """For zenrig's own use. The role that counts is the one that the authority signed."""

    version: Literal[1]
    name: Name
    role: Role
    robots: tuple[Name, ...]  # only a router has several
    address: AddressText  # where all meet
    listens: bool
    expires: AwareDatetime


@dataclass(frozen=True)
class Certificate:
    path: Path
    holder: Holder
    settings: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "Certificate":
        content = read_bytes(path, 2**20)
        try:
            settings = json.loads(content)
            certificate = cls(path, Holder.model_validate(settings["metadata"]), settings)
            certificate.configuration()
        except (ValueError, LookupError, TypeError, RecursionError, zenoh.ZError):
            raise ConfigError(f"{path}: not a file that `zenrig certs` made, or damaged") from None
        return certificate

    @property
    def robot(self) -> str:
        return self.holder.robots[0]

    @property
    def address(self) -> Address:
        return Address.parse(self.holder.address)

    @property
    def expiry(self) -> str:
        """Why it no longer works, or ''."""
        if datetime.now(UTC) < self.holder.expires:
            return ""
        return f"{self.path} expired on {self.holder.expires:%Y-%m-%d}; run `zenrig certs` and copy it again"

    def check(self) -> None:
        if self.expiry:
            raise ConfigError(self.expiry)
        if self.path.stat().st_mode & 0o077:
            raise ConfigError(f"{self.path} holds a key that other users can read; run `chmod 600` on it")

    def configuration(self) -> zenoh.Config:
        return zenoh.Config.from_json5(json.dumps(self.settings))


def host_certificate(robot: Robot, host: str | None, file: Path | None) -> Certificate | None:
    """A host is known by --host, by --certificate, or by the only certificate here."""
    if not robot.hosts:
        if host or file:
            raise ConfigError(
                f"--host and --certificate need a robot file with `hosts`; {robot.name} has none"
            )
        return None
    if host and host not in robot.hosts:
        raise ConfigError(f"--host: {unknown_name('host', host, robot.hosts)}")
    if not file:
        folder = certificates_folder() / robot.name
        found = [
            path
            for name in ([host] if host else robot.hosts)
            if (path := folder / f"{name}{SUFFIX}").exists()
        ]
        if len(found) > 1:
            raise ConfigError(f"say which host this is, with --host: {', '.join(robot.hosts)}")
        if not found:
            advice = "make it with `zenrig certs`, and copy it there or pass --certificate"
            raise ConfigError(f"{folder / (host or 'HOST')}{SUFFIX} is missing; {advice}")
        file = found[0]
    certificate = Certificate.read(file)
    holder = certificate.holder
    if (holder.role, certificate.robot) != ("host", robot.name) or holder.name not in (
        [host] if host else robot.hosts
    ):
        wanted = f"host {host}" if host else "a host"
        raise ConfigError(
            f"{file} is for {holder.role} {holder.name} of {certificate.robot}, not {wanted} of {robot.name}"
        )
    if (holder.address, holder.listens) != (
        robot.address,
        not robot.router and holder.name == next(iter(robot.hosts)),
    ):
        raise ConfigError(f"{file} was made for other `hosts`, at {holder.address}; run `zenrig certs` again")
    certificate.check()
    return certificate


def settings_for(
    holder: Holder, authority_pem: bytes, certificate_pem: bytes, key_pem: bytes
) -> dict[str, Any]:
    """Whoever listens also applies the roles."""
    address, side = Address.parse(holder.address), "listen" if holder.listens else "connect"
    pems = {"root_ca_certificate": authority_pem}
    pems |= {f"{side}_certificate": certificate_pem, f"{side}_private_key": key_pem}
    tls: dict[str, Any] = {f"{name}_base64": base64.b64encode(pem).decode() for name, pem in pems.items()}
    tls |= {"enable_mtls": True, "close_link_on_expiration": True, "so_sndbuf": SEND_BUFFER_BYTES}
    queues = dict.fromkeys(("interactive_high", "data", "data_low"), 8)
    return {
        "metadata": holder.model_dump(mode="json"),
        "mode": "router" if holder.listens else "client",
        "listen": {"endpoints": [f"tls/{address.listening}"] if holder.listens else []},
        "connect": {"endpoints": [] if holder.listens else [f"tls/{address}"]},
        "scouting": {"multicast": {"enabled": False}, "gossip": {"enabled": False}, "delay": 0},
        "timestamping": {"enabled": False},  # those are wall clocks
        "transport": {
            "shared_memory": {"enabled": False},
            "unicast": {"open_timeout": LEASE_MS},
            "link": {
                "protocols": ["tls"],
                "rx": {"max_message_size": MAX_MESSAGE_BYTES},
                "tx": {"lease": LEASE_MS, "queue": {"size": queues}},
                "tls": tls,
            },
        },
        **({"access_control": access_control(holder.robots)} if holder.listens else {}),
    }
