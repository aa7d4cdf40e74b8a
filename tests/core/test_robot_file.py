import pytest
from zenrig import ConfigError, Pose2, topics
from zenrig.core.robot import read_robot
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.stack import assemble

OWN_GYRO = """
from zenrig import Config, Imu
from zenrig.hal.imu import InertialSensor

class Steady(InertialSensor):
    class Params(Config):
        rate_rps: float

    def read(self):
        return Imu(yaw_rate_rps=self.params.rate_rps)
"""


def stack_of(folder, text, **files):
    (folder / "robot.yaml").write_text(f"extends: rover\n{text}\n")
    for name, content in files.items():
        (folder / f"{name}.py").write_text(content)
    return assemble(read_robot(folder))


def test_a_robot_changes_only_what_it_names(tmp_path):
    stack = stack_of(tmp_path, "body: {width_m: 0.4}\nnodes: {tags: {enabled: false}}")
    assert (stack.setup.robot.body.length_m, stack.setup.robot.body.width_m) == (0.40, 0.4)
    assert "tags" not in stack.blueprints and "drive" in stack.blueprints


def test_a_driver_loads_from_the_robots_own_folder(tmp_path):
    text = "imu: {driver: steady_gyro.py, params: {rate_rps: 0.25}}"
    stack = stack_of(tmp_path, text, steady_gyro=OWN_GYRO)
    runner, heard = LockStep(stack.setup, {"imu": stack.blueprints["imu"]}), []
    runner.watch(topics.IMU, heard.append)
    runner.run(1.0)
    assert len(heard) > 5 and {reading.yaw_rate_rps for reading in heard} == {0.25}


def test_a_file_named_like_another_module_still_loads(tmp_path):
    stack = stack_of(
        tmp_path, "nodes: {mine: json.py}", json="from zenrig import Node\nclass Mine(Node): ..."
    )
    assert stack.blueprints["mine"].part_class.__name__ == "Mine"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "base: {whel_radius_m: 1}",
            "robot.yaml:2: unknown key 'whel_radius_m'; did you mean 'wheel_radius_m'",
        ),
        ("body: {width_m: -1}", "robot.yaml:2: body.width_m"),
        ("body: {width_m: true}", "robot.yaml:2: width_m: expected a number"),
        ("name: a/b", "robot.yaml:2: name"),
        ("world: loft", "robot.yaml:2: unknown world 'loft'"),
        ("safety: {stop_m: 0.01}", "robot.yaml:2: safety: the distances must rise"),
        ("nodes:\n  planer:", "robot.yaml:3: unknown node 'planer'; did you mean 'planner'"),
        ("nodes:\n  planner:\n    params: {algoritm: astar}", "robot.yaml:4: .*did you mean 'algorithm'"),
        ("nodes: {mine: nowhere.py}", "robot.yaml:2: .*nowhere.py: no such file"),
        ("nodes: {mine: broken.py}", "robot.yaml:2: .*broken.py:2: ZeroDivisionError"),
        ("nodes: {mine: 'empty.py:Mine'}", "unknown Node class 'Mine'"),
        ("nodes: {second: drive}", "one node must own it"),
        ("lidar: {driver: rplidar}", "robot.yaml:2: unknown driver 'rplidar'"),
        ("imu: null", "needs the robot's `imu` section"),
    ],
)
def test_a_bad_robot_is_refused_before_anything_starts(tmp_path, text, message):
    with pytest.raises(ConfigError, match=message):
        stack_of(tmp_path, text, broken="\n1 / 0", empty="")


def test_a_robot_cannot_extend_itself(tmp_path):
    (tmp_path / "robot.yaml").write_text("extends: robot.yaml")
    with pytest.raises(ConfigError, match="extends itself"):
        read_robot(tmp_path)


@pytest.mark.parametrize(
    ("start", "message"), [(Pose2(-50, 0), "off the map"), (Pose2(0.2, 2.0), "in a wall")]
)
def test_the_start_must_leave_room_for_the_body(start, message):
    with pytest.raises(ConfigError, match=message):
        assemble(read_robot("rover"), start=start)


def test_inherited_code_is_found_beside_the_file_that_names_it(tmp_path):
    stack_of(
        tmp_path, "nodes: {mine: inherited.py}", inherited="from zenrig import Node\nclass Mine(Node): ..."
    )
    (tmp_path / "child").mkdir()
    (tmp_path / "child" / "robot.yaml").write_text("extends: ..")
    assert assemble(read_robot(tmp_path / "child")).blueprints["mine"].part_class.__name__ == "Mine"
