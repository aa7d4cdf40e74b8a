"""The `weeding` section of a robot file."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..config import Config
from ..devices import Name

Byte = Annotated[int, Field(ge=0, le=255)]
Hue = Annotated[int, Field(ge=0, le=179)]  # on OpenCV's scale, in steps of 2 degrees
Aim = Literal["leaf", "stem"]  # the surest spot on a weed, or where its leaves meet


class FinderSettings(Config):
    """How a photo is cut into plants."""

    mask: Literal["excess_green", "hsv"] = "excess_green"
    green_floor: Byte = 20  # the least threshold on 2 G - R - B, so that bare soil gives no plants
    hsv_low: tuple[Hue, Byte, Byte] = (30, 40, 40)  # a hue above the high one wraps through red
    hsv_high: tuple[Hue, Byte, Byte] = (90, 255, 255)
    # Radii, as a share of the photo's size: the square root of its area.
    speck_percent: Annotated[float, Field(ge=0, le=2)] = 0.14  # of the opening
    fill_percent: Annotated[float, Field(ge=0, le=5)] = 1.0  # of the closing
    gap_px: Annotated[float, Field(ge=1, le=50)] = 4.0  # DBSCAN's eps
    min_neighbours: Annotated[int, Field(ge=1, le=1000)] = 5  # DBSCAN's min_samples
    min_area_px: Annotated[int, Field(ge=1, le=100_000)] = 20

    @model_validator(mode="after")
    def _can_find_plants(self) -> Self:
        if self.hsv_low[1] > self.hsv_high[1] or self.hsv_low[2] > self.hsv_high[2]:
            raise ValueError("the saturation and value of hsv_low may not exceed those of hsv_high")
        reach = range(-int(self.gap_px), int(self.gap_px) + 1)
        disc = sum(2 * math.isqrt(int(self.gap_px * self.gap_px) - rise * rise) + 1 for rise in reach)
        if self.min_neighbours > disc:
            raise ValueError(f"min_neighbours may not exceed the {disc} pixels within gap_px of a pixel")
        return self


class WeedingSpec(Config):
    camera: Name = "down"  # under `cameras`
    model: str | None = None  # a file from `zenrig weeds train`, or an ONNX classifier. None: no strikes
    crop_names: tuple[str, ...] = ()  # the ONNX classifier's species that are crop
    finder: FinderSettings = FinderSettings()
    aim: Aim = "leaf"
    crop_margin_m: Annotated[float, Field(ge=0.005, le=0.5)] = 0.02  # from the tool's tip to a crop's leaves
    travel_height_m: Annotated[float, Field(gt=0, le=1)] = 0.07  # above level soil; a tip below it is low
    speed_mps: Annotated[float, Field(gt=0, le=1)] = 0.3
    depth_m: Annotated[float, Field(ge=0.002, le=0.1)] = 0.015  # of a strike, under the measured soil
    row_gap_m: Annotated[float, Field(ge=0.2, le=5)] = 1.0  # without crop, after which the row has ended
