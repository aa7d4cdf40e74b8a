"""Intel RealSense D400, live or from a recording."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyrealsense2
from pydantic import Field

from ...core.config import Config
from ...core.errors import DeviceError
from ...core.messages.sensors import Frame, Intrinsics
from ...core.vision.depth import Aligner
from ...core.vision.pinhole import fit_distortion, pixel_grid
from ..examination import Check
from ..streaming import FileName, Grabbed, Pixels, Rate, Shot, StreamingCamera

rs: Any = pyrealsense2

USB_ONLY = '{"dds": {"enabled": false}}'  # no search for cameras on the network
EVERY_KIND = int(rs.product_line.any)
WAIT_MS = 250
MAX_LENS_MISS_PX = 1.0
MAX_AGE_S = 0.5
USB_3 = "use a USB 3 port and cable"
UDEV = "install librealsense's udev rules, 99-realsense-libusb.rules"


class RealSense(StreamingCamera):
    class Params(Config):
        serial: Annotated[str, Field(pattern=r"^\w{1,32}$", coerce_numbers_to_str=True)] | None = (
            None  # needed if there are several
        )
        width_px: Pixels = 640
        height_px: Pixels = 480
        rate_hz: Rate = 30
        depth: bool = True
        fill_holes: bool = True
        file: FileName | None = None  # a recording, in place of the camera
        loop: bool = False

    pipeline: Any = None

    @property
    def from_file(self) -> bool:
        return self.params.file is not None

    def open(self) -> None:
        params, context, config = self.params, rs.context(USB_ONLY), rs.config()
        try:
            if params.file is None:
                self.device = self._choose(context)
                config.enable_device(_info(self.device, "serial_number"))
                size = params.width_px, params.height_px
                config.enable_stream(rs.stream.color, *size, rs.format.rgb8, params.rate_hz)
                if params.depth:
                    config.enable_stream(rs.stream.depth, *size, rs.format.z16, params.rate_hz)
            else:
                path = self.folder / Path(params.file).expanduser()
                if not path.is_file():
                    raise DeviceError(f"{path} is not a file; set `file` to a RealSense recording")
                config.enable_device_from_file(str(path), repeat_playback=params.loop)
                config.enable_stream(rs.stream.color)
                if params.depth:
                    config.enable_stream(rs.stream.depth)
            pipeline = rs.pipeline(context)
            if self.from_file:  # it would drop frames by the wall clock
                config.resolve(pipeline).get_device().as_playback().set_real_time(False)
            profile = pipeline.start(config)
        except RuntimeError as error:
            raise DeviceError(self._refusal(str(error))) from None
        self.pipeline, self.device, self.stamps_ms = pipeline, profile.get_device(), (None, None)
        colour = profile.get_stream(rs.stream.color).as_video_stream_profile()
        if colour.format() not in (rs.format.rgb8, rs.format.bgr8):
            raise DeviceError(f"its colour is {colour.format().name}; record it as RGB8")
        self.blue_first, self.lens = colour.format() == rs.format.bgr8, lens_of(colour.get_intrinsics())
        self.frame_s = 1 / colour.fps()
        if params.depth:
            self.aligner = _aligner(profile.get_stream(rs.stream.depth).as_video_stream_profile(), colour)

    def grab(self) -> Grabbed:
        """The pipeline keeps only the newest set of frames."""
        try:
            came, frames = self.pipeline.try_wait_for_frames(WAIT_MS)
        except RuntimeError as error:
            raise DeviceError(f"the RealSense has stopped ({error}); check its cable") from None
        if not came:
            return self._explain_silence()
        colour = frames.get_color_frame()
        depth = frames.get_depth_frame() if self.params.depth else colour
        if not self._are_a_new_pair(colour.get_timestamp(), depth.get_timestamp()):
            return None
        self.colour, self.depth = colour, depth
        stamp_s, arrival = colour.get_timestamp() / 1000, rs.frame_metadata_value.time_of_arrival
        on_host_time = colour.get_frame_timestamp_domain() == rs.timestamp_domain.global_time
        if on_host_time and not self.from_file and colour.supports_frame_metadata(arrival):
            arrived_s = colour.get_frame_metadata(arrival) / 1000
            if 0 <= arrived_s - stamp_s < MAX_AGE_S:  # the two clocks take some seconds to agree
                return Shot(stamp_s=arrived_s, age_s=arrived_s - stamp_s)
            stamp_s = arrived_s
        return Shot(stamp_s=stamp_s, age_s=self.frame_s)

    def develop(self) -> Frame:
        rgb, depth, depth_m = np.asarray(self.colour.get_data()), self.depth, None
        if self.params.depth:
            depth_m = self.aligner.in_metres(
                np.asarray(depth.get_data()), depth.get_units(), self.params.fill_holes
            )
        return Frame(rgb=rgb[..., ::-1] if self.blue_first else rgb, depth_m=depth_m, intrinsics=self.lens)

    def examine(self) -> list[Check]:
        name, serial, firmware = (
            _info(self.device, key) for key in ("name", "serial_number", "firmware_version")
        )
        checks = [Check("camera", f"{name}, serial number {serial}, firmware {firmware}")]
        if not self.from_file:
            usb = _info(self.device, "usb_type_descriptor")
            checks.append(Check("connection", f"USB {usb}", USB_3 if usb.startswith("2") else ""))
        return checks

    def close(self) -> None:
        pipeline, self.pipeline = self.pipeline, None
        if pipeline:
            with suppress(RuntimeError):  # unplugged
                pipeline.stop()

    def _choose(self, context: Any) -> Any:
        """Never by chance: another camera has another mount and calibration."""
        found = {_info(device, "serial_number"): device for device in context.query_devices(EVERY_KIND)}
        wanted, serials = self.params.serial, ", ".join(f'"{serial}"' for serial in sorted(found))
        if not found:
            raise DeviceError(f"no RealSense is plugged in; check its cable, or {UDEV}")
        if wanted is None and len(found) > 1:
            raise DeviceError(f"several RealSenses are plugged in; set `serial` to one of {serials}")
        if wanted is not None and wanted not in found:
            raise DeviceError(f"RealSense {wanted} is not there; plug it in, or set `serial` to {serials}")
        return found[wanted or next(iter(found))]

    def _are_a_new_pair(self, *stamps_ms: float) -> bool:
        """When one stream lacks a frame, the pipeline repeats that stream's last."""
        if any(new == old for new, old in zip(stamps_ms, self.stamps_ms, strict=True)):
            return False
        if self.from_file and abs(stamps_ms[0] - stamps_ms[1]) > 950 * self.frame_s:
            return False  # a recording gives its streams in turn
        self.stamps_ms = stamps_ms
        return True

    def _explain_silence(self) -> Grabbed:
        if not self.from_file:
            if not self.device.is_connected():
                raise DeviceError("the RealSense was disconnected; check its cable, and its hub's power")
            return None
        stopped = self.device.as_playback().current_status() == rs.playback_status.stopped
        return "end" if stopped and not self.params.loop else None

    def _refusal(self, error: str) -> str:
        params, text = self.params, error.lower()
        if self.from_file:
            streams = "colour and depth (else set `depth: false`)" if params.depth else "colour"
            return f"{params.file} can't be played as a RealSense recording with {streams}: {error}"
        if "busy" in text:
            return "the RealSense is in use by another program; close that, such as realsense-viewer"
        if "permission" in text or "power state" in text:
            return f"the RealSense can't be opened ({error}); close other programs that use it, or {UDEV}"
        if "resolve" not in text:
            return f"the RealSense can't be started ({error}); unplug it and plug it in again"
        mode = f"{params.width_px}x{params.height_px} at {params.rate_hz} Hz"
        if _info(self.device, "usb_type_descriptor").startswith("2"):
            return f"the RealSense is on USB 2, where it has no {mode}; {USB_3}, or set `rate_hz: 15`"
        return f"the RealSense has no {mode}; `rs-enumerate-devices` lists its modes"


