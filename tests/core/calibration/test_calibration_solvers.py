from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from zenrig.core.arm.model import ArmModel
from zenrig.core.calibration.hand_eye import solve_hand_eye, verify_hand_eye
from zenrig.core.calibration.homography import solve_homography
from zenrig.core.calibration.intrinsics import solve_intrinsics
from zenrig.core.calibration.quality import PoorSet, describe, passes
from zenrig.core.calibration.targets import HAND_TARGET, TABLE_TARGET, corners_m
from zenrig.core.messages.calibration import Sample, View
from zenrig.core.messages.sensors import Intrinsics
from zenrig.core.robot import load_robot
from zenrig.core.space import apply, inverse, pose_from

LENS = Intrinsics(fx_px=600, fy_px=612, cx_px=325, cy_px=236, distortion=(0.1, -0.15, 0.001, -0.001, 0))
CAMERA = pose_from((0.2, 0.03, 0.6), (3.0, 0.1, 0.4))
TARGET = pose_from((0.01, 0, 0.04), (1.5, 0, 1.6))


def pixels_of(points_m, lens=LENS):
    return cv2.projectPoints(points_m, np.zeros(3), np.zeros(3), lens.matrix(), np.array(lens.distortion))[0][
        :, 0
    ]


def sights(rng, count, tilts_rad=(0.5, 0.5, 1), spread_m=(0.12, 0.09, 0.08)):
    """Poses of a target that faces the camera."""
    for _ in range(count):
        pose = pose_from(rng.uniform(-1, 1, 3) * spread_m + (0, 0, 0.4), (np.pi, 0, 0))
        pose[:3, :3] = pose[:3, :3] @ Rotation.from_rotvec(rng.uniform(-1, 1, 3) * tilts_rad).as_matrix()
        yield pose


def view_of(rng, sight, target, scale=1.0):
    pixels = pixels_of(apply(sight, corners_m(target) * scale))
    return View(points_m=corners_m(target), pixels=pixels + rng.normal(0, 0.1, pixels.shape))


def samples(count=15, camera=CAMERA, on_wrist=False, target=HAND_TARGET, scale=1.0, seed=0, **spread):
    rng, made = np.random.default_rng(seed), []
    for sight in sights(rng, count, **spread):
        arm = camera @ sight @ inverse(TARGET)
        slop = pose_from(rng.normal(0, 0.0002, 3), rng.normal(0, 0.001, 3))
        tool = (inverse(arm) if on_wrist else arm) @ slop
        made.append(Sample(view=view_of(rng, sight, target, scale), base_from_tool=tool))
    return made


def miss_m(found, camera=CAMERA):
    """Of a point where the targets were."""
    return np.linalg.norm((found.estimate.mount_from_optical - camera) @ (0, 0, 0.4, 1))


@settings(derandomize=True, deadline=None, max_examples=6)
@given(st.tuples(*[st.sampled_from([0, 0.7, np.pi / 2, np.pi])] * 3), st.booleans(), st.integers(0, 99))
def test_the_camera_is_found_however_it_is_mounted(rpy_rad, on_wrist, seed):
    camera = pose_from((0.05, 0.03, 0.1), rpy_rad)
    found = solve_hand_eye(samples(15, camera, on_wrist, seed=seed), LENS, on_wrist=on_wrist)
    assert miss_m(found, camera) < 0.002
    assert 0.0002 < found.quality.error_m < 0.003


def test_the_reported_error_is_that_of_refitting_without_each_pose():
    made, misses_m = samples(8), []
    for out, sample in enumerate(made):
        estimate = solve_hand_eye(made[:out] + made[out + 1 :], LENS, on_wrist=False).estimate
        seen_m = cv2.solvePnP(
            sample.view.points_m, sample.view.pixels, LENS.matrix(), np.array(LENS.distortion)
        )[2]
        misses_m.append(
            np.linalg.norm(estimate.optical_from_target(sample.base_from_tool)[:3, 3] - seen_m.ravel())
        )
    quality = solve_hand_eye(made, LENS, on_wrist=False).quality
    assert quality.error_m == pytest.approx(np.sqrt(np.mean(np.square(misses_m))), rel=0.3)


