"""The camera here is a stand-in of ours. The tests that take `sdk` need the real SDK, with no camera."""

import importlib
import sys
from types import SimpleNamespace as Thing
from unittest.mock import MagicMock

import cv2
import numpy as np
import pytest
from lone_camera import next_frame, opened
from zenrig.core.errors import ConfigError, DeviceError

MODULE = "zenrig.hal.drivers.orbbec"
BEND = {"k1": 0.21, "k2": -0.05, "p1": 0.001, "p2": -0.002, "k3": 0.01, "k4": 0.12, "k5": 0.02, "k6": 0.0}


@pytest.fixture(autouse=True)
def forget_the_driver():
    yield
    sys.modules.pop(MODULE, None)


@pytest.fixture
def sdk():
    return pytest.importorskip("pyorbbecsdk")


def giving(**results):
    return Thing(**{name: lambda *_, result=result: result for name, result in results.items()})


def profiles(format, size):
    profile = giving(
        get_format=format,
        get_width=size[0],
        get_height=size[1],
        get_fps=30,
        get_intrinsic=Thing(fx=60, fy=60, cx=size[0] / 2, cy=size[1] / 2),
        get_distortion=Thing(model=Thing(name="NONE"), **BEND),
        get_extrinsic_to=Thing(rot=np.eye(3), transform=np.array([50.0, 0, 0])),
    )
    return giving(get_count=1, get_stream_profile_by_index=giving(as_video_stream_profile=profile))


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    ob = MagicMock(OBError=OSError, __file__=str(tmp_path / "__init__.py"))
    (tmp_path / "OrbbecSDKConfig.xml").write_text(
        "<Config><Log><FileLogLevel/></Log><Memory><PipelineFrameQueueSize/></Memory>"
        "<Device><EnumerateNetDevice>true</EnumerateNetDevice></Device></Config>"
    )
    monkeypatch.setitem(sys.modules, "pyorbbecsdk", ob)
    units = ob.Context().query_devices()
    units.get_count.return_value, units.get_device_serial_number_by_index.return_value = 1, "AY1"
    units.get_device_by_serial_number().get_device_info().get_connection_type.return_value = "USB2.1"
    ob.Pipeline().get_stream_profile_list = {
        ob.OBSensorType.COLOR_SENSOR: profiles(ob.OBFormat.MJPG, (64, 48)),
        ob.OBSensorType.DEPTH_SENSOR: profiles(ob.OBFormat.Y16, (64, 40)),
    }.get
    return ob


def test_a_stand_in_gives_aligned_metres_and_is_then_unplugged(stand_in):
    counts = np.zeros((40, 64), np.uint16)
    counts[20, 32] = 2500
    depth = giving(get_data=counts.view(np.uint8).ravel(), get_depth_scale=0.2, get_width=64, get_height=40)
    jpeg = cv2.imencode(".jpg", np.full((48, 64, 3), (0, 0, 250), np.uint8))[1]
    damaged, whole = (
        giving(get_color_frame=giving(get_data=data, get_timestamp_us=7e6), get_depth_frame=depth)
        for data in (jpeg[:20], jpeg)
    )
    stand_in.Pipeline().wait_for_frames.side_effect = [None, damaged, whole, None]
    with opened(importlib.import_module(MODULE).Orbbec, width_px=64, height_px=48) as driver:
        frame = next_frame(driver)
        assert frame.rgb[0, 0].argmax() == 0 and "USB 3" in driver.examine()[1].fix
        assert np.argwhere(frame.depth_m).tolist() == [[24, 38]] and frame.depth_m.max() == 0.5
        stand_in.Context().query_devices().get_count.return_value = 0
        with pytest.raises(DeviceError, match="disconnected"):
            driver.read()


def test_without_the_sdk_the_error_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyorbbecsdk", None)
    with pytest.raises(ConfigError, match="pip install --no-deps pyorbbecsdk2"):
        importlib.import_module(MODULE)


def test_the_real_sdk_looks_for_the_camera_and_leaves_no_log(sdk, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with (
        pytest.raises(DeviceError, match="plug"),
        opened(importlib.import_module(MODULE).Orbbec, serial="none"),
    ):
        pass
    assert not list(tmp_path.iterdir())


def test_the_lens_projects_as_the_real_sdk_does(sdk):
    pinhole, bend, still, point = (
        sdk.OBCameraIntrinsic(),
        sdk.OBCameraDistortion(),
        sdk.OBExtrinsic(),
        sdk.OBPoint3f(),
    )
    pinhole.fx, pinhole.fy, pinhole.cx, pinhole.cy = 460, 452, 322, 236
    still.rot, bend.model = np.eye(3, dtype=np.float32), sdk.OBCameraDistortionModel.BROWN_CONRADY
    for name, value in BEND.items():
        setattr(bend, name, value)
    lens = importlib.import_module(MODULE).lens_of(
        giving(get_intrinsic=pinhole, get_distortion=bend, get_width=640, get_height=480)
    )
    for xyz in np.random.default_rng(0).uniform((-600, -450, 1000), (600, 450, 1000), (20, 3)):
        point.x, point.y, point.z = xyz
        theirs = sdk.transformation3dto2d(point, pinhole, bend, still)
        ours = cv2.projectPoints(
            xyz[None], np.zeros(3), np.zeros(3), lens.matrix(), np.array(lens.distortion)
        )[0]
        assert ours.ravel() == pytest.approx((theirs.x, theirs.y), abs=0.1)
