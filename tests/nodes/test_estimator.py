import pytest
from drives import hall
from rig import Rig
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import Pose2
from zenrig.core.messages import topics
from zenrig.core.messages.motion import Velocity
from zenrig.core.messages.navigation import SetPose
from zenrig.core.messages.simulation import SimCarry
from zenrig.core.messages.topic import Parcel

YEAR_S = 3.15e7


class Rover(Rig):
    def __init__(self, **options):
        super().__init__(hall(), nodes=["simulator", "lidar", "imu", "drive", "estimator"], **options)
        self.poses, self.truths = self.collect(topics.POSE), self.collect(topics.SIM_STATE)
        self.log = self.collect(topics.LOG)

    def cruise(self, duration_s):
        for _ in range(round(duration_s * 10)):
            self.publish(topics.CMD_VELOCITY, Velocity(linear_mps=0.8, angular_rps=0.02))
            self.run(0.1)
        return self

    def worst_error_m(self, since_s=0.0):
        truths = {truth.stamp_s: truth.pose for truth in self.truths}
        tracked = [pose for pose in self.poses if pose.state == "tracking" and pose.stamp_s >= since_s]
        return max(pose.pose.distance_to(truths[pose.stamp_s]) for pose in tracked)

    def states(self, since_s=0.2):
        return {pose.state for pose in self.poses if pose.stamp_s >= since_s}

    def said(self, words):
        return sum(words in line.text for line in self.log if line.sender[0] == "estimator")

    def tamper(self, node, topic, change):
        def deliver(parcel):
            if parcel.topic is topic:
                parcel = Parcel(topic, parcel.message.model_copy(update=change(parcel.message)))
            self.deliver(parcel)

        self.interceptors[node] = deliver


def test_it_publishes_an_accurate_pose_at_25_hz_and_a_few_particles():
    rover = Rover(changes={"lidar": {"params": {"beam_jitter": 5}, "upside_down": True}})
    particles = rover.collect(topics.PARTICLES)
    rover.cruise(4)
    assert len(rover.poses) == pytest.approx(100, abs=2) and rover.states() == {"tracking"}
    assert rover.worst_error_m() < 0.02 and not rover.rejected
    assert abs(particles[-1].poses[:, :2] - rover.poses[-1].pose[:2]).max() < 0.2


def test_without_a_start_it_publishes_searching_until_it_has_found_itself():
    rover = Rover(known_start=False)
    rover.run(2)
    assert rover.poses[0].state == "searching" and rover.poses[-1].state == "tracking"
    assert rover.worst_error_m() < 0.02 and rover.said("found")


def test_a_carried_robot_says_so_within_half_a_second_and_recovers():
    rover = Rover()
    rover.run(1)
    rover.publish(topics.SIM_CARRY, SimCarry(pose=Pose2(7, 2, 1)))
    assert rover.run(0.5, until=lambda: rover.poses[-1].state == "lost")
    rover.run(2)
    assert rover.poses[-1].state == "tracking" and rover.worst_error_m(1.5) < 0.02 and rover.said("lost")


def test_the_pose_stops_with_the_odometry_and_goes_on_after_the_drive_restarts():
    rover = Rover().cruise(3)
    rover.kill("drive")
    rover.run(1.5)
    assert rover.poses[-1].stamp_s <= 3.0
    rover.launch("drive")
    rover.cruise(2)
    assert rover.states() == {"tracking"} and rover.worst_error_m(4.8) < 0.02 and not rover.said("jumped")


def test_after_a_restart_it_resumes_from_its_remembered_pose_without_a_search():
    rover = Rover().cruise(4.4)
    rover.kill("estimator")
    rover.cruise(0.3).launch("estimator")
    rover.cruise(1)
    assert rover.states(4.9) == {"tracking"} and rover.worst_error_m() < 0.03 and not rover.said("lost")


@pytest.mark.parametrize("shift_s", [-YEAR_S, YEAR_S, 3600.0, -0.001])
@pytest.mark.parametrize(("node", "topic"), [("drive", topics.ODOMETRY), ("lidar", topics.LIDAR)])
def test_tracking_carries_on_when_a_sensors_clock_steps(node, topic, shift_s):
    rover = Rover().cruise(1)
    rover.tamper(node, topic, lambda message: {"stamp_s": message.stamp_s + shift_s})
    rover.cruise(1.5)
    assert rover.states() == {"tracking"} and rover.now_s - rover.poses[-1].stamp_s < 0.1
    assert rover.poses[-1].pose.distance_to(rover.truths[-1].pose) < 0.05
    assert rover.said("stamps") == (abs(shift_s) > 1)


def test_jumping_odometry_is_reported_at_a_limited_rate():
    rover = Rover().cruise(1)
    rover.tamper(
        "drive", topics.ODOMETRY, lambda wheels: {"pose": Pose2(wheels.stamp_s // 0.5 * 1e6, 0) @ wheels.pose}
    )
    rover.cruise(2)
    assert rover.said("jumped") == 1 and rover.states() == {"tracking"} and rover.worst_error_m() < 0.03


def test_set_pose_is_checked_against_the_scans():
    rover = Rover()
    rover.run(0.5)
    rover.call(topics.SET_POSE, SetPose(pose=Pose2(9, 5, 1)))
    rover.run(2)
    assert "lost" in rover.states() and rover.poses[-1].state == "tracking" and rover.worst_error_m() < 0.02
    rover.call(topics.SET_POSE, SetPose())
    assert rover.run(0.1, until=lambda: rover.poses[-1].state == "searching")
    with pytest.raises(GoalFailed, match="off the map"):
        rover.call(topics.SET_POSE, SetPose(pose=Pose2(90, 5, 1)))
