"""A base that is not as its file says, calibrated in lock-step and judged by the simulator's truth."""

import math

from rig import Rig, box_world, changed_robot
from zenrig.core.calibration.base_sides import Seen, corrections
from zenrig.core.geometry import wrap_angle
from zenrig.core.messages import topics
from zenrig.core.robot import Robot, read_robot
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.stack import assemble
from zenrig.core.skills.registry import Operator
from zenrig.tools.calibration.base_drive import measuring, showing


def furnished_room(obstacles=()):
    return box_world(5.0, 4.0, [(0.0, 0.0, 0.8, 1.2), (4.0, 3.0, 4.4, 3.4)], (2.4, 2.0, 0.3), obstacles)


def wiring(swapped=False, left=False, right=False):
    sides = {"left": left, "right": right}
    flags = {f"{side}_{part}_reversed": sides[side] for side in sides for part in ("motor", "encoder")}
    return {"swapped": swapped, **flags}


def drawn_faults(robot, rng):
    """An `actual` section with all of them at once."""
    spec = read_robot(robot).validate(Robot)
    x_m, y_m = (rng.uniform(-0.3, 0.3, 2) * (spec.body.length_m, spec.body.width_m)).tolist()
    base = {
        "wheel_radius_m": spec.base.wheel_radius_m * float(rng.choice((0.9, 1.1))),
        "track_m": spec.base.track_m * rng.uniform(0.85, 1.15),
        "wiring": wiring(*(rng.random(3) < 0.5).tolist()),
    }
    lidar = {"pose": [x_m, y_m, rng.uniform(-math.pi, math.pi)], "upside_down": bool(rng.random() < 0.5)}
    return {"base": base, "lidar": lidar}


class MiswiredRig(Rig):
    """Only the nodes that the drive needs, and a person."""

    def __init__(self, robot="rover", changes=None, world=None, seed=0, origin="person"):
        changes = {"emulated": not read_robot(robot).validate(Robot).simulated, **(changes or {})}
        document = changed_robot(robot, changes, ("simulator", "lidar", "imu", "drive"))
        stack = assemble(document, world or furnished_room(), seed=seed)
        person = Blueprint(Operator, Operator.Params(origin=origin))
        LockStep.__init__(self, stack.setup, stack.blueprints | {"probe": person})
        self.robot, self.states = stack.setup.robot, self.collect(topics.SIM_STATE)
        self.run(0.5)
        self.run(10.0, until=lambda: not self.hosts["drive"].node.guard.lidar.fault(self.now_s))

    def perform(self, sequence):
        return self.result_of(self.set_off(sequence), 400.0)

    def watch_it(self, geometry):
        """What a person would answer."""
        before = self.states[-1].pose
        self.perform(showing(self.robot, geometry))
        step = before.inverse() @ self.states[-1].pose
        return Seen(step.x_m > 0, step.yaw_rad > 0)

    def calibrate(self):
        self.found = self.perform(measuring(self.robot))
        self.seen = self.watch_it(self.found.geometry)
        return corrections(self.robot, self.found.geometry, self.seen)

    def errors(self, values):
        """Of radius and track in %, of the lidar in degrees and millimetres, and whether all signs hold."""
        true, base, lidar = self.setup.true_robot, values["base"], values["lidar"]
        radius_m = sum(wheel.radius_m for wheel in self.hosts["simulator"].node.physics.state.wheels) / 2
        return {
            "radius": 100 * abs(base["wheel_radius_m"] / radius_m - 1),
            "track": 100 * abs(base["track_m"] / true.base.track_m - 1),
            "yaw": math.degrees(abs(wrap_angle(lidar["pose"][2] - true.lidar.pose.yaw_rad))),
            "place": 1000 * true.lidar.pose.distance_to(lidar["pose"]),
            "signs": (base["wiring"], lidar["upside_down"])
            == (true.base.wiring.model_dump(), true.lidar.upside_down),
        }
