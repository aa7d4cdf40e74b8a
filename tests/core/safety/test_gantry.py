from dataclasses import replace

import numpy as np
import pytest
from built_in import setup_of
from figures import altered
from zenrig.core.arm.gantry import Gantry
from zenrig.core.arm.model import ArmModel
from zenrig.core.errors import ConfigError

MODEL = setup_of("weeder").arm
WIDE = {"workspace": {"low_m": (-1, -1, -1), "high_m": (1, 1, 1)}}


def rebuilt(old, new):
    return ArmModel.of(MODEL.spec, MODEL.urdf.replace(old, new))


def test_joints_and_tip_convert_both_ways_on_skewed_axes():
    gantry = Gantry(rebuilt(b'<axis xyz="0 1 0"/>', b'<axis xyz="0.6 0.8 0"/>'))
    assert gantry.tip_m((0.01, 0.1, 0.03)) == pytest.approx((0.17, 0.08, 0.07))
    assert gantry.joints(np.array((0.17, 0.08, 0.07))) == pytest.approx((0.01, 0.1, 0.03))


@pytest.mark.parametrize("sign", [1, -1])
def test_the_room_is_that_to_the_workspace_or_to_the_strokes_margin(sign):
    tip_m, wide = (
        np.array((0.1 + sign * 0.15, 0, 0.05)),
        replace(MODEL, spec=altered(MODEL.spec, safety=WIDE)),
    )
    assert (Gantry(MODEL).room_m(tip_m), Gantry(wide).room_m(tip_m)) == pytest.approx((0.01, 0.012))


@pytest.mark.parametrize(
    "model",
    [
        rebuilt(b'"across" type="prismatic"', b'"across" type="revolute"'),
        rebuilt(
            b'"along" type="prismatic">\n    <parent link="frame"/><child link="bridge"/><axis xyz="1 0 0"/>',
            b'"along" type="revolute"><parent link="frame"/><child link="bridge"/><axis xyz="0 1 0"/>',
        ),
        rebuilt(b'<axis xyz="0 1 0"/>', b'<axis xyz="1 0.00095 0"/>'),
        replace(MODEL, spec=altered(MODEL.spec, home_rad=(0, 0))),
    ],
)
def test_a_gantry_has_three_slides_in_three_directions(model):
    assert Gantry(rebuilt(b'<axis xyz="0 1 0"/>', b'<axis xyz="1 0.00105 0"/>'))
    with pytest.raises(ConfigError, match="three sliding joints"):
        Gantry(model)
