import math

import numpy as np
import pytest
from arms import assert_agrees_with_pinocchio, joint, random_joints, serial, upright_joints, write_urdf
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.arm.chain import Chain
from zenrig.core.errors import ConfigError

KINDS = st.sampled_from(["revolute", "continuous", "prismatic", "fixed"])


@settings(max_examples=40)
@given(st.lists(KINDS, max_size=10), st.integers(0, 2**32))
def test_poses_and_jacobians_equal_pinocchios_in_both_directions(tmp_path_factory, kinds, seed):
    rng = np.random.default_rng(seed)
    path = write_urdf(
        tmp_path_factory.mktemp("arm"), *random_joints(rng, rng.permutation([*kinds, "revolute"]))
    )
    for base, tip in (("base", "tool"), ("tool", "base")):
        arm = Chain.from_urdf(str(path), base, tip)
        assert_agrees_with_pinocchio(arm, path, base, tip, rng.uniform(-7, 7, (3, len(arm.lower))))


def test_a_mimic_joint_follows_its_leader_and_narrows_its_limits(tmp_path):
    first = '<mimic joint="to_l1" multiplier="-0.5" offset="0.25"/>'
    second = '<mimic joint="to_l3" multiplier="0.2" offset="0.1"/>'
    joints = serial(
        {},
        {"axis": (0, 1, 0)},
        {"axis": (1, 0, 0), "limits": (-0.5, 3), "more": first},
        {"kind": "prismatic", "more": second},
    )
    path = write_urdf(tmp_path, *joints)
    arm = Chain.from_urdf(path)
    assert (arm.joint_names, arm.lower.tolist(), arm.upper.tolist()) == (
        ("to_l1", "to_l2"),
        [-2, -2],
        [1.5, 2],
    )
    q = arm.sample(np.random.default_rng(0), 20)
    followers = [("to_l3", "to_l1", -0.5, 0.25), ("to_tool", "to_l1", -0.1, 0.15)]
    assert_agrees_with_pinocchio(arm, path, "base", "tool", q, followers)
    np.testing.assert_allclose(arm.ik_batch(arm.fk(q)).q, q, atol=1e-4)


def test_a_leader_on_another_branch_is_the_chains_joint(tmp_path):
    right = joint("base", "right", "prismatic", more='<mimic joint="to_left" multiplier="-1"/>')
    arm = Chain.from_urdf(write_urdf(tmp_path, joint("base", "left", "prismatic"), right), tip="right")
    assert arm.joint_names == ("to_left",)
    assert arm.fk([0.03])[2, 3] == pytest.approx(0.07)


def test_branches_need_a_tip_and_errors_list_the_names(tmp_path):
    path = write_urdf(tmp_path, joint("base", "hand"), joint("hand", "left"), joint("hand", "right"))
    with pytest.raises(ConfigError, match=r"pass tip=.* left, right"):
        Chain.from_urdf(path)
    with pytest.raises(ConfigError, match="unknown base link 'bass'; choose from base, hand, left, right"):
        Chain.from_urdf(path, "bass", "left")
    with pytest.raises(ConfigError, match="no joint moves"):
        Chain.from_urdf(path, "hand", "hand")
    across = Chain.from_urdf(path, "left", "right")
    assert across.joint_names == ("to_left", "to_right")
    assert_agrees_with_pinocchio(across, path, "left", "right", [[0.3, -0.9]])


def test_what_lies_off_the_chain_does_not_matter(tmp_path):
    path = write_urdf(
        tmp_path,
        '<xacro:property name="unused" value="1"/><transmission><joint name="to_tool"/></transmission>',
        joint("base", "body", "floating"),
        joint("body", "camera", "fixed"),
        joint("body", "tool", "continuous"),
    )
    arm = Chain.from_urdf(path, base="body")
    assert (arm.joint_names, arm.lower[0], arm.upper[0]) == (("to_tool",), -math.inf, math.inf)


