"""Each kind of failure, brought about in the simulator by a flawed policy or a fault."""

import numpy as np
import pytest
from faulty_policies import OPEN_M, motion_of
from zenrig.core.table import Item

both = pytest.mark.parametrize("name", ["so101-lift", "so101-insert"])
PAN = 0


def top_of_carry(motion):
    return int(motion.item_z_m.argmax())


def at_the_rim(motion):
    """The last moment at which the pin is out of the port, and a little above it."""
    return int(np.flatnonzero(motion.item_z_m > motion.item_z_m[-1] + 0.018)[-1])


def assert_kind(outcome, kind):
    assert (outcome.success, outcome.testimony) == (kind is None, kind), outcome.reason


def test_a_success_has_no_kind(tmp_path):
    motion = motion_of("so101-lift")
    assert_kind(motion.play(motion.actions, tmp_path), None)


@both
def test_fingers_that_close_short_of_the_item_fail_in_the_approach(name, tmp_path):
    motion = motion_of(name)
    assert_kind(motion.play(motion.until(motion.gripped // 2, width_m=0), tmp_path), "approach")


@both
def test_a_heavy_slippery_item_slips(name, tmp_path):
    motion = motion_of(name)
    slippery = {"friction": 0.05, "density_kgpm3": 20_000}
    assert_kind(motion.play(motion.until(top_of_carry(motion)), tmp_path, item=slippery), "slip")


@both
def test_fingers_that_open_in_the_air_release_early(name, tmp_path):
    motion = motion_of(name)
    assert_kind(motion.play(motion.until(top_of_carry(motion), width_m=OPEN_M), tmp_path), "early_release")


@both
def test_stopping_with_the_item_in_hand_is_unfinished(name, tmp_path):
    motion = motion_of(name)
    assert_kind(motion.play(motion.until(motion.gripped + 1), tmp_path), "unfinished")


@both
def test_a_blocked_arm_is_stopped_by_the_gate(name, tmp_path):
    motion = motion_of(name)
    assert_kind(motion.play(motion.actions, tmp_path, faults=[{"at_s": 0.8, "block": "arm"}]), "gate")


def test_dithering_at_the_cube_is_oscillation(tmp_path):
    motion = motion_of("so101-lift")
    assert_kind(motion.play(motion.dithering(motion.gripped - 4, PAN, 0.03), tmp_path), "oscillation")


def test_chattering_fingers_are_oscillation(tmp_path):
    motion = motion_of("so101-lift")
    actions = motion.until(motion.gripped, stay_s=4.0)
    actions[motion.gripped :, -1] = OPEN_M * (np.arange(40) // 3 % 2)
    assert_kind(motion.play(actions, tmp_path), "oscillation")


def test_dithering_at_the_port_is_oscillation(tmp_path):
    motion = motion_of("so101-insert")
    assert_kind(motion.play(motion.dithering(at_the_rim(motion), PAN, 0.03), tmp_path), "oscillation")


def test_dithering_far_from_the_item_is_no_oscillation_at_contact(tmp_path):
    motion = motion_of("so101-lift")
    assert_kind(motion.play(motion.dithering(3, PAN, 0.03), tmp_path), "approach")


def test_a_lift_that_takes_another_item_along_has_touched_it(tmp_path):
    def crumb(cube):
        return Item(name="crumb", colour="blue", size_m=(0.01,) * 3, pose=cube.pose, above_m=cube.size_m[2])

    motion = motion_of("so101-lift")
    assert_kind(motion.play(motion.actions, tmp_path, beside=crumb), "touched")


def test_a_policy_node_that_dies_aborts_the_run(tmp_path):
    motion = motion_of("so101-lift")
    assert_kind(motion.play(motion.actions, tmp_path, faults=[{"at_s": 1, "kill": "policy"}]), "aborted")
