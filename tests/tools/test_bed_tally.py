"""The judge, on a bed and tine paths that are made by hand."""

import numpy as np
import pytest
from zenrig.core.bed import CropBed, Leaf, Seedling
from zenrig.core.geometry import Pose2
from zenrig.core.messages.simulation import SimArm, SimState
from zenrig.core.robot import read_robot
from zenrig.core.runtime.stack import assemble
from zenrig.tools.scenarios.bed_tally import BedTally

SETUP = assemble(read_robot("weeder")).setup
ARM = SETUP.arm


def seedling(kind, x_m, y_m):
    """With one leaf, which points along the bed."""
    leaf = Leaf(0, 0.04, 0.02, 0.03, 0.2, 0.5, 0, 0, 1)
    return Seedling(kind=kind, stem_m=(x_m, y_m), stem_height_m=0.01, rgb=(0, 99, 0), leaves=(leaf,))


BED = CropBed(
    uneven_m=0,
    wander_m=0,
    plants=(
        seedling("crop", 1.0, 0.0),
        *(seedling("grass", *at_m) for at_m in ((1.0, 0.1), (1.06, 0.0), (1.075, 0.0), (1.0, 0.3))),
    ),
)


def follow(*tips_m, speed_mps=0.0):
    """The tip goes through these points of the bed, 20 ms apart."""
    tally, home = BedTally(SETUP, BED), np.array(ARM.spec.home_rad)
    for step, tip_m in enumerate(tips_m):
        now_s, pose = 1 + 0.02 * step, Pose2(0.9 + speed_mps * 0.02 * step, 0.0)
        wanted_m = np.subtract(tip_m, (pose.x_m, 0, 0)) - ARM.spec.mount.xyz_m - ARM.chain.fk(home)[:3, 3]
        q = (home + np.linalg.solve(ARM.chain.jacobian(home)[:3], wanted_m)).tolist()
        still = {"width_m": 0, "grip_load": 0, "target_rad": None, "target_width_m": None, "item_poses": ()}
        rest = {"items_moving": False, "contacts": 0, "last_contact": ""}
        tally.see_arm(SimArm(stamp_s=now_s, q_rad=q, loads=(0, 0, 0), **still, **rest))
        tally.see_base(
            SimState(stamp_s=now_s, pose=pose, linear_mps=0, angular_rps=0, wheel_angles_rad=(0, 0))
        )
    return tally


def plunge(x_m, y_m, to_m=-0.01):
    return (x_m, y_m, 0.1), (x_m, y_m, to_m), (x_m, y_m, 0.1)


def test_reachable_weeds_are_within_the_stroke_and_clear_of_the_crops_leaves():
    assert BedTally(SETUP, BED).reachable.tolist() == [True, False, True, False]


def test_strikes_are_told_apart_by_where_they_enter_the_soil():
    places = ((1.0, 0.111), (1.0, 0.109), (1.0, 0.1), (0.95, -0.1))
    path = [tip for at in places for tip in plunge(*at)]
    tally = follow(*path, *plunge(1.075, 0.0, to_m=0.001), speed_mps=0.3)
    assert [strike.met for strike in tally.strikes] == ["off_stem", "weed", "repeat", "soil"]
    figures = tally.figures()
    assert (figures.reachable_struck, figures.reachable, figures.crops_struck) == (1, 2, 0)
    assert figures.missed == [{"kind": "grass", "stem_m": (1.075, 0.0), "by_m": None}]
    assert figures.mean_speed_mps == pytest.approx(0.3)


def test_dragging_the_tine_onto_a_weed_does_not_strike_it():
    assert follow((0.98, 0.1, 0.1), (0.98, 0.1, -0.01), (1.0, 0.1, -0.01)).figures().weeds_struck == 0


@pytest.mark.parametrize(
    ("path", "struck"),
    [
        (plunge(1.024, 0.012, to_m=0.025), 1),  # the tine's side grazes the leaf
        (plunge(1.024, 0.015), 0),
        (plunge(0.991, 0.0), 1),  # beside the stem, where there is no leaf
        (((1.02, -0.05, 0.02), (1.02, 0.05, 0.02)), 1),  # through the leaf, between two samples
        (((1.02, -0.05, 0.035), (1.02, 0.05, 0.035)), 0),
    ],
)
def test_a_crop_is_struck_by_any_touch_below_its_top(path, struck):
    assert follow(*path).figures().crops_struck == struck


def test_a_wheel_flattens_a_crop():
    tally, track_m = BedTally(SETUP, BED), SETUP.robot.base.track_m
    for y_m, flattened in ((0.0, False), (track_m / 2, True)):
        for x_m in np.arange(0, 1, 0.01):
            tally.see_base(
                SimState(pose=Pose2(x_m, y_m), linear_mps=0, angular_rps=0, wheel_angles_rad=(0, 0))
            )
        assert tally.crops_flattened.tolist() == [flattened]
