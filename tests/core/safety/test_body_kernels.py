"""The kernels of the base's gate, on inputs that are small enough to be interpreted."""

import math

import cv2
import numpy as np
import pytest
from sweep_oracle import clearances_along, fastest_mps
from zenrig.core.body import Body
from zenrig.core.kernels import body as outline
from zenrig.core.kernels import obstacles as scans

BOX = Body(length_m=0.5, width_m=0.25, centre_ahead_m=0.125)  # 0.375 m ahead, and 0.125 m to the other sides
NOTCHED = Body(footprint=((0.5, 0.25), (0.25, 0.0), (0.375, -0.25), (-0.25, -0.125), (-0.1875, 0.375)))
SURFACE, THIN, UNCONFIRMED = 0, 1, 2
AT_REST = ((0.0, 0.0, 0.0),)


def rows(values, columns=2):
    return np.array(values, float).reshape(-1, columns)


@pytest.mark.parametrize("body", [BOX, NOTCHED])
def test_the_gap_is_opencvs_signed_distance(body):
    contour, steps_m = body.corners_m.astype(np.float32), (-0.4, -0.2, 0.0, 0.05, 0.25, 0.3, 0.45, 0.6)
    for point in ((x_m, y_m) for x_m in steps_m for y_m in steps_m):
        gap_m, index = outline.nearest(rows([(9, 9), point, point]), body.shape)
        assert (gap_m, index) == (pytest.approx(-cv2.pointPolygonTest(contour, point, True), abs=1e-6), 1)
    assert outline.nearest(rows([]), body.shape) == (math.inf, -1)


@pytest.mark.parametrize("body", [BOX, NOTCHED])
@pytest.mark.parametrize("twist", [(0, 0), (0.1, 0), (0.5, 1.5), (0.5, -1.5), (-0.5, 3), (0, 1)])
def test_the_fastest_point_is_a_corner(body, twist):
    fastest = np.abs(twist[0] + 1j * twist[1] * (body.corners_m @ (1, 1j))).max()
    assert outline.corner_speed(body.shape, *twist) == pytest.approx(fastest)


def travel_m(points, twist=(1, 0), margin_m=0.05, horizon_m=1.0, body=BOX):
    forward, turn = np.divide(twist, fastest_mps(body, twist))
    return outline.free_travel(rows(points), body.shape, forward, turn, margin_m, horizon_m)


@pytest.mark.parametrize(
    ("twist", "point"),
    [((1, 1), (0.7, 0.4)), ((-1, 2), (-0.4, -0.3)), ((0, -1), (0.1, -0.35)), ((1, 0), (1, 0))],
)
def test_travel_ends_just_before_the_margin(twist, point):
    free_m = travel_m([(5, 5), point, (-5, 5)], twist)
    assert clearances_along(BOX, rows(point), twist, free_m).min() >= 0.05 - 1e-5
    assert clearances_along(BOX, rows(point), twist, free_m + 0.004)[-1] < 0.05


def test_a_straight_approach_is_exact_and_a_clear_way_reaches_the_horizon():
    assert travel_m([(0.925, 0)]) == pytest.approx(0.5, abs=1e-5)
    assert travel_m([]) == travel_m([(0.6, 0.176)]) == travel_m([(1.43, 0)]) == 1.0
    assert travel_m([(0.3, 0.1875)], margin_m=0.0625, horizon_m=0.25) == 0.25  # on the margin is not within


@pytest.mark.parametrize(("horizon_m", "leaves"), [(0.0095, False), (0.0105, True)])
def test_within_the_margin_only_a_motion_that_wins_a_centimetre_is_free(horizon_m, leaves):
    assert travel_m([(-0.145, 0)], horizon_m=horizon_m) == horizon_m * leaves
    assert travel_m([(-0.145, 0)], horizon_m=0.0) == travel_m([(-0.174, 0)], horizon_m=0.005) == 0


def test_a_body_that_leaves_one_thing_stops_once_it_has_lost_eight_millimetres_to_the_next():
    # The gaps cross at 0.04 m, after 0.02 m, and steps within the margin are 4 mm long.
    assert travel_m([(-0.145, 0), (0.4355, 0)]) == pytest.approx(0.028)
    assert travel_m([(-0.145, 0), (0.4345, 0)]) == pytest.approx(0.024)


@pytest.mark.parametrize(("dip_m", "passes"), [(0.0075, True), (0.0085, False)])
def test_a_body_may_dip_only_towards_what_is_at_its_side(dip_m, passes):
    second = (0.396, 0.155 - dip_m)
    for x_m in (-0.12, 0.37):
        assert travel_m([(x_m, 0.155), second]) == passes
    assert travel_m([(-0.126, 0.155), (0.385, 0.154)]) == travel_m([(0.376, 0.155), (0.385, 0.154)]) == 0
    assert travel_m([(-0.125, 0.155), (0.385, 0.154)]) == travel_m([(0.375, 0.155), (0.385, 0.154)]) == 0