def test_outliers_are_dropped_and_named():
    made = samples()
    for index, shift_m in ((0, 0.1), (6, 0.008)):
        made[index] = Sample(
            view=made[index].view, base_from_tool=pose_from((shift_m, 0, 0)) @ made[index].base_from_tool
        )
    found = solve_hand_eye(made, LENS, on_wrist=False)
    assert found.quality.dropped == (1, 7) and "number 1, 7" in describe(found.quality)
    assert miss_m(found) < 0.002


def test_backlash_that_five_joints_hide_from_their_encoders_does_little_harm():
    spec, rng = load_robot("so101").arm, np.random.default_rng(0)
    chain = ArmModel.of(spec, Path(spec.urdf).read_bytes()).chain
    middle, made = chain.ik((0.3, 0, 0.17), approach=(1, 0, 0)), []
    target = inverse(chain.fk(middle)) @ pose_from((0.3, 0, 0.17))
    for q in middle + rng.uniform(-0.35, 0.35, (20, 5)):
        sight = inverse(CAMERA) @ chain.fk(q + rng.choice((-0.004, 0.004), 5)) @ target
        made.append(
            Sample(
                view=view_of(rng, sight, HAND_TARGET), base_from_tool=chain.fk(q), jacobian=chain.jacobian(q)
            )
        )
    found = solve_hand_eye(made, LENS, on_wrist=False)
    assert miss_m(found) < 0.003 and found.quality.error_m > 0.001


def test_a_symmetric_chessboard_may_be_read_either_way_up():
    made = samples(target=TABLE_TARGET, on_wrist=True)
    for index, sample in enumerate(made):
        view = View(
            points_m=sample.view.points_m,
            pixels=sample.view.pixels[:: -1 if index % 2 else 1],
            symmetric=True,
        )
        made[index] = Sample(view=view, base_from_tool=sample.base_from_tool)
    found = solve_hand_eye(made, LENS, on_wrist=True)
    assert miss_m(found) < 0.002 and found.quality.used >= 14


def test_a_print_that_was_shrunk_to_fit_is_noticed_and_does_no_harm():
    found = solve_hand_eye(samples(scale=0.94), LENS, on_wrist=False)
    assert miss_m(found) < 0.002 and found.estimate.scale == pytest.approx(0.94, abs=0.005)
    assert "of its stated size" in describe(found.quality)


def test_a_guessed_lens_is_corrected_and_a_right_one_is_left_alone():
    guess = Intrinsics(fx_px=680, fy_px=693.6, cx_px=320, cy_px=240)
    assert solve_hand_eye(
        samples(), guess, on_wrist=False, lens_known=False
    ).estimate.lens.fx_px == pytest.approx(600, rel=0.02)
    assert not solve_hand_eye(samples(), LENS, on_wrist=False, lens_known=False).estimate.lens_corrected


@pytest.mark.parametrize(
    ("made", "advice"),
    [
        ({"count": 0}, "at least 6"),
        ({"count": 5}, "at least 6"),
        ({"count": 201}, "limit of 200"),
        ({"tilts_rad": (0, 0, 1)}, "about one axis"),
        ({"tilts_rad": (0.02, 0.02, 0.02)}, "hardly turns"),
        ({"on_wrist": True}, "would fit a camera that is on the wrist"),
        ({"scale": 0.5}, "size"),
    ],
)
def test_a_poor_set_of_poses_is_refused_with_advice(made, advice):
    with pytest.raises(PoorSet, match=advice):
        solve_hand_eye(samples(**made), LENS, on_wrist=False)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("factor", [1, 1000])
def test_poses_that_do_not_belong_to_their_images_are_refused(seed, factor):
    made = samples(8, seed=seed)
    tools = [sample.base_from_tool * [[1, 1, 1, factor]] * [[1], [1], [1], [1 / factor]] for sample in made]
    with pytest.raises(PoorSet):
        solve_hand_eye(
            [Sample(view=s.view, base_from_tool=tools[i - 1]) for i, s in enumerate(made)],
            LENS,
            on_wrist=False,
        )


