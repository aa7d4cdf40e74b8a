"""Intel RealSense D400, live or from a recording."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyrealsense2

from ...core.errors import DeviceError
from ...core.messages.sensors import Frame, Intrinsics
from ...core.vision.depth import Aligner
from ...core.vision.pinhole import fitted_lens
from ..depth_camera import USB_3, DepthParams, Mode, choose_mode, choose_serial
from ..examination import Check
from ..streaming import FileName, Grabbed, Shot, StreamingCamera

rs: Any = pyrealsense2

USB_ONLY = '{"dds": {"enabled": false}}'  # no search for cameras on the network
COLOUR, DEPTH = rs.stream.color, rs.stream.depth
# The later is preferred. YUYV is the sensor's own, so the library need not convert frames that nobody wants.
FORMATS = (rs.format.z16, rs.format.bgr8, rs.format.rgb8, rs.format.yuyv)
TO_RGB = {rs.format.bgr8: cv2.COLOR_BGR2RGB, rs.format.yuyv: cv2.COLOR_YUV2RGB_YUYV}
WAIT_MS, FILE_WAIT_MS = 250, 20
MAX_QUEUED = 16  # more frames than a recording's player has under way
MAX_AGE_S = 0.5
UDEV = "install librealsense's udev rules, 99-realsense-libusb.rules"


class RealSense(StreamingCamera):
    class Params(DepthParams):
        file: FileName | None = None  # a recording, in place of the camera
        loop: bool = False

    started: tuple[Any, ...] = ()  # sensors

    @property
    def from_file(self) -> bool:
        return self.params.file is not None

    def open(self) -> None:
        self.closed = False
        try:
            self._start(rs.context(USB_ONLY))
        except Exception as error:
            self.close()
            raise DeviceError(self._refusal(error)) from None

    def grab(self) -> Grabbed:
        """The syncer gives frames singly when it finds no match. Of a camera's, only the newest count."""
        while not self._has_a_pair():
            ended = self.from_file and self.unit.current_status() == rs.playback_status.stopped
            came, frames = self.syncer.try_wait_for_frames(FILE_WAIT_MS if self.from_file else WAIT_MS)
            if not came:
                return self._explain_silence(ended)
            fresh = {frame.get_profile().stream_type(): frame for frame in frames}
            while not self.from_file and (frames := self.syncer.poll_for_frames()):
                fresh |= {frame.get_profile().stream_type(): frame for frame in frames}
            repeated = fresh.keys() <= self.waiting.keys()
            self.waiting |= fresh
            if repeated and not self._has_a_pair():  # the other stream may have stopped
                return None
        self.pair, self.waiting = self.waiting, {}
        colour, arrival = self.pair[COLOUR], rs.frame_metadata_value.time_of_arrival
        stamp_s = colour.get_timestamp() / 1000
        on_host_time = colour.get_frame_timestamp_domain() == rs.timestamp_domain.global_time
        if on_host_time and not self.from_file and colour.supports_frame_metadata(arrival):
            arrived_s = colour.get_frame_metadata(arrival) / 1000
            agree = 0 <= arrived_s - stamp_s < MAX_AGE_S  # the two clocks take some seconds to do so
            return Shot(stamp_s=arrived_s, age_s=arrived_s - stamp_s if agree else self.frame_s)
        return Shot(stamp_s=stamp_s, age_s=self.frame_s)

    def develop(self) -> Frame:
        rgb, depth_m = np.asarray(self.pair[COLOUR].get_data()), None
        if self.to_rgb is not None:
            rgb = cv2.cvtColor(rgb.view(np.uint8).reshape(*rgb.shape[:2], -1), self.to_rgb)
        if self.params.depth:
            depth = self.pair[DEPTH].as_depth_frame()
            counts = np.asarray(depth.get_data())
            depth_m = self.aligner.in_metres(counts, depth.get_units(), self.params.fill_holes)
        return Frame(rgb=rgb, depth_m=depth_m, intrinsics=self.lens)

    def examine(self) -> list[Check]:
        name, serial, firmware = (
            _info(self.unit, key) for key in ("name", "serial_number", "firmware_version")
        )
        checks = [Check("camera", f"{name}, serial number {serial}, firmware {firmware}")]
        if not self.from_file:
            usb = _info(self.unit, "usb_type_descriptor")
            checks.append(Check("connection", f"USB {usb}", USB_3 if self._on_usb_2() else ""))
        return checks

    def close(self) -> None:
        self.closed = True
        self._stop()

    def _stop(self) -> None:
        started, self.started = self.started, ()
        if started and self.from_file and self.unit.current_status() != rs.playback_status.stopped:
            # A sensor can't stop while the player waits to hand a frame over.
            self.unit.set_real_time(True)
            for _ in range(MAX_QUEUED):
                if not self.syncer.try_wait_for_frames(WAIT_MS // 2)[0]:
                    break
        for sensor in started:
            for release in (sensor.stop, sensor.close):
                with suppress(RuntimeError):  # it was unplugged, or its recording has ended
                    release()

    def _start(self, context: Any) -> None:
        self.syncer, self.waiting = rs.syncer(4), {}
        self.unit = self._load(context) if self.from_file else self._choose(context)
        sensors = [(sensor, sensor.get_stream_profiles()) for sensor in self.unit.query_sensors()]
        offered = [each for _, own in sensors for each in own]
        kinds = (COLOUR, DEPTH) if self.params.depth else (COLOUR,)
        self.streams = {kind: self._profile(kind, offered) for kind in kinds}
        colour = self.streams[COLOUR]
        self.to_rgb, self.lens = TO_RGB.get(colour.format()), lens_of(colour.get_intrinsics())
        self.frame_s = 1 / colour.fps()
        if self.params.depth:
            self.aligner = _aligner(self.streams[DEPTH], colour)
        for sensor, own in sensors:  # a D405 has one for both streams
            if chosen := [
                self.streams[kind] for kind in kinds if any(kind == each.stream_type() for each in own)
            ]:
                sensor.open(chosen)
                self.started += (sensor,)
        for sensor in self.started:
            sensor.start(self.syncer)
        if self.from_file:
            self.unit.resume()

    def _load(self, context: Any) -> Any:
        path = self.folder / Path(self.params.file).expanduser()
        if not path.is_file():
            raise DeviceError(f"{path} is not a file; set `file` to a RealSense recording")
        playback = context.load_device(str(path))
        playback.set_real_time(False)  # it would drop frames by the wall clock
        playback.pause()  # until both streams are started
        return playback

    def _choose(self, context: Any) -> Any:
        found = {_info(unit, "serial_number"): unit for unit in context.query_devices()}
        self.context, self.serial = context, choose_serial(found, self.params.serial, "RealSense", UDEV)
        return found[self.serial]

    def _profile(self, kind: Any, offered: list[Any]) -> Any:
        own = [each.as_video_stream_profile() for each in offered if each.stream_type() == kind]
        modes = {
            Mode(*_size(each), each.fps()): each
            for format in FORMATS
            for each in own
            if each.format() == format
        }
        stream = "depth" if kind == DEPTH else "colour"
        if not modes:
            fix = "set `depth: false`" if kind == DEPTH else "it needs a colour sensor, in RGB8, BGR8 or YUYV"
            raise DeviceError(f"it has no {stream}; {fix}")
        return modes[
            max(modes) if self.from_file else choose_mode(modes, stream, self.params, self._on_usb_2())
        ]

    def _on_usb_2(self) -> bool:
        return _info(self.unit, "usb_type_descriptor").startswith("2")

    def _has_a_pair(self) -> bool:
        if len(self.waiting) < len(self.streams):
            return False
        stamps_ms = [frame.get_timestamp() for frame in self.waiting.values()]
        # Stamps that are further apart than a second are on different clocks.
        return not 0.95 * self.frame_s < (max(stamps_ms) - min(stamps_ms)) / 1000 < 1

    def _explain_silence(self, ended: bool) -> Grabbed:
        if not self.from_file:
            serials = [_info(unit, "serial_number") for unit in self.context.query_devices()]
            if self.serial not in serials:
                raise DeviceError("it was disconnected; check its cable, and its hub's power")
        elif ended:
            if not self.params.loop:
                return "end"
            self._stop()
            self._start(rs.context(USB_ONLY))
            if self.closed:  # meanwhile, by another thread
                self._stop()
        return None

    def _refusal(self, error: Exception) -> str:
        text = str(error).lower()
        if isinstance(error, DeviceError):
            return str(error)
        if self.from_file:
            return f"{self.params.file} can't be played ({error}); set `file` to a RealSense recording"
        if "busy" in text:
            return "it is in use by another program; close that, such as realsense-viewer"
        if "permission" in text or "power state" in text:
            return f"it can't be opened ({error}); close other programs that use it, or {UDEV}"
        return f"it can't be started ({error}); unplug it and plug it in again"


def lens_of(given: Any) -> Intrinsics:
    """RealSense's models are not OpenCV's, so the coefficients are fitted to its library's projection."""
    pinhole = Intrinsics(fx_px=given.fx, fy_px=given.fy, cx_px=given.ppx, cy_px=given.ppy)
    if not any(given.coeffs):
        return pinhole

    def project(rays: np.ndarray) -> np.ndarray:
        return np.array([rs.rs2_project_point_to_pixel(given, ray) for ray in rays.tolist()])

    return fitted_lens(pinhole, (given.width, given.height), project)


def _aligner(depth: Any, colour: Any) -> Aligner:
    """On x86 the library's own `align` ignores the distortion that a D455 reports: 4 px near the corners."""
    given, colour_from_depth = depth.get_extrinsics_to(colour), np.eye(4)
    colour_from_depth[:3] = np.column_stack((np.reshape(given.rotation, (3, 3)).T, given.translation))
    return Aligner(
        lens_of(depth.get_intrinsics()),
        _size(depth),
        lens_of(colour.get_intrinsics()),
        _size(colour),
        colour_from_depth,
    )


def _size(mode: Any) -> tuple[int, int]:
    return mode.width(), mode.height()


def _info(unit: Any, key: str) -> str:
    info = getattr(rs.camera_info, key)
    return unit.get_info(info) if unit.supports(info) else "unknown"
