import numpy as np
import pytest
from zenrig.core.messages.sensors import Intrinsics
from zenrig.core.space import apply, pose_from
from zenrig.core.vision.table_plane import fit_table, levelled, table_frame
from zenrig.core.vision.view import View, deproject, pixel_rays

LENS = Intrinsics(fx_px=150, fy_px=160, cx_px=82.5, cy_px=57, distortion=(0.12, -0.2, 0.002, -0.003, 0.08))
POSE = pose_from((0.1, 0, 0.5), (2.6, 0.05, 1.0))


def table_depth_m(pose=POSE):
    return (-pose[2, 3] / (pixel_rays(LENS, 120, 160) @ pose[2, :2] + pose[2, 2])).astype(np.float32)


def test_deprojection_is_librealsenses():
    rs = pytest.importorskip("pyrealsense2", exc_type=ImportError)  # it needs libusb
    theirs = rs.intrinsics()
    theirs.width, theirs.height, theirs.model = 160, 120, rs.distortion.brown_conrady
    theirs.fx, theirs.fy, theirs.ppx, theirs.ppy, theirs.coeffs = 150, 160, 82.5, 57, list(LENS.distortion)
    depth_m = np.random.default_rng(0).uniform(0.2, 2, (120, 160)).astype(np.float32)
    expected_m = [
        rs.rs2_deproject_pixel_to_point(theirs, [u, v], depth_m[v, u])
        for v in range(0, 120, 7)
        for u in range(0, 160, 7)
    ]
    assert deproject(depth_m, LENS, 7)[0] == pytest.approx(np.array(expected_m), abs=1e-5)


def test_a_hole_is_never_a_point():
    points_m, valid = deproject(np.array([[0, np.nan, np.inf, -1, 0.5]], np.float32), LENS)
    assert points_m[:, 2].tolist() == [0.5] and valid.tolist() == [[False] * 4 + [True]]


def test_projection_undoes_deprojection():
    view = View(np.zeros((120, 160, 3), np.uint8), table_depth_m(), LENS, POSE)
    pixels, _ = view.project(apply(POSE, deproject(view.depth_m, LENS)[0]))
    assert pixels == pytest.approx(np.argwhere(view.depth_m > 0)[:, ::-1], abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_the_table_is_found_among_clutter_and_levels_the_pose(seed):
    rng = np.random.default_rng(seed)
    depth_m = table_depth_m() + rng.normal(0, 0.001, (120, 160))
    depth_m[:, :50] -= rng.uniform(0.01, 0.05, (120, 1))
    depth_m[rng.random((120, 160)) < 0.1] = 0
    told = pose_from((0, 0, 0.01)) @ POSE @ pose_from(rpy_rad=(0.02, -0.02, 0))
    assert levelled(told, fit_table(depth_m, LENS, told), about_table=False)[2] == pytest.approx(
        POSE[2], abs=0.003
    )
    assert table_frame(fit_table(depth_m, LENS))[2] == pytest.approx(POSE[2], abs=0.003)


def test_a_plane_far_from_the_mounts_is_not_the_table():
    assert fit_table(table_depth_m(pose_from((0, 0, -0.05)) @ POSE), LENS, POSE) is None