def lens_of(given: Any) -> Intrinsics:
    """RealSense's models are not OpenCV's, so the coefficients are fitted to its library's projection."""
    pinhole = Intrinsics(fx_px=given.fx, fy_px=given.fy, cx_px=given.ppx, cy_px=given.ppy)
    if not any(given.coeffs):
        return pinhole
    grid = pixel_grid(given.width, given.height)
    rays = (grid - (given.ppx, given.ppy)) / (given.fx, given.fy)
    pixels = np.array([rs.rs2_project_point_to_pixel(given, [x, y, 1.0]) for x, y in rays.tolist()])
    lens, miss_px = fit_distortion(pinhole, rays, pixels)
    if not miss_px < MAX_LENS_MISS_PX:
        raise DeviceError(f"its lens model, {given.model.name}, is {miss_px:.1f} px from the nearest of ours")
    return lens


def _aligner(depth: Any, colour: Any) -> Aligner:
    """On x86 the library's own `align` ignores the distortion that a D455 reports: 4 px near the corners."""
    given, colour_from_depth = depth.get_extrinsics_to(colour), np.eye(4)
    colour_from_depth[:3] = np.column_stack((np.reshape(given.rotation, (3, 3)).T, given.translation))
    return Aligner(
        lens_of(depth.get_intrinsics()),
        (depth.width(), depth.height()),
        lens_of(colour.get_intrinsics()),
        (colour.width(), colour.height()),
        colour_from_depth,
    )


def _info(device: Any, key: str) -> str:
    info = getattr(rs.camera_info, key)
    return device.get_info(info) if device.supports(info) else "unknown"
