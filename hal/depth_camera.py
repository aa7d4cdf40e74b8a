"""What the depth cameras share: their settings, and the choice of a unit and of a mode."""

import math
from collections.abc import Collection
from typing import Annotated, NamedTuple

from pydantic import Field

from ..core.config import Config
from ..core.errors import DeviceError
from .streaming import Pixels, Rate

USB_3 = "use a USB 3 port and cable"


class DepthParams(Config):
    serial: Annotated[str, Field(pattern=r"^\w{1,32}$", coerce_numbers_to_str=True)] | None = None
    width_px: Pixels = 640
    height_px: Pixels = 480
    rate_hz: Rate = 30
    depth: bool = True
    fill_holes: bool = True


class Mode(NamedTuple):
    width_px: int
    height_px: int
    rate_hz: int

    def __str__(self) -> str:
        return "{}x{} at {} Hz".format(*self)


def choose_serial(found: Collection[str], wanted: str | None, maker: str, rules_advice: str) -> str:
    """Never by chance: another camera has another mount and calibration."""
    serials = ", ".join(f'"{serial}"' for serial in sorted(found))
    if not found:
        raise DeviceError(f"no {maker} is plugged in; check its cable, or {rules_advice}")
    if wanted is None and len(found) > 1:
        raise DeviceError(f"several {maker}s are plugged in; set `serial` to one of {serials}")
    if wanted is not None and wanted not in found:
        raise DeviceError(
            f"{maker} {wanted} is not there; plug it in, or set `serial` to {serials}, in quotes"
        )
    return wanted or next(iter(found))


def choose_mode(modes: Collection[Mode], stream: str, params: DepthParams, usb_2: bool) -> Mode:
    """Colour is just as asked. Depth is aligned to it, so the nearest size will do."""
    asked = Mode(params.width_px, params.height_px, params.rate_hz)
    if fitting := [
        mode for mode in modes if mode == asked or (stream == "depth" and mode.rate_hz == asked.rate_hz)
    ]:
        return min(fitting, key=lambda mode: math.dist(mode, asked))
    others = ", ".join(map(str, sorted(modes, key=lambda mode: math.dist(mode, asked))[:12]))
    cause, fix = f"it has no {stream} of {asked}", f"choose from {others}"
    raise DeviceError(f"on USB 2 {cause}; {USB_3}, or {fix}" if usb_2 else f"{cause}; {fix}")
