import math
from dataclasses import replace

import numpy as np
import pytest
from drives import Drive, hall, scan_from
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import box_world
from zenrig.core.geometry import Pose2
from zenrig.core.messages.sensors import LaserScan, TagSighting
from zenrig.core.nav.grid import FREE, OCCUPIED, UNKNOWN, Grid
from zenrig.core.world import Landmarks, Scene, Site, Tag, World


def with_grid(world, cells, map_from_grid=None):
    frame = map_from_grid or Pose2(0, 0)
    site = Site(Grid(cells, world.site.grid.resolution_m, frame), Landmarks())
    return World("changed", site, Scene(start=frame @ world.scene.start))


def corridor(slant_rad=0.0, tags=()):
    """60 m long and 2 m wide, with the start 15 m from one end."""
    frame = Pose2(1.0, 3.0, slant_rad)
    rows, columns = np.indices((round((6 + 60 * math.sin(slant_rad)) / 0.05), 1240))
    along, across = np.moveaxis(frame.inverse().apply((np.dstack((columns, rows)) + 0.5) * 0.05), -1, 0)
    cells = np.where((abs(across) < 1) & (along > 0) & (along < 60), FREE, OCCUPIED).astype(np.int8)
    return World("corridor", Site(Grid(cells, 0.05), Landmarks(tags=tags)), Scene(start=frame @ Pose2(15, 0)))


def sighting(tag, map_from_base):
    return TagSighting(
        id=tag.id,
        base_from_tag=map_from_base.inverse() @ tag.pose,
        range_sigma_m=0.02,
        yaw_sigma_rad=0.1,
        corners_px=[(0, 0)] * 4,
    )


def go_watching(drive, tag, steps):
    for _ in range(steps):
        drive.go(1).localizer.add_tags(drive.time_s, [sighting(tag, drive.truth)])


@pytest.mark.parametrize(
    "lidar",
    [
        {},
        {"mount": Pose2(0.2, -0.1, math.pi / 2)},
        {"mount": Pose2(-0.1, 0.0, math.pi), "span_rad": -math.tau},
        {"span_rad": math.pi, "beams": 181},
    ],
)
def test_it_tracks_to_a_fraction_of_a_cell_with_any_lidar_mount(lidar):
    drive = Drive(hall(), **lidar).tour()
    assert set(drive.states) == {"tracking"}
    assert np.median(drive.errors_m) < 0.005 and max(drive.errors_m) < 0.03


def test_unknown_cells_and_the_edge_serve_as_walls_on_a_turned_map():
    cells = hall().site.grid.cells[1:-1, 1:-1]
    world = with_grid(hall(), np.where(cells == FREE, FREE, UNKNOWN).astype(np.int8), Pose2(-7.0, 40.0, 2.0))
    drive = Drive(world, given=None).tour()
    assert set(drive.states[10:]) == {"tracking"} and max(drive.errors_m[10:]) < 0.03


def test_walls_drawn_a_cell_too_thick_do_not_shift_a_forward_lidar():
    solid = hall().site.grid.cells != FREE
    thick = (
        solid | np.roll(solid, 1, 0) | np.roll(solid, -1, 0) | np.roll(solid, 1, 1) | np.roll(solid, -1, 1)
    )
    drive = Drive(with_grid(hall(), np.where(thick, OCCUPIED, FREE).astype(np.int8)), span_rad=math.pi)
    drive.grid = hall().site.grid
    assert np.median(drive.tour().errors_m[50:]) < 0.02


def test_wheel_scale_and_gyro_bias_are_learned():
    odometry = Drive(hall(), wheel_scale=1.06, gyro_bias_rps=0.03).tour().localizer.odometry
    assert odometry.wheel_scale == pytest.approx(1.06, abs=0.01)
    assert odometry.gyro_bias_rps == pytest.approx(0.03, abs=0.003)


@pytest.mark.parametrize("bias_rps", [1e8, 0.8])
def test_a_broken_gyro_does_not_lose_the_pose(bias_rps):
    drive = Drive(hall(), gyro_bias_rps=bias_rps).tour()
    assert set(drive.states) == {"tracking"} and max(drive.errors_m) < 0.1


def test_people_who_block_three_beams_in_ten_do_not_lose_it():
    drive = Drive(hall(), blocked=0.3).tour()
    assert set(drive.states) == {"tracking"} and max(drive.errors_m) < 0.08


@pytest.mark.parametrize("seed", range(3))
def test_people_in_a_bare_corridor_do_not_lose_it(seed):
    drive = Drive(corridor(0.07), seed=seed, range_max_m=8.0).go(30, 0.1)
    drive.lidar["blocked"] = 0.3
    drive.go(100, 0.1)
    assert set(drive.states) == {"tracking"} and max(drive.errors_m) < 0.15


