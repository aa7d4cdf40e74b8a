"""The stack as users run it: real processes, real Zenoh, real time."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import psutil
import pytest
import zenoh
from live_stack import LiveStack, background, eventually, is_gone, zenrig, zenrig_json
from zenrig import GoalFailed, connect, topics
from zenrig.core.builtin import locate
from zenrig.core.messages.topic import TABLE

EXAMPLES = Path(__file__).parents[2] / "examples"
OWN_BASE = """
import time
from zenrig import Node, every
from zenrig.hal.base import Base, WheelAngles

class Quiet(Base):
    def write(self, left_rps, right_rps): ...
    def read(self): return time.sleep(0.02) or WheelAngles(left_rad=0, right_rad=0)

class Chatty(Node):
    @every(0.01)
    def chat(self): self.info("blah" * 1000)
"""


def plain_session(endpoints):
    settings = {
        "listen": {"endpoints": []},
        "connect": {"endpoints": endpoints},
        "scouting": {"multicast": {"enabled": False}, "gossip": {"enabled": False}},
        "transport": {"shared_memory": {"enabled": False}},
    }
    return zenoh.open(zenoh.Config.from_json5(json.dumps(settings)))


def test_the_rover_drives_to_the_kitchen_and_every_output_verifies(tmp_path):
    with LiveStack() as stack:
        status = zenrig_json("status")
        assert len({node["pid"] for node in status["nodes"]}) >= 8
        processes = [psutil.Process(status["pid"]), *psutil.Process(status["pid"]).children()]
        sockets = {link.laddr for process in processes for link in process.net_connections("inet")}
        assert [f"http://{ip}:{port}/" for ip, port in sockets] == [status["console"]]
        assert status["console"].startswith("http://127.0.0.1:")
        logger = background("logger", "-o", tmp_path / "log.mcap", "--json")
        assert zenrig_json("goto", "kitchen")["success"]
        assert "did you mean 'kitchen'" in zenrig_json("goto", "kitchn", status=1)["reason"]
        assert "off the map" in zenrig_json("goto", "-30,-2.5", status=1)["reason"]
        table = {row["key"]: row for row in zenrig_json("topic-view", "--count", 1)["topics"]}
        assert table["rover/sensor/lidar"]["rate_hz"] > 0 and "rover/nav/path" in table
        assert len(zenrig_json("topic_view", "rover/sensor/lidar", "--count", 1)["ranges_m"]) == 360
        assert zenrig_json("down")["stopped"] == "rover"
        assert all(map(is_gone, processes[1:])) and stack.process.wait(10) == 0
    assert json.loads(logger.communicate(timeout=30)[0])["messages"] > 500
    result = zenrig_json("replay", stack.recording, "--verify")
    assert (
        result["identical"] and result["outputs"] > 1000 and not any(node["gap"] for node in result["nodes"])
    )
    assert zenrig_json("replay", tmp_path / "log.mcap", "--speed", 100, "--topics", "lidar")["messages"] > 30


@pytest.mark.parametrize(
    ("node", "number", "cause"),
    [("controller", signal.SIGKILL, "controller"), ("lidar", signal.SIGSTOP, "lidar")],
)
def test_a_dead_or_hung_node_stops_the_robot_is_named_and_restarts(node, number, cause):
    with LiveStack() as stack, connect() as robot:
        goto = background("goto", "kitchen", "--json")
        eventually(lambda: robot.safety().linear_mps > 0.4)
        stack.signal(node, number)
        stack.await_restart(node)
        eventually(lambda: robot.safety().recent_stops)
        why = zenrig_json("why")
        assert any(cause in stop["cause"] for stop in why["recent_stops"])
        assert [entry["name"] for entry in why["nodes"]] == [node] and cause in zenrig("why").stdout
        outcome = json.loads(goto.communicate(timeout=90)[0])
        assert outcome["success"] if node == "lidar" else "controller" in outcome["reason"]
    result = zenrig_json("replay", stack.recording, "--verify")
    assert result["identical"] and not [
        entry for entry in result["nodes"] if entry["gap"] and entry["node"] != node
    ]
    causes = [each["root_cause"] for each in zenrig_json("why", stack.recording)["incidents"] if each["rule"]]
    assert any(text.startswith(f"The {node} node ") for text in causes)


def test_a_live_stack_deletes_an_earlier_recording_that_is_past_the_cap(home):
    (old := home / "recordings" / "rover" / "20200101T000000.000").mkdir(parents=True)
    (old / "manifest.json").touch()
    with (old / "drive.0.0000.mcap").open("wb") as sparse:
        sparse.truncate(2 * 10**9)
    with LiveStack() as stack:
        eventually(lambda: not old.exists())
    assert zenrig_json("replay", stack.recording, "--node", "drive")["identical"]


def test_an_estop_outlives_node_and_stack_and_only_a_person_resets_it():
    with LiveStack() as stack:
        assert zenrig("estop", "the cat is under it").returncode == 0
        assert zenrig_json("why")["latched_before_start"] is None
        stored = Path(zenrig_json("status")["state_folder"], "drive.latch.json")
        os.utime(stored, (1e9, 1e9))
        stack.signal("drive", signal.SIGKILL)
        stack.await_restart("drive")
        assert "the cat" in zenrig_json("goto", "kitchen", status=1)["reason"]
    with LiveStack() as stack, connect() as robot:
        assert "the cat" in zenrig_json("why")["latch"]["cause"]
        assert "since 2001-09-0" in zenrig("why").stdout
        assert "Latched from the start" in zenrig("why", stack.recording).stdout
        with pytest.raises(GoalFailed, match="person"):
            robot.reset()
        assert zenrig("drive", "-0.1").returncode == 1
        assert zenrig("reset").returncode == 0
        before = robot.where().pose
        assert zenrig("drive", "-0.2").returncode == 0
        assert robot.where().pose.distance_to(before) > 0.05


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_supervisor_and_the_next_start_is_clean(number):
    with LiveStack() as stack:
        children, scratch = psutil.Process(stack.process.pid).children(), stack.folder.scratch
        stack.signal("planner", signal.SIGSTOP)
        stack.process.send_signal(number)
        eventually(lambda: all(map(is_gone, children)))
        assert zenrig("status").returncode == 1 and not scratch.exists()
    with LiveStack():
        assert zenrig("status").returncode == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_robot_stops_when_goto_is_ended(number):
    with LiveStack(), connect() as robot:
        goto = background("goto", "kitchen")
        eventually(lambda: robot.safety().linear_mps > 0.2)
        goto.send_signal(number)
        goto.communicate()
        eventually(lambda: robot.safety().commanded_by is None)
        assert robot.where().pose.y_m < 5  # the kitchen lies beyond


def test_a_plain_zenoh_client_reads_and_commands_and_its_garbage_kills_nothing():
    with (
        LiveStack() as stack,
        connect() as robot,
        plain_session(stack.folder.read_status()["endpoints"]) as session,
    ):
        scans = []
        subscriber = session.declare_subscriber(
            "rover/sensor/lidar", zenoh.handlers.Callback(scans.append, indirect=False)
        )
        eventually(lambda: scans)
        subscriber.undeclare()
        layout = json.loads(scans[0].payload.to_bytes())["ranges_m"]
        assert np.frombuffer(scans[0].attachment.to_bytes(), layout["dtype"]).shape == tuple(layout["shape"])

        for name in list(TABLE):
            for payload in (b"", b"\xff", b"[]", b'{"version": 9}', b'{"version": 1, "stamp_s": 1e256}'):
                session.put(f"rover/{name}", payload, attachment=b"junk")
        eventually(lambda: stack.node("drive")["schema_errors"] >= 10)

        def creep():
            session.put("rover/cmd/velocity", b'{"version": 1, "linear_mps": 0.1}')
            return robot.read(topics.ODOMETRY).pose.x_m > 0.05

        eventually(creep)
        assert {node["restarts"] for node in zenrig_json("status")["nodes"]} == {0}
    assert zenrig_json("replay", stack.recording, "--verify")["identical"]


def test_a_users_node_topic_and_skill_work_beside_a_second_stack(tmp_path):
    with LiveStack(EXAMPLES / "wall_follower", name="follower"), LiveStack(EXAMPLES / "errands"):
        assert "--name" in zenrig("status").stderr
        assert zenrig("up").returncode == 1
        assert (
            zenrig_json("topic-view", "follower/distance", "--count", 1, "--name", "follower")["distance_m"]
            > 0
        )
        assert zenrig_json("skill", "visit", "[]", "pause_s=0", "--name", "rover")["result"] == 0
        assert zenrig_json("estop")["stopped"] == ["follower", "rover"]


def test_a_node_that_keeps_crashing_backs_off_and_keeps_the_stack_unready(tmp_path):
    (tmp_path / "robot.yaml").write_text("extends: rover\nnodes: {bad: bad.py}")
    (tmp_path / "bad.py").write_text("from zenrig import Node\nclass Bad(Node):\n  def start(self): 1 / 0")
    with LiveStack(tmp_path, wait=False) as stack:
        exits_s = set()
        eventually(
            lambda: (
                exits_s.add((stack.node("bad")["last_exit"] or {}).get("at_s"))
                or stack.node("bad")["restarts"] >= 4
            )
        )
        nodes = {node["name"]: node for node in zenrig_json("status", status=1)["nodes"]}
        assert (
            "ZeroDivisionError" in nodes["bad"]["last_exit"]["reason"] and nodes["drive"]["state"] == "ready"
        )
        assert np.diff(sorted(filter(None, exits_s)))[-1] >= 0.5


def test_a_playback_reaches_a_viewer_but_never_the_live_robot(tmp_path):
    log = tmp_path / "log.jsonl"
    with LiveStack(), connect() as robot:
        logger = background("logger", "-o", log, "--topics", "cmd/velocity")
        eventually(lambda: robot.drive(0.2, duration_s=0.3) or (log.exists() and log.stat().st_size > 1000))
        logger.send_signal(signal.SIGINT)
        logger.communicate()
        eventually(lambda: abs(robot.read(topics.ODOMETRY).linear_mps) < 0.01)
        before = robot.read(topics.ODOMETRY).pose
        player = background("replay", log, "--wait")
        eventually(lambda: (log.parent / "home/run/replay/status.json").exists())
        seen = zenrig_json("topic-view", "velocity", "--count", 1, "--name", "replay")
        assert seen["key"] == "replay/cmd/velocity" and player.wait(30) == 0
        player.communicate()
        assert robot.read(topics.ODOMETRY).pose.distance_to(before) < 0.01


def test_only_one_stack_owns_a_real_base_and_a_stalled_terminal_stops_no_restart(tmp_path):
    shutil.copy(locate("world", "apartment"), tmp_path / "map.yaml")  # a real base takes no built-in world
    robot = "extends: rover\nworld: map.yaml\nbase: {driver: own.py:Quiet}\nnodes: {chatty: own.py:Chatty}"
    (tmp_path / "robot.yaml").write_text(robot)
    (tmp_path / "own.py").write_text(OWN_BASE)
    with LiveStack(tmp_path, stderr=subprocess.PIPE) as stack:
        assert "already owns the hardware" in zenrig("up", tmp_path, "--name", "second").stderr
        (tmp_path / "own.py").write_text("def (")
        with connect() as robot:
            stack.signal("drive", signal.SIGKILL)
            stack.await_restart("drive")
            robot.estop()
            assert robot.safety().latch


def test_a_reload_takes_up_the_edited_world_and_a_broken_one_changes_nothing(tmp_path):
    world = Path(shutil.copy(locate("world", "apartment"), tmp_path))
    text = world.read_text()
    with LiveStack("--world", world) as stack, connect() as robot:
        with urlopen(zenrig_json("status")["console"]) as response:
            assert b"Edit map" in response.read()
        robot.estop()
        world.write_text(text + "\nwals: []")
        assert "did you mean 'walls'" in zenrig_json("reload", status=2)["reason"]
        assert zenrig_json("status")["recording"] == stack.recording
        world.write_text(text.replace("places:", "places:\n  rug: [3, 2]"))
        assert zenrig_json("reload")["success"] and robot.safety().latch
        assert zenrig("reset").returncode == 0 and robot.go_to("rug").goal_m == (3, 2)
        status = zenrig_json("status")
    assert not any(node["restarts"] for node in status["nodes"])
    for recording in {stack.recording, status["recording"]}:
        assert zenrig_json("replay", recording, "--verify")["complete"]
    story = zenrig_json("why", status["recording"])
    assert not story["dropped"] and "restart" not in [each["kind"] for each in story["incidents"]]