def test_a_body_that_brushes_past_a_thing_is_free_only_until_it_first_comes_within_the_margin():
    assert travel_m([(0.3, 0.176), (0.5, 0.172)], horizon_m=0.3) == pytest.approx(0.106, abs=0.003)


def found(ranges_m, old=(), track=AT_REST, step_rad=0.01, reach_m=3.0):
    out, ranges_m = np.full((len(ranges_m), 4), 9.0), np.array(ranges_m, np.float32)
    count = scans.find_obstacles(ranges_m, rows(track, 3), step_rad, 0.25, 4.0, reach_m, rows(old, 4), out)
    return out[:count]


def test_a_return_counts_from_the_least_range_to_the_reach_and_short_of_the_top_range():
    assert found([0.24, 0.25, 3.0, 3.01, math.nan], step_rad=0.0)[:, :3].tolist() == [[0.25, 0, 0], [3, 0, 0]]
    assert len(found([4.0, 3.99], reach_m=9.0)) == 1


@pytest.mark.parametrize("beams", [1, 2, 5])
@pytest.mark.parametrize(
    "track", [[(1, 2, 3)], [(1, 2, 3), (1.2, 2.4, 3.6)], [(1, 2, 3), (1.2, 2.4, 3.6), (2, 1, 5)]]
)
def test_each_beam_leaves_from_its_place_on_the_track(track, beams):
    shares = np.linspace(0, 1, beams)
    x_m, y_m, first_rad = (np.interp(shares, np.linspace(0, 1, len(track)), way) for way in rows(track, 3).T)
    ends_m = x_m + 1j * y_m + 2 * np.exp(1j * (first_rad - 0.3 * np.arange(beams)))
    assert found([2.0] * beams, track=track, step_rad=-0.3)[:, :2] @ (1, 1j) == pytest.approx(ends_m)


@pytest.mark.parametrize(
    ("ranges_m", "mean_m"),
    [
        ((2.04, 2.01, 2.02, 2.03, 2, 2.03, 2.03, 2.02, 2.04), 2.02),  # three pairs
        ((2.048, 2, 2.042), 2.03),
        ((2.052, 2, 2.04), 2),
        ((2.04, 2, 2.052), 2),
        ((1.9, 2, 2), 2),
        ((2, 2, 1.9), 2),
    ],
)
def test_ranges_are_averaged_in_pairs_along_a_surface(ranges_m, mean_m):
    assert found(ranges_m, step_rad=0.0)[len(ranges_m) // 2, 0] == pytest.approx(mean_m, abs=1e-6)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(
    ("apart", "other_m", "kind"),
    [
        (1, 2.089, SURFACE),
        (2, 1.911, SURFACE),
        (1, 2.091, UNCONFIRMED),
        (1, 1.909, UNCONFIRMED),
        (3, 2, UNCONFIRMED),
    ],
)
def test_a_return_has_a_neighbour_within_two_beams_and_the_spread_of_a_slanted_wall(
    apart, other_m, kind, side
):
    ranges_m = [2.0, *[math.nan] * (apart - 1), other_m][::side]
    assert found(ranges_m, step_rad=0.01 * side)[min(side, 0), 3] == kind


@pytest.mark.parametrize(
    ("off_m", "age_s", "was", "kind"),
    [
        (0.029, 0.55, SURFACE, THIN),
        (0.031, 0, SURFACE, UNCONFIRMED),
        (0.099, 0, UNCONFIRMED, THIN),
        (0.101, 0, THIN, UNCONFIRMED),
        (0, 0.56, THIN, UNCONFIRMED),
    ],
)
def test_a_lone_return_is_confirmed_by_a_recent_one_at_its_place(off_m, age_s, was, kind):
    old = [(9, 9, 0, SURFACE), (3 + 0.6 * off_m, 2 + 0.8 * off_m, age_s, was)]
    assert found([2.0], old, track=[(1, 2, 0)])[0, 3] == kind


def kept(ranges_m, old, track=AT_REST, step_rad=0.1, min_m=0.25, body=BOX):
    out, ranges_m = np.full((len(old), 4), 9.0), np.array(ranges_m, np.float32)
    count = scans.keep_unseen(
        ranges_m, rows(track, 3), step_rad, min_m, 4.0, 3.0, body.shape, rows(old, 4), out
    )
    return [tuple(row) for row in out[:count]]


def seen_at(range_m, angle_rad, age_s=0.0, kind=SURFACE, x_m=0.0, y_m=0.0):
    return (x_m + range_m * math.cos(angle_rad), y_m + range_m * math.sin(angle_rad), age_s, kind)


@pytest.mark.parametrize("step_rad", [0.1, -0.1])
def test_an_obstacle_stays_unless_the_nearest_beam_is_valid(step_rad):
    old = [
        seen_at(1, 2 + beam * step_rad, 0.2, SURFACE, 1, 2) for beam in (-0.51, -0.49, 0.49, 0.51, 2, 2.51)
    ]
    assert kept([0.25, 0.24, math.inf], old, [(1, 2, 2)], step_rad) == [old[0], old[3], old[5]]


