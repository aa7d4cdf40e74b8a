"""The bed from above, as the console draws it."""

import math

import numpy as np
from zenrig.core.geometry import Pose2
from zenrig.core.messages.arm import JointState
from zenrig.core.messages.sensors import Odometry
from zenrig.core.messages.weeding import Bed, Standing
from zenrig.core.robot import read_robot
from zenrig.core.runtime.stack import assemble
from zenrig.tools.views.bed_scene import BedScene


def test_a_strike_is_marked_once_where_the_tool_entered_the_soil_and_stays_on_its_weed():
    setup = assemble(read_robot("weeder")).setup

    def tip_m(q):
        return (setup.arm.spec.mount.matrix() @ setup.arm.frames(q)[-1])[:3, 3]

    x_m, y_m, hover_m = tip_m((0, 0, 0))
    down = (tip_m((0, 0, 1)) - tip_m((0, 0, 0)))[2]
    weed_m = (-y_m, 2 + x_m)  # the ground frame is turned by a quarter, and the base has driven 2 m
    weed = Standing(id=0, label="weed", point_m=(*weed_m, 0.01), outline_m=(weed_m,), looks=3)
    bed = Bed(plants=(weed,), ground_from_odometry=Pose2(0, 0, math.pi / 2))
    later = Odometry(stamp_s=10.5, pose=Pose2(2.15, 0), linear_mps=0.3, angular_rps=0)
    heights_m = {9.8: 0.02, 10.0: 0.005, 10.02: 0.011, 10.04: 0.0, 10.2: 0.05}
    readings = [
        JointState(
            stamp_s=time_s, q_rad=(0, 0, (z_m - hover_m) / down), width_m=0, loads=(0, 0, 0), powered=True
        )
        for time_s, z_m in heights_m.items()
    ]
    scene = BedScene(setup)
    scene.follow(bed, later, readings)
    outlines, discs = scene.shapes(bed, later, None, readings[-1])
    assert [kind for kind, *_ in discs] == ["strike", "tool"]
    assert np.allclose([disc[1:3] for disc in discs], [(x_m - 0.15, y_m), (x_m, y_m)], atol=0.001)
    assert np.allclose(dict(outlines)["weed"], [discs[0][1:3]], atol=0.001)