def test_verifying_passes_the_true_camera_and_fails_one_that_was_knocked():
    assert verify_hand_eye(samples(), LENS, CAMERA, on_wrist=False).error_m < 0.002
    assert not passes(
        verify_hand_eye(samples(), LENS, CAMERA @ pose_from(rpy_rad=(0.07, 0, 0)), on_wrist=False)
    )


def boards(count=15, **spread):
    rng = np.random.default_rng(0)
    return [view_of(rng, sight, TABLE_TARGET) for sight in sights(rng, count, **spread)]


def test_intrinsics_are_found_with_their_distortion_despite_a_bent_board():
    views = boards()
    views[3] = View(
        points_m=views[3].points_m, pixels=views[3].pixels + 400 * views[3].points_m[:, :2] ** 2 * (3, -3)
    )
    finding, rays = (
        solve_intrinsics(views, (640, 480)),
        np.array([(x, y, 1) for x in (-0.4, 0, 0.4) for y in (-0.3, 0.3)]),
    )
    assert np.abs(pixels_of(rays, finding.calibration.intrinsics) - pixels_of(rays)).max() < 2.5
    assert finding.quality.dropped == (4,) and 0.1 < finding.quality.error_px < 0.2


@pytest.mark.parametrize(
    ("made", "advice"),
    [({"count": 4}, "at least 6"), ({"spread_m": (0, 0, 0)}, "cover"), ({"tilts_rad": (0, 0, 1)}, "tilt")],
)
def test_a_poor_set_of_views_is_refused_with_advice(made, advice):
    with pytest.raises(PoorSet, match=advice):
        solve_intrinsics(boards(**made), (640, 480))


def table_points(count, tilt_rad, seed=0):
    rng = np.random.default_rng(seed)
    table_m = rng.uniform((0.1, -0.15), (0.3, 0.15), (count, 2))
    camera = pose_from((0.2, 0, 0), (np.pi, tilt_rad, 0)) @ pose_from((0, 0, -0.6))
    return pixels_of(apply(inverse(camera), np.pad(table_m, ((0, 0), (0, 1))))) + rng.normal(
        0, 0.2, (count, 2)
    ), table_m


@pytest.mark.parametrize(("count", "tilt_rad"), [(5, 0), (7, 0), (8, 0.6), (14, 0.6)])
def test_the_table_map_is_affine_under_eight_points_and_holds_on_new_ones(count, tilt_rad):
    matrix = np.array(solve_homography(*table_points(count, tilt_rad), LENS).calibration.table_from_pixels)
    assert (matrix[2, :2] == 0).all() == (count < 8)
    pixels, table_m = table_points(20, tilt_rad, seed=1)
    straight = cv2.undistortPoints(pixels[:, None], LENS.matrix(), np.array(LENS.distortion), P=LENS.matrix())
    assert np.abs(cv2.perspectiveTransform(straight, matrix)[:, 0] - table_m).max() < 0.003


@pytest.mark.parametrize(("count", "wrong"), [(8, [2]), (12, [2]), (14, [2, 9])])
def test_mistyped_points_are_dropped(count, wrong):
    pixels, table_m = table_points(count, 0.6 * (count > 8))
    table_m[wrong] += 0.04
    assert solve_homography(pixels, table_m, LENS).quality.dropped == tuple(index + 1 for index in wrong)


def test_a_poor_set_of_points_is_refused_with_advice():
    pixels, table_m = table_points(10, 0.6)
    for poor, advice in (
        ((pixels[:3], table_m[:3]), "at least 4"),
        ((pixels, table_m * (1, 0)), "one line"),
        ((pixels, table_m[::-1]), "disagree"),
        (table_points(6, 1.1), "needs 8 points"),
    ):
        with pytest.raises(PoorSet, match=advice):
            solve_homography(*poor, LENS)
