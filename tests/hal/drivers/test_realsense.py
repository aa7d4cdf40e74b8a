import cv2
import numpy as np
import pytest

rs = pytest.importorskip("pyrealsense2")

from arm_rig import ArmRig  # noqa: E402
from lone_camera import next_frame, opened  # noqa: E402
from software_realsense import SoftwareRealSense, plug_in, rs_lens  # noqa: E402
from zenrig.core.errors import DeviceError  # noqa: E402
from zenrig.core.messages import topics  # noqa: E402
from zenrig.hal.drivers.realsense import RealSense  # noqa: E402

BEND = (-0.11, 0.066, -0.002, 0.003, -0.021)
SMALL = rs_lens(64, 48, 50, 50, 32, 24)
SIZE = {"width_px": 64, "height_px": 48}


def numbered(number):
    return np.full((48, 64, 3), (number, 0, 0), np.uint8), np.full((48, 64), 1 + number / 100)


@pytest.mark.parametrize(
    ("model", "unit_m"),
    [("inverse_brown_conrady", 0.001), ("brown_conrady", 0.00025), ("modified_brown_conrady", 0.0001)],
)
def test_aligned_depth_gives_the_points_that_librealsense_does(monkeypatch, model, unit_m):
    colour = rs_lens(320, 240, 230, 212, 164, 117, BEND, model)
    depth = rs_lens(424, 240, 200, 195, 210, 121, model="brown_conrady")
    camera = SoftwareRealSense(colour, depth, unit_m, baseline_m=0.05, turn_rad=(0.01, -0.02, 0.015))
    plug_in(monkeypatch, camera)
    patches = {(90, 40): 0.9, (200, 120): 0.4, (305, 200): 0.7, (310, 35): 1.2}
    depth_m = np.full((240, 424), 2.0)
    for (u, v), z_m in patches.items():
        depth_m[v - 7 : v + 8, u - 7 : u + 8] = z_m
    with opened(RealSense, width_px=320, height_px=240) as driver:
        camera.send(np.zeros((240, 320, 3), np.uint8), depth_m)
        frame = next_frame(driver)
    lens = frame.intrinsics
    for pixel, z_m in patches.items():
        point_m = rs.rs2_deproject_pixel_to_point(depth, pixel, z_m)
        point_m = rs.rs2_transform_point_to_point(camera.colour_from_depth, point_m)
        rows, columns = np.nonzero(np.abs(frame.depth_m - z_m) < 0.08)
        assert (columns.mean(), rows.mean()) == pytest.approx(
            rs.rs2_project_point_to_pixel(colour, point_m), abs=0.75
        )
        pixels = np.column_stack((columns, rows)).astype(float)[:, None]
        rays = cv2.undistortPoints(pixels, lens.matrix(), np.array(lens.distortion))[:, 0]
        found_m = np.column_stack((rays, np.ones(len(rays)))) * frame.depth_m[rows, columns, None]
        assert found_m.mean(axis=0) == pytest.approx(point_m, abs=0.003 * z_m)


def test_a_reader_that_pauses_gets_the_newest_pair_with_its_age(monkeypatch):
    plug_in(monkeypatch, camera := SoftwareRealSense(SMALL))
    with opened(RealSense, **SIZE) as driver:
        for number in range(12):
            camera.send(*numbered(number), delay_ms=45)
        shot, frame = driver.grab(), driver.develop()
    assert shot.age_s == pytest.approx(0.045, abs=0.001)
    assert frame.rgb[24, 32, 0] == 11 and frame.depth_m[24, 32] == pytest.approx(1.11)


@pytest.mark.parametrize(("name", "code"), [("bgr8", cv2.COLOR_RGB2BGR), ("yuyv", cv2.COLOR_RGB2YUV_YUYV)])
def test_colour_comes_out_as_rgb(monkeypatch, name, code):
    plug_in(monkeypatch, camera := SoftwareRealSense(SMALL, colour_format=name))
    rgb, depth_m = numbered(200)
    with opened(RealSense, **SIZE) as driver:
        camera.send(cv2.cvtColor(rgb, code), depth_m)
        assert np.allclose(next_frame(driver).rgb, rgb.astype(int), atol=3)


def test_the_serial_number_chooses_and_chance_never_does(monkeypatch):
    cameras = SoftwareRealSense(SMALL, serial="111"), SoftwareRealSense(SMALL, serial="222", usb="2.1")
    plug_in(monkeypatch, *cameras)
    with opened(RealSense, serial=222, **SIZE) as driver:
        about, connection = driver.examine()
    assert "222" in about.finding and "USB 3" in connection.fix
    refusals = {None: 'one of "111", "222"', "333": "333 is not there", "222": "on USB 2 .* 64x48 at 30 Hz"}
    for serial, cause in refusals.items():
        with pytest.raises(DeviceError, match=cause), opened(RealSense, serial=serial):
            pass


def test_unplugging_is_named_and_the_camera_comes_back(monkeypatch):
    monkeypatch.setattr("zenrig.hal.drivers.realsense.WAIT_MS", 1)
    units = plug_in(monkeypatch, camera := SoftwareRealSense(SMALL))
    rig = ArmRig(
        nodes=["overhead"], changes={"cameras": {"overhead": {"driver": "realsense", "params": SIZE}}}
    )
    reports = rig.collect(topics.DEVICES)
    rig.run(0.1)
    units.clear()
    rig.run(1.5)
    assert reports[0].device == "overhead camera" and "disconnected" in reports[0].cause
    assert "no RealSense is plugged in" in reports[-1].cause
    units.append(camera.device)
    assert rig.run(2, until=lambda: rig.hosts["overhead"].node.camera.connected)
    camera.send(*numbered(1))
    rig.run(0.1)
    assert not reports[-1].cause
    rig.close()


def test_a_recording_plays_every_frame_in_order_and_then_ends_or_loops(tmp_path):
    file = SoftwareRealSense(SMALL).record(tmp_path / "six.db3", map(numbered, range(6)))
    with opened(RealSense, file=file, loop=True) as driver:
        frames = [next_frame(driver) for _ in range(8)]
    assert [frame.rgb[0, 0, 0] for frame in frames] == [0, 1, 2, 3, 4, 5, 0, 1]
    assert all(frame.depth_m[24, 32] == pytest.approx(1 + frame.rgb[0, 0, 0] / 100) for frame in frames)
    with opened(RealSense, file=file, depth=False) as driver:
        assert all(next_frame(driver).depth_m is None for _ in range(6))
        with pytest.raises(DeviceError, match="has ended"):
            next_frame(driver)


@pytest.mark.parametrize(("content", "cause"), [(None, "is not a file"), (b"text", "can't be played")])
def test_a_bad_recording_is_named(tmp_path, content, cause):
    if content:
        (tmp_path / "bad.db3").write_bytes(content)
    with pytest.raises(DeviceError, match=cause), opened(RealSense, file=str(tmp_path / "bad.db3")):
        pass
