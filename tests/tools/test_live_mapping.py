"""`zenrig up` with --mapping and --map, for a robot that is not simulated."""

from live_stack import LiveStack, zenrig, zenrig_json
from zenrig.core.map_folder import save_map
from zenrig.core.runtime.recording import read_setup
from zenrig.core.world_file import load_world

ROBOT = """
name: own
body: {length_m: 0.4, width_m: 0.3}
base: {driver: own.py, wheel_radius_m: 0.05, track_m: 0.28, max_speed_mps: 0.5, max_turn_rps: 1.0}
lidar: {driver: sim}
nodes: {estimator: , drive: }
"""
BASE = """
import time
from zenrig.hal.base import Base, WheelAngles

class Quiet(Base):
    def write(self, left_rps, right_rps): ...
    def read(self): return time.sleep(0.02) or WheelAngles(left_rad=0, right_rad=0)
"""


def test_a_real_robot_needs_no_world_to_map_and_must_find_itself_on_a_saved_map(tmp_path):
    (tmp_path / "robot.yaml").write_text(ROBOT)
    (tmp_path / "own.py").write_text(BASE)
    assert "names no world" in zenrig("up", tmp_path).stderr
    assert "only --map" in zenrig("up", tmp_path, "--mapping", "--world", "apartment").stderr
    with LiveStack(tmp_path, "--mapping", "--tag-size-m", 0.1, "--no-console", name="own") as stack:
        assert read_setup(tmp_path / stack.recording)[0].world.site.landmarks.tag_size_m == 0.1
        assert stack.node("mapper") and stack.node("explorer")
        assert "nothing is mapped" in zenrig_json("save-map", tmp_path / "empty", status=1)["reason"]

    save_map(tmp_path / "flat", load_world("apartment").site)
    with LiveStack(tmp_path, "--map", tmp_path / "flat", "--no-console", name="own") as stack:
        setup = read_setup(tmp_path / stack.recording)[0]
    assert (
        setup.initial_pose is None
        and setup.world.name == "flat"
        and "dock" in setup.world.site.landmarks.places
    )