def test_what_is_out_of_reach_or_inside_the_body_is_forgotten():
    old = [(x_m, 0, 0, SURFACE) for x_m in (3.01, 3.0, 0.374, 0.375)]
    assert kept([math.nan], old) == kept([math.nan], old, step_rad=0.0) == old[1::2]
    assert kept([math.nan], [(0.45, 0, 0, SURFACE)], body=NOTCHED)


def test_a_lone_return_is_held_for_its_time_and_after_that_only_if_it_was_confirmed_and_is_unseen():
    old = [(1, 0, age_s, kind) for age_s in (0.55, 0.56) for kind in (THIN, UNCONFIRMED)]
    assert (kept([2.0], old), kept([math.nan], old)) == (old[:2], old[:3])


@pytest.mark.parametrize("beam", [0, 3, 6])
def test_near_the_least_range_only_five_echoes_prove_an_obstacle_gone(beam):
    near, far = seen_at(0.549, 0.1 * beam), seen_at(0.551, 0.1 * beam)
    for clear in range(7):
        ranges_m = np.where(np.arange(7) == clear, math.inf, 0.9)
        assert kept(ranges_m, [near, far], min_m=0.5) == [near] * (abs(clear - beam) <= 2)


@pytest.mark.parametrize("beam", [0, 3, 20, 50, 99])
def test_a_moving_lidar_is_asked_about_a_place_by_the_beam_that_looked_there(beam):
    track, share = rows([(0, 0, 0), (0.01, 0.02, 0.1)], 3), beam / 99
    old = [seen_at(2, 0.1 * share + 0.05 * beam, 0, SURFACE, *share * track[1, :2])]
    only = np.arange(100) == beam
    assert kept(np.where(only, math.nan, 3), old, track, 0.05) == old
    assert kept(np.where(only, 3, math.nan), old, track, 0.05) == []


@pytest.mark.parametrize(
    ("turn", "place", "beam"), [(0.4, 4, 4), (0.4, 5, 3), (-0.5, 48, 93), (-0.5, 96, None), (0, 250, None)]
)
def test_the_search_for_that_beam_ends_within_four_beams_or_after_five_rounds_keeps_the_place(
    turn, place, beam
):
    """`turn` is the lidar's own, in beams per beam. `place` is a bearing in beams."""
    track, old = np.linspace(0, (0, 0, 1.99 * turn), 12), [seen_at(2, 0.01 * place)]
    ranges_m = [3.0] * 200 if beam is None else np.where(np.arange(200) == beam, 3, math.nan)
    assert kept(ranges_m, old, track, 0.01) == old * (beam is None)


def test_what_lies_in_the_wedge_that_a_turning_lidar_skips_is_kept():
    old = [seen_at(2, -0.15)]
    assert kept([3.0] * 100, old, [(0, 0, 0), (0, 0, -0.3)], math.tau / 100) == old


def blind_edge(invalid, first_rad=0.0, step_deg=1.0, lidar_m=(0.05, 0.02), room=256):
    ranges_m, out = np.full(round(360 / abs(step_deg)), 0.25, np.float32), np.zeros((room, 2))
    ranges_m[list(invalid)] = 0.24
    count = scans.find_blind_edge(ranges_m, *lidar_m, first_rad, math.radians(step_deg), 0.25, BOX.shape, out)
    return out[:count] @ (1, 1j)


@pytest.mark.parametrize("step_deg", [3.0, -3.0])
@pytest.mark.parametrize("invalid", [range(5, 9), range(-2, 2), range(1, 115), range(-4, 0)])
def test_a_blind_sector_is_marked_every_two_degrees_just_outside_the_body(invalid, step_deg):
    edge_m = blind_edge(invalid, 0.1, step_deg)
    bearings_deg = 3 * (invalid[0] - 1) + np.arange(2, 3 * len(invalid) + 3, 2)
    ways = np.exp(1j * (0.1 + np.radians(bearings_deg) * np.sign(step_deg)))
    assert np.exp(1j * np.angle(edge_m - (0.05 + 0.02j))) == pytest.approx(ways)
    assert np.maximum(abs(edge_m.real - 0.125) - 0.25, abs(edge_m.imag) - 0.125) == pytest.approx(0.05)


def test_a_blind_sector_is_one_of_over_ten_degrees():
    assert not len(blind_edge(range(1, 4), step_deg=2.4))
    assert len(blind_edge(range(1, 4), step_deg=2.6))


def test_a_lidar_outside_the_body_has_its_blind_edge_just_beyond_it():
    assert abs(blind_edge(range(1, 5), step_deg=3, lidar_m=(0.6, 0.0)) - 0.6) == pytest.approx([0.05] * 7)


def test_the_blind_edge_fits_its_array():
    assert len(blind_edge(range(1, 50), step_deg=3, room=5)) == 5
