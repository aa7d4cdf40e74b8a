import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from arm_rig import ArmRig
from lone_camera import next_frame, opened
from pydantic import ValidationError
from rig import Rig
from zenrig.core.errors import DeviceError
from zenrig.core.messages import topics
from zenrig.hal.drivers.video import Video
from zenrig.hal.drivers.webcam import LINUX, Webcam

on_linux = pytest.mark.skipif(not LINUX, reason="it is about Video4Linux")


def filmed(path, images, rate_hz):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), rate_hz, images[0].shape[1::-1])
    for rgb in images:
        writer.write(rgb[..., ::-1].copy())
    writer.release()
    return str(path)


@pytest.fixture
def ten_frames(tmp_path):
    """A second of ever brighter red."""
    return filmed(
        tmp_path / "né 1%d.avi", [np.full((48, 64, 3), (20 * n, 0, 0), np.uint8) for n in range(10)], 10
    )


def playing(stream_hz, **params):
    changes = {
        "camera": {"driver": "video", "params": params},
        "nodes": {"camera": {"params": {"stream_hz": stream_hz}}},
    }
    return Rig(nodes=["camera", "tags"], changes=changes)


@pytest.mark.parametrize("loop", [False, True])
def test_a_video_plays_at_its_own_rate_and_then_ends_or_loops(ten_frames, loop):
    rig = playing(30, file=ten_frames, loop=loop)
    frames, troubles = rig.collect(topics.CAMERA), rig.collect(topics.DEVICES)
    rig.run(2.5 if loop else 12)
    assert [round(frame.rgb[9, 9, 0] / 20) for frame in frames] == [n % 10 for n in range(25 if loop else 10)]
    assert np.diff([frame.stamp_s for frame in frames]) == pytest.approx(0.1, abs=0.002) and not troubles


def test_only_the_frames_that_are_wanted_are_decoded(ten_frames, monkeypatch):
    developed, develop = [], Video.develop
    monkeypatch.setattr(Video, "develop", lambda camera: developed.append(1) or develop(camera))
    camera = {"overhead": {"driver": "video", "params": {"file": ten_frames, "loop": True}}}
    idle = {"overhead": {"use": "arm_camera", "params": {"idle_hz": 0}}}
    rig = ArmRig(nodes=["overhead"], changes={"cameras": camera, "nodes": idle})
    rig.run(2)
    assert not developed
    rig.look()
    rig.run(2)
    assert len(developed) == 1


def test_a_tag_in_a_video_is_found_where_it_stands(tmp_path):
    image, tags = (
        np.full((480, 640), 255, np.uint8),
        cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11),
    )
    image[200:280, 380:460] = cv2.aruco.generateImageMarker(tags, 7, 80)
    file = filmed(tmp_path / "tag.avi", [np.dstack([image] * 3)] * 3, 5)
    rig = playing(5, file=file, intrinsics={"fx_px": 500, "fy_px": 500, "cx_px": 319.5, "cy_px": 239.5})
    sightings = rig.collect(topics.TAGS)
    assert rig.run(1, until=lambda: sightings)
    (tag,), range_m = sightings[0].tags, rig.setup.world.site.landmarks.tag_size_m * 500 / 80
    assert tag.id == 7 and tag.base_from_tag[:2] == pytest.approx((0.18 + range_m, -range_m / 5), abs=0.03)


@pytest.mark.parametrize(("name", "cause"), [("none.mp4", "is not a file"), ("text.mp4", "can't be read")])
def test_a_bad_video_is_named(tmp_path, name, cause):
    (tmp_path / "text.mp4").write_text("not a video")
    with pytest.raises(DeviceError, match=cause), opened(Video, file=str(tmp_path / name)):
        pass


def test_a_webcam_is_never_a_url():
    with pytest.raises(ValidationError, match="never a URL"):
        Webcam.Params(device="rtsp://camera.invalid/stream")


class StandInCapture:
    """In place of OpenCV's Video4Linux backend: a camera that has only 320x240."""

    def __init__(self, frames):
        self.left, self.settings = frames, {}

    def isOpened(self):
        return True

    def set(self, key, value):
        self.settings[key] = value

    def get(self, key):
        own = {cv2.CAP_PROP_FRAME_WIDTH: 320, cv2.CAP_PROP_FRAME_HEIGHT: 240}
        return (self.settings | own | {cv2.CAP_PROP_POS_MSEC: 5e6 - self.left * 1000 / 30})[key]

    def grab(self):
        self.left -= 1
        return self.left >= 0

    def retrieve(self):
        return self.left % 7 != 0, np.full((240, 320, 3), (0, 0, 255), np.uint8)


@pytest.fixture
def node():
    """A character device of the test's own."""
    ends = os.openpty()
    yield os.ttyname(ends[1])
    for end in ends:
        os.close(end)


@on_linux
def test_a_webcam_has_the_size_that_it_grants(monkeypatch, node):
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: StandInCapture(9))
    with opened(Webcam, device=node, field_of_view_rad=np.pi / 2) as driver:
        frame, (size, encoding, _) = next_frame(driver), driver.examine()
    assert (
        frame.rgb[0, 0].tolist() == [255, 0, 0] and "320x240" in size.finding and "MJPG" in encoding.finding
    )
    assert (frame.intrinsics.fx_px, frame.intrinsics.cy_px) == pytest.approx((160, 119.5))
    with (
        pytest.raises(DeviceError, match="don't hold"),
        opened(Webcam, device=node, intrinsics=frame.intrinsics),
    ):
        pass


@on_linux
def test_a_webcam_outlives_damaged_frames_and_says_when_it_is_gone(monkeypatch, node):
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: StandInCapture(61))
    rig = Rig(nodes=["camera"], changes={"camera": {"driver": "webcam", "params": {"device": node}}})
    frames, reports = rig.collect(topics.CAMERA), rig.collect(topics.DEVICES)
    assert rig.run(3, until=lambda: reports)
    assert 10 <= len(frames) <= 11 and "disconnected" in reports[0].cause
    assert rig.run(2, until=lambda: not reports[-1].cause)
    assert rig.now_s - frames[-1].stamp_s == pytest.approx(1 / 30, abs=0.002)


@on_linux
def test_frames_that_waited_in_a_webcams_buffers_are_dropped(monkeypatch, node):
    capture = StandInCapture(1000)
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture)
    changes = {"camera": {"driver": "webcam", "params": {"device": node}}}
    rig = Rig(nodes=["camera"], changes=changes)
    rig.run(0.5)
    rig.hosts["camera"].node.camera.period_s, ages_s = 1.0, []
    rig.run(1 / 30)
    del rig.hosts["camera"].node.camera.period_s
    rig.watch(topics.CAMERA, lambda frame: ages_s.append(rig.now_s - frame.stamp_s))
    rig.run(1.03)
    capture.left -= 29
    rig.run(0.5)
    assert ages_s and max(ages_s) < 0.15


@on_linux
def test_a_webcam_that_cant_be_opened_says_why(monkeypatch, node, tmp_path):
    def cause(device):
        with pytest.raises(DeviceError) as refusal, opened(Webcam, device=str(device)):
            pass
        return str(refusal.value)

    def forbid(*_):
        raise PermissionError

    assert "is not there" in cause(tmp_path / "video0") and "driver: video" in cause(Path(__file__))
    assert "metadata node" in cause(node)
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: StandInCapture(0))
    assert "another program" in cause(node)
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", forbid)
        assert "usermod -aG video" in cause(node)
