"""The `weeding` section of a robot file."""

from typing import Annotated, Literal

from pydantic import Field

from ..config import Config
from ..devices import Name

Byte = Annotated[int, Field(ge=0, le=255)]


class FinderSettings(Config):
    """How a photo is cut into plants."""

    mask: Literal["excess_green", "hsv"] = "excess_green"
    hsv_low: tuple[Byte, Byte, Byte] = (30, 40, 40)  # on OpenCV's scales: hue runs to 179
    hsv_high: tuple[Byte, Byte, Byte] = (90, 255, 255)
    gap_px: Annotated[float, Field(ge=1, le=50)] = 4.0  # DBSCAN's eps
    min_area_px: Annotated[int, Field(ge=1, le=100_000)] = 20


class WeedingSpec(Config):
    camera: Name = "down"  # under `cameras`
    model: str | None = None  # a file from `zenrig weeds train`, or an ONNX classifier. None: no strikes
    crop_names: tuple[str, ...] = ()  # the ONNX classifier's species that are crop
    finder: FinderSettings = FinderSettings()
    crop_margin_m: Annotated[float, Field(ge=0.005, le=0.5)] = 0.02  # from the tool's tip to a crop's leaves
    speed_mps: Annotated[float, Field(gt=0, le=1)] = 0.3
