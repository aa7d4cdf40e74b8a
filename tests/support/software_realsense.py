"""A RealSense made of librealsense's own software device, which can be plugged in or recorded."""

from types import SimpleNamespace

import cv2
import numpy as np
import pyrealsense2 as rs


def rs_lens(width, height, fx, fy, cx, cy, coeffs=(0.0,) * 5, model="inverse_brown_conrady"):
    lens = rs.intrinsics()
    lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = width, height, fx, fy, cx, cy
    lens.model, lens.coeffs = getattr(rs.distortion, model), list(coeffs)
    return lens


class SoftwareRealSense:
    """The depth sensor sits `baseline_m` to the right of the colour sensor."""

    def __init__(
        self,
        colour,
        depth=None,
        unit_m=0.001,
        baseline_m=0.0,
        turn_rad=(0.0, 0.0, 0.0),
        serial="0123",
        usb="3.2",
        rate_hz=30,
        colour_format="rgb8",
    ):
        self.device, self.unit_m, self.rate_hz, self.sent = rs.software_device(), unit_m, rate_hz, []
        self.device.register_info(rs.camera_info.serial_number, serial)
        self.device.register_info(rs.camera_info.usb_type_descriptor, usb)
        self.sensors, self.profiles = [], []
        self._add("Stereo Module", rs.stream.depth, rs.format.z16, 2, depth or colour)
        self._add(
            "RGB Camera",
            rs.stream.color,
            getattr(rs.format, colour_format),
            2 if colour_format == "yuyv" else 3,
            colour,
        )
        self.sensors[0].add_read_only_option(rs.option.depth_units, unit_m)
        self.colour_from_depth = colour_from_depth = rs.extrinsics()
        colour_from_depth.rotation = cv2.Rodrigues(np.array(turn_rad))[0].ravel().tolist()
        colour_from_depth.translation = [baseline_m, 0, 0]
        self.profiles[0].register_extrinsics_to(self.profiles[1], colour_from_depth)
        self.device.create_matcher(rs.matchers.default)

    def _add(self, name, kind, format, bytes_per_pixel, lens):
        stream = rs.video_stream()
        stream.type, stream.fmt, stream.bpp, stream.uid = kind, format, bytes_per_pixel, len(self.sensors)
        stream.width, stream.height, stream.fps, stream.intrinsics = (
            lens.width,
            lens.height,
            self.rate_hz,
            lens,
        )
        self.sensors.append(self.device.add_sensor(name))
        self.profiles.append(self.sensors[-1].add_video_stream(stream).as_video_stream_profile())

    def send(self, rgb, depth_m, delay_ms=None):
        """With a delay, the frames are stamped in global time, and say when they arrived."""
        stamp_ms = 1e6 + len(self.sent) * 1000 / self.rate_hz
        images = np.rint(depth_m / self.unit_m).astype(np.uint16), np.ascontiguousarray(rgb)
        self.sent.append(stamp_ms)
        for sensor, profile, image in zip(self.sensors, self.profiles, images, strict=True):
            frame = rs.software_video_frame()
            frame.pixels, frame.stride, frame.bpp = image, image.strides[0], image.strides[1]
            frame.timestamp, frame.frame_number, frame.profile = stamp_ms, len(self.sent), profile
            frame.domain, frame.depth_units = rs.timestamp_domain.hardware_clock, self.unit_m
            if delay_ms is not None:
                frame.domain = rs.timestamp_domain.global_time
                sensor.set_metadata(rs.frame_metadata_value.time_of_arrival, round(stamp_ms + delay_ms))
            sensor.on_video_frame(frame)

    def record(self, path, frames):
        recorder = rs.recorder(str(path), self.device)
        for sensor in recorder.query_sensors():
            sensor.open(sensor.get_stream_profiles())
            sensor.start(lambda frame: None)
        for rgb, depth_m in frames:
            self.send(rgb, depth_m)
        for sensor in recorder.query_sensors():
            sensor.stop()
            sensor.close()
        return str(path)


def recorded(path, frames, **settings):
    """Of frames whose depth is aligned already."""
    lens, (height, width) = frames[0].intrinsics, frames[0].depth_m.shape
    given = rs_lens(
        width, height, lens.fx_px, lens.fy_px, lens.cx_px, lens.cy_px, lens.distortion, "brown_conrady"
    )
    return SoftwareRealSense(given, **settings).record(path, [(frame.rgb, frame.depth_m) for frame in frames])


def plug_in(monkeypatch, *cameras):
    """The library lists no software device, so only that list is a stand-in."""
    units = [camera.device for camera in cameras]
    monkeypatch.setattr(rs, "context", lambda settings: SimpleNamespace(query_devices=lambda: units))
    return units
