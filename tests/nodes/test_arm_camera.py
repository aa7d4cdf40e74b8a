import cv2
import mujoco
import numpy as np
import pytest
from arm_rig import ArmRig
from zenrig.core.calibration.targets import TABLE_TARGET, charuco_board, corners_m
from zenrig.core.messages import topics
from zenrig.core.messages.calibration import TargetWanted
from zenrig.core.space import inverse
from zenrig.core.table import Item

ITEMS = [
    Item(name="cube", colour="red", pose=(0.2, 0.1, 0.4)),
    Item(name="can", shape="cylinder", colour="blue", size_m=(0.04, 0.04, 0.06), pose=(0.25, -0.05, 0)),
    Item(name="tray", shape="tray", colour="green", pose=(0.08, -0.2, 1)),
]
EXACT = {"depth_noise_m": 0, "depth_step_m": 1e-6, "holes": 0, "edge_holes": 0}
MOUNTS = {
    "overhead": {},
    "front": {"xyz_m": [0.6, 0.1, 0.3], "looks_at_m": [0.1, 0, 0.05]},
    "wrist": {"on": "tool", "xyz_m": [0, 0.05, -0.15], "looks_at_m": [0, 0, 0.1], "up": [0, 1, 0]},
}


def filming(camera="overhead", items=ITEMS, seed=0, idle_hz=0, mount=None, **sensor):
    changes = {
        "cameras": {camera: {"driver": "sim", "params": sensor} | MOUNTS[camera] | (mount or {})},
        "nodes": {camera: {"use": "arm_camera", "params": {"idle_hz": idle_hz}}},
    }
    return ArmRig("so101", items, ["arm_simulator", camera], changes, seed)


def project(points_m, optical_from_base, lens):
    turn = cv2.Rodrigues(optical_from_base[:3, :3])[0]
    shift_m, bend = optical_from_base[:3, 3], np.array(lens.distortion)
    return cv2.projectPoints(np.array(points_m, float), turn, shift_m, lens.matrix(), bend)[0][:, 0]


@pytest.mark.parametrize("camera", MOUNTS)
def test_depth_equals_that_of_mujocos_own_rays(camera):
    rig = filming(camera, **EXACT)
    frame, physics = rig.look(camera), rig.hosts["arm_simulator"].node.physics
    pose = (rig.tool_pose() if camera == "wrist" else np.eye(4)) @ rig.true_mount(camera)
    pixels = np.random.default_rng(0).integers(1, (639, 479), (3000, 2))
    lens, hit = frame.intrinsics, np.zeros(1, np.int32)
    rays = cv2.undistortPoints(pixels[:, None].astype(float), lens.matrix(), np.array(lens.distortion))
    wrong, geoms = 0, set()
    for (column, row), ray in zip(pixels, rays[:, 0], strict=True):
        way = pose[:3, :3] @ (*ray, 1)
        depth_m = mujoco.mj_ray(physics.model, physics.data, pose[:3, 3].copy(), way, None, 1, -1, hit)
        wrong += abs(frame.depth_m[row, column] - depth_m * (0.07 < depth_m < 3)) > 2e-4
        geoms.add(hit[0])
    assert wrong <= 5 and len(geoms) >= 3


def test_an_item_has_its_colour_where_opencv_projects_it():
    rig = filming()
    frame = rig.look()
    tops = project([(0.2, 0.1, 0.03), (0.25, -0.05, 0.06)], inverse(rig.true_mount()), frame.intrinsics)
    assert [frame.rgb[round(row), round(column)].argmax() for column, row in tops] == [0, 2]
    assert frame.intrinsics.fx_px != frame.intrinsics.fy_px and any(frame.intrinsics.distortion)


def test_depth_has_steps_holes_and_noise_that_grows_with_the_square_of_the_distance():
    spreads_m = []
    for height_m in (0.7, 1.4):
        rig = filming(items=(), mount={"xyz_m": [0.22, 0, height_m]})
        first, second = rig.look(), rig.look()
        near, again = first.depth_m[300:], second.depth_m[300:]
        assert np.abs(near * 1000 - np.rint(near * 1000)).max() < 1e-3
        assert 0.005 < (near == 0).mean() < 0.03
        assert 1 < np.std(first.rgb.astype(float) - second.rgb) < 6
        spreads_m.append(np.std((near - again)[(near > 0) & (again > 0)]))
    assert spreads_m[1] / spreads_m[0] == pytest.approx(4, rel=0.1)


def test_a_webcam_has_no_depth():
    assert filming(depth=False).look().depth_m is None


def test_the_mount_is_off_by_the_same_in_every_run():
    rig = filming(**EXACT)
    error = inverse(rig.setup.robot.cameras["overhead"].mount_from_optical()) @ rig.true_mount()
    assert np.linalg.norm(error[:3, 3]) == pytest.approx(0.004)
    assert np.linalg.norm(cv2.Rodrigues(error[:3, :3])[0]) == pytest.approx(0.009, rel=0.01)
    assert np.array_equal(rig.look().depth_m, filming(seed=1, **EXACT).look().depth_m)


def test_frames_come_at_the_idle_rate_and_when_asked_for():
    for idle_hz, count in ((0, 0), (0.5, 3)):
        rig = filming(idle_hz=idle_hz, width_px=64, height_px=48)
        frames = rig.collect(topics.CAMERAS)
        rig.run(5)
        assert len(frames) == count
        assert 5 < rig.look().stamp_s < 5.03


def test_a_printed_board_has_its_corners_to_a_fraction_of_a_pixel():
    rig = filming(items=(), mount={"xyz_m": [0.3, 0.1, 0.4]}, distortion=[0] * 5)
    rig.publish(topics.TARGET_WANTED, TargetWanted(target=TABLE_TARGET, on="table"))
    frame = rig.look()
    pixels, ids, _, _ = cv2.aruco.CharucoDetector(charuco_board(TABLE_TARGET)).detectBoard(frame.rgb)
    flat_m = corners_m(TABLE_TARGET)[ids.ravel(), None, :2]
    fitted = cv2.perspectiveTransform(flat_m, cv2.findHomography(flat_m, pixels)[0])
    assert len(ids) == 30 and np.linalg.norm(fitted[:, 0] - pixels.reshape(-1, 2), axis=1).mean() < 0.12


@pytest.mark.parametrize("stream_hz", [10, 15])
def test_a_stream_keeps_its_rate(stream_hz):
    nodes = {"overhead": {"params": {"stream_hz": stream_hz}}}
    changes = {"cameras": {"overhead": {"params": {"width_px": 64, "height_px": 48}}}, "nodes": nodes}
    rig = ArmRig("so101", (), ["arm_simulator", "overhead"], changes)
    frames = rig.collect(topics.CAMERAS)
    rig.run(2)
    assert len(frames) == pytest.approx(2 * stream_hz, abs=1)
    assert np.diff([frame.stamp_s for frame in frames]) == pytest.approx(1 / stream_hz, abs=0.021)
