"""The `hosts` and `router` sections of a robot file."""

import ipaddress
import re
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, model_validator

from ..config import Config
from ..devices import Name

DEFAULT_PORT = 7447

_ADDRESS = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([A-Za-z0-9][A-Za-z0-9.-]{0,252}))(?::([0-9]{1,5}))?")


class Address(NamedTuple):
    machine: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        parts = _ADDRESS.fullmatch(text)
        address = parts and cls(parts[1] or parts[2], int(parts[3] or DEFAULT_PORT))
        numeric = parts and (parts[1] or not parts[2].strip("0123456789."))
        if not address or not 0 < address.port < 2**16 or (numeric and not address.ip):
            raise ValueError(f"expected a machine's name or IP address, and perhaps :PORT; got {text!r:.60}")
        if address.ip and (address.ip.is_unspecified or address.ip.is_multicast):
            raise ValueError(f"{address.machine} is no machine's address; give the one that others reach")
        return address

    @property
    def ip(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
        try:
            return ipaddress.ip_address(self.machine)
        except ValueError:
            return None

    @property
    def listening(self) -> "Address":
        """A machine's own name often resolves to loopback there, so a name means all its interfaces."""
        if self.machine == "localhost":
            return self._replace(machine="127.0.0.1")
        return self if self.ip else self._replace(machine="0.0.0.0")

    def __str__(self) -> str:
        return f"[{self.machine}]:{self.port}" if ":" in self.machine else f"{self.machine}:{self.port}"


AddressText = Annotated[str, AfterValidator(lambda text: str(Address.parse(text)))]


class HostSpec(Config):
    """The first host is the robot itself. It keeps the clock, and runs each node that no host lists."""

    address: AddressText | None = None  # of the first host, unless all meet at a router
    nodes: tuple[Name, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _may_be_empty(cls, data: Any) -> Any:
        return {} if data is None else data