def test_left_out_elements_take_the_standards_defaults(tmp_path):
    bare = (
        '<link name="a"/><joint name="j" type="prismatic"><parent link="base"/><child link="a"/>'
        '<limit upper="1e16"/></joint>'
    )
    arm = Chain.from_urdf(write_urdf(tmp_path, bare))
    assert (arm.lower[0], arm.upper[0]) == (0, math.inf)
    assert arm.ik([40, 0, 0]) == pytest.approx([40])


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("<<<<<<< HEAD", "merge conflict"),
        ('<xacro:include filename="arm.xacro"/>', "unexpanded xacro"),
        (joint("a", "b", limits=("${-pi}", 1)), "unexpanded xacro"),
        (joint("a", "b", "floating"), "'to_b' is floating"),
        (joint("a", "b", "planar"), "'to_b' is planar"),
        (joint("c", "b") + joint("b", "c"), "cycle"),
        (joint("a", "b") + joint("b", "a").replace('<link name="a"/>', "").replace("to_a", "back"), "cycles"),
        (joint("a", "b", more='<mimic joint="to_b"/>'), "cycle"),
        (joint("a", "b", more='<mimic joint="nobody"/>'), "choose from to_a, to_b"),
        (joint("nowhere", "b"), "unknown link 'nowhere'"),
        (joint("base", "a"), "a second link"),
        (joint("a", "b", axis=(0, 0, 0)), "zero"),
        (joint("a", "b", xyz=(0, math.nan, 0)), "3 numbers"),
        (joint("a", "b", xyz=(0, 1e300, 0)), "3 numbers"),
        (joint("a", "b", xyz=(0, 1)), "3 numbers"),
        (joint("a", "b", limits=("0,5", 1)), "a number"),
        (joint("a", "b", limits=(1, -1)), "no position"),
        (joint("a", "b").replace("<limit", "<limits"), "needs a <limit>"),
        (joint("a", "b", more="<origin/>"), "a second <origin>"),
        ("<link name=b/>", "bad XML"),
    ],
)
def test_a_fault_is_refused_with_its_line(tmp_path, line, complaint):
    with pytest.raises(ConfigError, match=rf"arm\.urdf:3: .*{complaint}"):
        Chain.from_urdf(write_urdf(tmp_path, joint("base", "a"), line))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "bad XML"),
        ("<sdf/>", "not a URDF"),
        ("<robot/>", "no moving joint"),
        ('<?xml version="1.0" encoding="nonesuch"?><robot/>', "encoding"),
        ('<!DOCTYPE r [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><robot name="&b;"/>', "entities"),
        (" " * (8 * 2**20 + 1), "8 MiB"),
        ("<a>" * 200_000, "100,000 elements"),
    ],
    ids=lambda text: text[:12],
)
def test_a_file_that_is_no_usable_urdf_is_refused(tmp_path, text, complaint):
    (path := tmp_path / "arm.urdf").write_text(text)
    with pytest.raises(ConfigError, match=complaint):
        Chain.from_urdf(path)


def test_a_chain_has_at_most_64_joints(tmp_path):
    snake = Chain.from_urdf(write_urdf(tmp_path, *upright_joints("xy" * 32, limits=(-0.2, 0.2))))
    assert snake.ik_batch(snake.fk(snake.sample(np.random.default_rng(0), 20))).solved.all()
    with pytest.raises(ConfigError, match="at most 64"):
        Chain.from_urdf(write_urdf(tmp_path, *upright_joints("x" * 65)))


@settings(max_examples=150)
@given(st.integers(0, 700), st.integers(0, 12), st.text('<>/"= 019e-.$&al', max_size=4))
def test_a_damaged_file_loads_or_is_refused(tmp_path_factory, at, cut, inserted):
    path = write_urdf(tmp_path_factory.mktemp("arm"), *upright_joints("zy"))
    text = path.read_text()
    path.write_text(text[:at] + inserted + text[at + cut :])
    try:
        arm = Chain.from_urdf(path)
    except ConfigError as error:
        assert str(path) in str(error)
    else:
        assert np.isfinite(arm.fk(np.zeros(len(arm.lower)))).all()
