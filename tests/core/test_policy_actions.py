import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from made_policies import made_card
from zenrig.core.errors import ConfigError
from zenrig.core.policy.actions import postures_of, tool_delta
from zenrig.core.policy.chunks import Chunk, blended, in_force
from zenrig.core.robot import read_robot
from zenrig.core.runtime.stack import assemble

POSTURE = np.array([0.2, -0.3, 0.4, 1.1, 0.3, 0.02])
JOINTS, TOOL = made_card(), made_card(actions="tool_delta", rate_hz=2)


@pytest.fixture(scope="module")
def arm():
    return assemble(read_robot("so101")).setup.arm


def test_the_tools_deltas_along_a_path_lead_back_along_that_path(arm):
    path = POSTURE[:5] + np.cumsum(np.random.default_rng(0).uniform(-0.08, 0.08, (8, 5)), axis=0)
    poses = arm.chain.fk(np.vstack([POSTURE[:5], path]))
    actions = np.array([[*tool_delta(*poses[row : row + 2]), 0.5] for row in range(8)])
    postures = postures_of(arm, TOOL, actions, POSTURE)
    assert postures[:, :5] == pytest.approx(path, abs=0.003) and postures[:, 5] == pytest.approx(0.035)


def test_a_turn_that_five_joints_cannot_make_does_not_spoil_the_shift(arm):
    for turn in 0.2 * np.eye(3):
        [posture] = postures_of(arm, TOOL, np.array([[0.01, 0.02, -0.01, *turn, 1]]), POSTURE)
        shift_m = tool_delta(arm.chain.fk(POSTURE[:5]), arm.chain.fk(posture[:5]))[:3]
        assert shift_m == pytest.approx([0.01, 0.02, -0.01], abs=0.001)


@pytest.mark.parametrize(
    ("card", "action", "cause"),
    [
        (JOINTS, [45, 0, 0, 0, 0, 0], "travel of shoulder_pan"),
        (JOINTS, [0, 0, 0, 0, 0, 1], "gripper's range"),
        (JOINTS, [0, 0, np.inf, 0, 0, 0], "not finite"),
        (JOINTS, [0] * 7, "of 6 values"),
        (TOOL, [1, 0, 0, 0, 0, 0, 1], "moves the tool by more"),
        (TOOL, [0, 0, 0, 0, 0, 30, 1], "moves the tool by more"),
        (TOOL, [0, 0, 0, 0, 0, 0, -1], "gripper's range"),
    ],
)
def test_an_action_in_the_wrong_unit_is_refused(arm, card, action, cause):
    with pytest.raises(ValueError, match=cause):
        postures_of(arm, card, np.array([action], float), POSTURE)


@settings(max_examples=30)
@given(st.sampled_from([(JOINTS, 6), (TOOL, 7)]), st.sampled_from([0.02, 0.1, 2.0]), st.data())
def test_whatever_passes_is_within_the_arms_travel(arm, kind, scale, data):
    actions = data.draw(arrays(float, (2, kind[1]), elements=st.floats(-scale, scale)))
    try:
        postures = postures_of(arm, kind[0], actions, POSTURE)
    except ValueError as error:
        assert str(error).startswith("an action")
    else:
        assert (postures >= [*arm.chain.lower, 0]).all() and (postures <= [*arm.chain.upper, 0.07]).all()


def test_chunks_are_blended_by_their_age_and_only_the_newest_outlasts_its_end():
    old, new = Chunk(0.0, 10, np.zeros((6, 1))), Chunk(0.2, 10, np.array([[0.0], [1.0], [3.0]]))
    assert blended([old, new], 0.35, 0) == pytest.approx(2)
    assert blended([old, new], 0.35, 0.2) == pytest.approx(2 / (1 + np.exp(-1)))
    assert len(in_force([old, new], 0.45)) == 2
    assert blended(in_force([old, new], 0.6), 0.6, 0.2) == pytest.approx(3)


def test_an_instruction_is_matched_loosely_and_free_text_passes_only_to_a_model_that_reads():
    small = made_card(instructions=["lift the cube", "wave"], reads_text=False)
    assert small.instruction_for(" Lift the  cube.") == "lift the cube"
    assert JOINTS.instruction_for(None) == "wave" and JOINTS.instruction_for("juggle") == "juggle"
    for asked in (None, "juggle"):
        with pytest.raises(ConfigError, match="it knows 'lift the cube', 'wave'"):
            small.instruction_for(asked)