def test_scans_a_metre_apart_with_sharp_turns_and_poor_odometry_are_tracked():
    drive = Drive(hall(), wheel_scale=1.2, span_rad=math.pi).go(1)
    for distance_m, turn_rad in [(1, 0)] * 6 + [(0, 1.57)] + [(1, 0)] * 3 + [(0, 1.57)] + [(1, 0)] * 4:
        drive.wheels @= Pose2(0.0, 0.1, 0.2)
        drive.time_s += 2.0
        drive.go(1, distance_m, turn_rad)
    assert set(drive.states) == {"tracking"} and max(drive.errors_m) < 0.1


@pytest.mark.parametrize("slant_rad", [0.0, 0.07, 0.3])
def test_odometry_is_kept_along_a_bare_corridor(slant_rad):
    drive = Drive(corridor(slant_rad), range_max_m=8.0).go(1)
    began, wheels_began = drive.truth, drive.wheels
    estimate = drive.go(300, 0.1).localizer.estimate()
    along_m, across_m, _ = began.inverse() @ estimate.pose
    assert set(drive.states) == {"tracking"}
    assert along_m == pytest.approx(drive.wheels.distance_to(wheels_began), abs=0.06)
    assert abs(across_m) < 0.02 and estimate.sigma_m > 0.2


@pytest.mark.parametrize("start", [(2, 2, 0), (10, 6, -2), (4, 5, 3), (7.5, 1, 1)])
def test_it_finds_itself_standing_still_where_the_view_is_unique(start):
    drive = Drive(hall(start), given=None).go(10)
    assert drive.states[0] == "searching" and drive.states[-1] == "tracking" and drive.errors_m[-1] < 0.03


@pytest.mark.parametrize("start", [(1.0, 1.5, 0.3), (3.0, 2.0, 0.0)])
def test_it_never_claims_a_pose_in_a_symmetric_room(start):
    drive = Drive(box_world(start=start), given=None).go(15, 0.1).go(20, 0, 0.2)
    assert set(drive.states) == {"searching"}


def test_twin_rooms_stay_ambiguous_until_the_robot_sees_a_difference():
    twins = [(4, 0, 4.2, 4), (8.2, 0, 14, 4), (0, 0, 1, 1), (4.15, 0, 5.15, 1)]
    front = [(0, 3, 1.6, 4), (2.4, 3, 5.75, 4), (6.55, 3, 9, 4)]
    drive = Drive(box_world(14, 6, twins + front, start=(6.15, 1.0, math.pi / 2)), given=None).go(15)
    assert set(drive.states) == {"searching"}
    drive.go(40, 0.1).go(10)
    assert drive.states[-1] == "tracking"
    assert all(
        error < 0.1 for state, error in zip(drive.states, drive.errors_m, strict=True) if state == "tracking"
    )


def test_a_search_of_a_large_map_is_spread_over_several_scans():
    cells = np.full((2400, 2400), UNKNOWN, np.int8)
    cells[-160:, :240] = hall().site.grid.cells
    drive = Drive(with_grid(hall((2.0, 114.0, 0.0)), cells), given=None).go(15)
    assert drive.errors_m[0] > 1 and drive.states[-1] == "tracking" and drive.errors_m[-1] < 0.03


@pytest.mark.parametrize("put_down", [Pose2(7, 2, 0), Pose2(5, 6, 2.5)])
def test_a_carried_robot_reports_lost_and_then_finds_itself(put_down):
    drive = Drive(hall()).go(5)
    drive.truth = put_down
    drive.go(20)
    assert drive.states[8:12] == ["lost"] * 4
    assert drive.states[-1] == "tracking" and drive.errors_m[-1] < 0.03


def test_a_carry_along_an_aisle_is_noticed_though_the_side_walls_still_fit():
    world = box_world(20, 2, [(19, 0, 20, 1)], start=(10, 1.2, 0))
    drive = Drive(world).go(20)
    drive.truth = Pose2(15, 1.2, 0)
    drive.go(25)
    assert "lost" in drive.states[20:26] and drive.states[-1] == "tracking" and drive.errors_m[-1] < 0.05


def test_a_wrong_given_pose_is_never_tracked():
    drive = Drive(hall(), given=Pose2(9, 5, 1)).go(15)
    assert drive.states[0] == "lost" and drive.states[-1] == "tracking"
    assert max(drive.errors_m[drive.states.index("tracking") :]) < 0.03


def test_a_robot_that_was_boxed_in_resumes_even_in_a_symmetric_room():
    drive = Drive(box_world()).go(5)
    drive.grid = box_world(
        blocks=[(0.5, 1.5, 0.6, 2.5), (1.4, 1.5, 1.5, 2.5), (0.5, 1.5, 1.5, 1.6), (0.5, 2.4, 1.5, 2.5)]
    ).site.grid
    assert drive.go(10).states[-1] == "lost"
    drive.grid = box_world().site.grid
    assert drive.go(25).states[-1] == "tracking" and drive.errors_m[-1] < 0.03


