"""How far a plug is in a port, by the simulator's truth."""

import math
from typing import NamedTuple, Self

import numpy as np

from ...core.space import apply
from ...core.table import Item
from .progress import nearness

SHORT_M = 0.001  # the most of a seated pin's length that may be out of the socket
TILT_RAD = math.radians(5)
NEAR_M = 0.005  # the scale of a miss at a socket


class Seating(NamedTuple):
    aside_m: float  # from the socket's axis to the middle of the pin's tip
    depth_m: float  # of that point below the port's top
    tilt_rad: float
    inside: bool  # that point is in the socket
    length_m: float  # of the pin

    @classmethod
    def of(cls, plug: Item, port: Item, port_from_plug: np.ndarray) -> Self:
        x_m, y_m, z_m = apply(port_from_plug, np.array((0, 0, -plug.size_m[2] / 2))).tolist()
        depth_m, tilt_rad = port.size_m[2] / 2 - z_m, math.acos(np.clip(port_from_plug[2, 2], -1, 1))
        inside = 0 < depth_m < port.size_m[2] and (np.abs((x_m, y_m)) < port.socket_m[:2] / 2).all()
        return cls(math.hypot(x_m, y_m), depth_m, tilt_rad, bool(inside), plug.pin_m[2])

    @property
    def fault(self) -> str:
        """Why it is not seated, or ''."""
        if not self.inside or self.depth_m < SHORT_M:  # one that stands on the rim sinks in a little
            return (
                f"its pin is outside, {math.hypot(self.aside_m, self.depth_m):.4f} m from the socket's middle"
            )
        if self.depth_m < self.length_m - SHORT_M:
            return f"only {self.depth_m:.4f} m of its pin's {self.length_m:g} m are in"
        return f"it leans by {math.degrees(self.tilt_rad):.0f} degrees" if self.tilt_rad > TILT_RAD else ""

    @property
    def share(self) -> float:
        """Half is for bringing the tip to the socket, and half for the way in."""
        if not self.inside:
            return nearness(math.hypot(self.aside_m, self.depth_m), NEAR_M) / 2
        return (1 + min(self.depth_m / self.length_m, 1) * math.cos(self.tilt_rad)) / 2 if self.fault else 1.0
