"""What every device's section of a robot file has."""

from typing import Annotated, Any

from pydantic import Field

from .builtin import NAME_PATTERN
from .config import Config

Name = Annotated[str, Field(pattern=NAME_PATTERN)]


class DeviceSpec(Config):
    driver: str  # a built-in name, or FILE.py:CLASS in the robot's folder
    params: dict[str, Any] = Field(default_factory=dict)
