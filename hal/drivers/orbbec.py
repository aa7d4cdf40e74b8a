"""Orbbec Gemini 2, on the maker's SDK."""

import importlib
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np

from ...core.errors import ConfigError, DeviceError
from ...core.messages.sensors import Frame, Intrinsics
from ...core.vision.depth import Aligner
from ...core.vision.pinhole import fitted_lens
from ..depth_camera import USB_3, DepthParams, Mode, choose_mode, choose_serial
from ..examination import Check
from ..streaming import Grabbed, Shot, StreamingCamera

INSTALL = f"{sys.executable} -m pip install --no-deps pyorbbecsdk2==2.1.2"

try:
    ob: Any = importlib.import_module("pyorbbecsdk")
except ImportError:  # no extra can hold it: its examples' dependencies would replace NumPy and OpenCV
    raise ConfigError(f"the orbbec driver needs its SDK alone; run: {INSTALL}") from None

WAIT_MS = 250
UDEV = "install its udev rules: shared/install_udev_rules.sh in pyorbbecsdk's folder"
# As shipped, the SDK searches the network for cameras, logs to the working folder, and queues ten frames.
SETTINGS = {
    "Device/EnumerateNetDevice": "false",
    "Log/FileLogLevel": "5",
    "Memory/PipelineFrameQueueSize": "1",
}


class Orbbec(StreamingCamera):
    Params = DepthParams

    pipeline: Any = None

    def open(self) -> None:
        try:
            self.context = usb_context()
            units = self.context.query_devices()
            self.serial = choose_serial(_serials(units), self.params.serial, "Orbbec", UDEV)
            unit = units.get_device_by_serial_number(self.serial)
            self.about, pipeline, config = unit.get_device_info(), ob.Pipeline(unit), ob.Config()
            colour = self._profile(pipeline, "colour", ob.OBSensorType.COLOR_SENSOR, ob.OBFormat.MJPG)
            config.enable_stream(colour)
            self.lens = lens_of(colour)
            if self.params.depth:
                depth = self._profile(pipeline, "depth", ob.OBSensorType.DEPTH_SENSOR, ob.OBFormat.Y16)
                config.enable_stream(depth)
                config.set_frame_aggregate_output_mode(ob.OBFrameAggregateOutputMode.FULL_FRAME_REQUIRE)
                pipeline.enable_frame_sync()
                self.aligner = _aligner(depth, colour)
            pipeline.start(config)
        except ob.OBError as error:
            raise DeviceError(
                f"it can't be started ({error}); close other programs that use it, or {UDEV}"
            ) from None
        self.pipeline = pipeline

    def grab(self) -> Grabbed:
        frames = self.pipeline.wait_for_frames(WAIT_MS)
        if frames is None:
            if self.serial not in _serials(self.context.query_devices()):
                raise DeviceError("it was disconnected; check its cable, and its hub's power")
            return None
        self.colour, self.depth = frames.get_color_frame(), frames.get_depth_frame()
        if self.colour is None or (self.params.depth and self.depth is None):
            return None
        return Shot(stamp_s=self.colour.get_timestamp_us() / 1e6, age_s=1 / self.params.rate_hz)

    def develop(self) -> Frame | None:
        jpeg, depth_m = self.colour.get_data(), None
        if not len(jpeg) or (bgr := cv2.imdecode(jpeg, cv2.IMREAD_COLOR)) is None:
            return None
        if self.params.depth:
            data, shape = self.depth.get_data(), _size(self.depth)[::-1]
            if len(data) != 2 * shape[0] * shape[1]:
                return None
            counts, unit_m = data.view(np.uint16).reshape(shape), self.depth.get_depth_scale() / 1000
            depth_m = self.aligner.in_metres(counts, unit_m, self.params.fill_holes)
        return Frame(rgb=cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), depth_m=depth_m, intrinsics=self.lens)

    def examine(self) -> list[Check]:
        about = self.about
        return [
            Check(
                "camera",
                f"{about.get_name()}, serial number {self.serial}, firmware {about.get_firmware_version()}",
            ),
            Check("connection", about.get_connection_type(), USB_3 if self._on_usb_2() else ""),
        ]

    def close(self) -> None:
        pipeline, self.pipeline = self.pipeline, None
        if pipeline is not None:
            with suppress(ob.OBError):  # unplugged
                pipeline.stop()

    def _profile(self, pipeline: Any, stream: str, sensor: Any, wanted: Any) -> Any:
        listed = pipeline.get_stream_profile_list(sensor)
        profiles = [
            listed.get_stream_profile_by_index(index).as_video_stream_profile()
            for index in range(listed.get_count())
        ]
        modes = {Mode(*_size(each), each.get_fps()): each for each in profiles if each.get_format() == wanted}
        return modes[choose_mode(modes, stream, self.params, self._on_usb_2())]

    def _on_usb_2(self) -> bool:
        return self.about.get_connection_type().startswith("USB2")


def usb_context() -> Any:
    settings = ElementTree.parse(Path(ob.__file__).with_name("OrbbecSDKConfig.xml"))
    for key, value in SETTINGS.items():
        if (element := settings.find(key)) is None:
            raise DeviceError(f"this SDK has no setting {key}; run: {INSTALL}")
        element.text = value
    with TemporaryDirectory() as folder:
        settings.write(path := Path(folder) / "settings.xml")
        return ob.Context(str(path))


def lens_of(profile: Any) -> Intrinsics:
    """Its model is OpenCV's with eight coefficients."""
    given, bend = profile.get_intrinsic(), profile.get_distortion()
    pinhole = Intrinsics(fx_px=given.fx, fy_px=given.fy, cx_px=given.cx, cy_px=given.cy)
    coefficients = np.array(
        [getattr(bend, name) for name in ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")]
    )
    if bend.model.name == "NONE" or not coefficients.any():
        return pinhole
    if bend.model.name not in ("BROWN_CONRADY", "BROWN_CONRADY_K6"):
        raise DeviceError(f"its lens model, {bend.model.name}, is unknown here; use a Gemini 2")

    def project(rays: np.ndarray) -> np.ndarray:
        return cv2.projectPoints(rays, np.zeros(3), np.zeros(3), pinhole.matrix(), coefficients)[0][:, 0]

    return fitted_lens(pinhole, _size(profile), project)


def _aligner(depth: Any, colour: Any) -> Aligner:
    given, colour_from_depth = depth.get_extrinsic_to(colour), np.eye(4)
    colour_from_depth[:3] = np.column_stack((given.rot, given.transform / 1000))
    return Aligner(lens_of(depth), _size(depth), lens_of(colour), _size(colour), colour_from_depth)


def _size(profile: Any) -> tuple[int, int]:
    return profile.get_width(), profile.get_height()


def _serials(units: Any) -> list[str]:
    return [units.get_device_serial_number_by_index(index) for index in range(units.get_count())]