def test_a_tag_tells_where_along_a_bare_corridor_the_robot_is():
    tag = Tag(id=3, pose=Pose2(18.0, 4.0, -math.pi / 2))
    drive = Drive(corridor(tags=[tag]), given=None, range_max_m=8.0).go(15)
    assert drive.states[-1] == "searching"
    go_watching(drive, tag, 25)
    assert drive.states[-1] == "tracking" and drive.errors_m[-1] < 0.1


def test_a_tag_takes_out_the_drift_of_a_bare_corridor():
    tag = Tag(id=3, pose=Pose2(38.0, 4.0, -math.pi / 2))
    drive = Drive(corridor(tags=[tag]), wheel_scale=1.02, range_max_m=8.0).go(200, 0.1)
    assert drive.errors_m[-1] > 0.25
    go_watching(drive, tag, 10)
    assert set(drive.states) == {"tracking"} and drive.errors_m[-1] < 0.05


def test_a_tag_reveals_a_carry_that_the_lidar_cannot_see():
    tag = Tag(id=3, pose=Pose2(23.0, 4.0, -math.pi / 2))
    drive = Drive(corridor(tags=[tag]), range_max_m=8.0).go(5)
    drive.truth @= Pose2(5, 0)
    go_watching(drive, tag, 30)
    assert "lost" in drive.states and drive.states[-1] == "tracking" and drive.errors_m[-1] < 0.1


def test_one_misplaced_sighting_is_ignored():
    tag = Tag(id=3, pose=Pose2(4.0, 0.05, math.pi / 2))
    drive = Drive(replace(hall(), site=Site(hall().site.grid, Landmarks(tags=[tag])))).go(5)
    drive.localizer.add_tags(drive.time_s, [sighting(tag, Pose2(6, 3, 1))])
    assert drive.localizer.estimate().pose.distance_to(drive.truth) < 0.02


@pytest.mark.parametrize(
    "sample", [Pose2(1e256, 0, 0), Pose2(0, math.nan, 0), Pose2(0, 0, math.inf), Pose2(900, 0)]
)
def test_one_bad_odometry_sample_is_reported_and_bridged(sample):
    drive = Drive(hall()).go(20, 0.1).go(1, 0.1, sample=sample).go(20, 0.1)
    assert drive.faults and set(drive.states) == {"tracking"} and max(drive.errors_m) < 0.03


def test_a_reset_of_the_odometry_is_reported_and_bridged():
    drive = Drive(hall()).go(20, 0.1)
    drive.wheels = Pose2(0.0, 0.0, 0.0)
    drive.go(20, 0.1)
    assert len(drive.faults) == 1 and set(drive.states) == {"tracking"} and max(drive.errors_m) < 0.03


def test_a_late_scan_is_matched_where_it_was_taken():
    drive = Drive(hall()).go(10, 0.1)
    then_s, scan = drive.time_s, scan_from(drive.grid, drive.truth, drive.rng)
    drive.go(10, 0.1).localizer.add_scan(then_s, scan)
    assert drive.localizer.estimate().pose.distance_to(drive.truth) < 0.04


reals = st.one_of(st.floats(-10, 10), st.floats(-1e8, 1e8))
poses = st.builds(Pose2, reals, reals, reals)
scans = st.builds(
    LaserScan,
    angle_min_rad=reals,
    angle_step_rad=st.floats(-6, 6),
    range_max_m=st.floats(1e-3, 1e4),
    ranges_m=st.lists(st.floats(0.125, 8, width=32) | st.floats(width=32), max_size=6).map(
        lambda some: some * 12
    ),
    base_from_lidar=st.just(Pose2(0, 0)) | poses,
)
TAG = Tag(id=0, pose=Pose2(2, 0, 1))
SMALL = replace(box_world(3, 3), site=Site(box_world(3, 3).site.grid, Landmarks(tags=[TAG])))


@settings(max_examples=60)
@given(st.none() | poses, st.lists(st.tuples(st.floats(-1, 1) | reals, poses, scans, poses), max_size=6))
def test_no_valid_input_breaks_it(start, steps):
    drive = Drive(SMALL, given=start).go(1)
    localizer = drive.localizer
    for elapsed_s, wheels, scan, base_from_tag in steps:
        drive.time_s += elapsed_s
        localizer.odometry.add_wheels(drive.time_s, wheels)
        seen = sighting(TAG, drive.truth).model_copy(update={"base_from_tag": base_from_tag})
        localizer.add_tags(drive.time_s, [seen])
        localizer.add_scan(drive.time_s, scan)
        estimate = localizer.estimate()
        assert np.isfinite([*estimate.pose, estimate.sigma_m, estimate.sigma_rad]).all()
        assert np.isfinite(localizer.particles(20)).all()
