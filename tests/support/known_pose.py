"""A stand-in for the estimator, so that tests of driving don't depend on localization."""

from rig import Rig
from zenrig.core.messages import topics
from zenrig.core.messages.navigation import PoseEstimate
from zenrig.core.runtime.node import Node
from zenrig.core.runtime.ports import Input, every


class KnownPose(Node):
    sees_truth = True
    truth = Input(topics.SIM_STATE)
    state = "tracking"  # a test may change it; None is silence

    @every(0.05)
    def report(self):
        if self.state and (truth := self.truth.latest):
            speeds = {"linear_mps": truth.linear_mps, "angular_rps": truth.angular_rps}
            estimate = PoseEstimate(
                stamp_s=truth.stamp_s, pose=truth.pose, state=self.state, sigma_m=0, sigma_rad=0, **speeds
            )
            self.publish(topics.POSE, estimate)


class DrivingRig(Rig):
    """The rover from planner to wheels, with the truth, commands and the gate's reports collected."""

    def __init__(self, world=None, changes=None, seed=0, mapping=False):
        nodes = ("simulator", "lidar", "drive", "planner", "controller")
        super().__init__(world, nodes, {"known_pose": KnownPose}, changes, seed=seed, mapping=mapping)
        self.states, self.safety = self.collect(topics.SIM_STATE), self.collect(topics.SAFETY)
        self.commands = self.collect(topics.CMD_VELOCITY)

    @property
    def pose(self):
        return self.states[-1].pose

    @property
    def unharmed(self):
        return not self.states[-1].contacts and not any(status.latch for status in self.safety)

    def report_pose_as(self, state):
        self.hosts["known_pose"].node.state = state
