"""What every device's section of a robot file has, and the table of built-in drivers."""

from typing import Annotated, Any, NamedTuple

from pydantic import Field

from .builtin import NAME_PATTERN
from .config import Config

Name = Annotated[str, Field(pattern=NAME_PATTERN)]


class BuiltInDriver(NamedTuple):
    code: str  # MODULE:CLASS in hal/drivers and, if it has an emulator, in hal/emulators too
    extra: str | None  # what must be installed for it


CAMERAS = {
    "realsense": BuiltInDriver("realsense:RealSense", "realsense"),
    "orbbec": BuiltInDriver("orbbec:Orbbec", None),  # it says itself how to install its SDK
    "webcam": BuiltInDriver("webcam:Webcam", None),
    "video": BuiltInDriver("video:Video", None),
}
COLOUR_ONLY = ("webcam", "video")

# By the section of the robot file. Each section also has `sim`.
DRIVERS: dict[str, dict[str, BuiltInDriver]] = {
    "base": {
        "waveshare": BuiltInDriver("waveshare:Waveshare", "serial"),
        "ros_arduino_bridge": BuiltInDriver("arduino_bridge:ArduinoBridge", "serial"),
    },
    "lidar": {
        "rplidar_a1": BuiltInDriver("rplidar:RplidarA1", "serial"),
        "rplidar_c1": BuiltInDriver("rplidar:RplidarC1", "serial"),
        "ld19": BuiltInDriver("ld19:Ld19", "serial"),
    },
    "imu": {
        "bno085": BuiltInDriver("bno085:Bno085", "serial"),
        "waveshare": BuiltInDriver("waveshare:WaveshareImu", "serial"),
    },
    "camera": CAMERAS,
    "arm": {
        "so101": BuiltInDriver("so101:So101", "serial"),
        "mycobot280": BuiltInDriver("mycobot:MyCobot", "serial"),
        "rebot": BuiltInDriver("rebot:Rebot", "can"),
    },
    "cameras": CAMERAS,
    "leader": {"so101": BuiltInDriver("so101_leader:So101Leader", "serial")},
    "gamepad": {"sdl": BuiltInDriver("sdl_gamepad:SdlGamepad", "gamepad")},
    "claw": {"gpio_servo": BuiltInDriver("gpio_servo:GpioServo", "gpio")},
}


class EmulatorSpec(Config):
    use: str | None = None  # FILE.py:CLASS; by default that of the built-in driver
    params: dict[str, Any] = Field(default_factory=dict)


class DeviceSpec(Config):
    driver: str  # a built-in name, or FILE.py:CLASS in the robot's folder
    params: dict[str, Any] = Field(default_factory=dict)
    emulator: EmulatorSpec = EmulatorSpec()  # what stands in for the device when the robot is `emulated`
