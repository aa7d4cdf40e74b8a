import math

import pytest
from zenrig.core.agent.replies import Proposal
from zenrig.core.agent.second_look import TOOL, doubt
from zenrig.core.messages.pictures import Jaws

JAWS = Jaws(centre_m=(0.2, 0.08, 0.03), yaw_rad=0, opening_m=0.06)
SURE = {"aligned": True, "confidence": 0.9, "x_cm": 20, "y_cm": 8.3, "angle_deg": 90}


def judged(name=TOOL, **changes):
    return doubt(Proposal(name, SURE | changes), JAWS, (0.2, 0.08), 0.7)


def test_only_a_sure_and_consistent_yes_closes_the_jaws():
    assert judged() is None
    for correction in (judged(y_cm=10), judged(aligned=False, y_cm=10)):
        assert correction and correction.at_m == pytest.approx((0.2, 0.1))
        assert correction.yaw_rad == pytest.approx(math.pi / 2)


@pytest.mark.parametrize(
    "changes",
    [
        {"confidence": 0.69},
        {"confidence": 90},
        {"confidence": math.nan},
        {"confidence": True},
        {"aligned": "yes"},
        {"aligned": 1},
        {"x_cm": None},
        {"x_cm": 0.2, "y_cm": 0.08},
        {"aligned": False, "y_cm": 13.1},
        {"name": "finish"},
    ],
    ids=str,
)
def test_a_doubtful_answer_neither_closes_nor_moves(changes):
    found = judged(**changes)
    assert found and found.at_m is None
