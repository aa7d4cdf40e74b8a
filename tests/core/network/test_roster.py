from dataclasses import replace

import pytest
from zenrig.core.geometry import Pose2
from zenrig.core.network.roster import LOST_S, Beat, Roster, fingerprint, merged
from zenrig.core.robot import Robot, read_robot
from zenrig.core.runtime.home import network_troubles
from zenrig.core.runtime.setup import Setup
from zenrig.core.world_file import load_world

HOSTS = {"base": {"address": "127.0.0.1"}, "laptop": {"nodes": ["planner"]}}


@pytest.fixture(scope="module")
def robot():
    return Robot.model_validate(read_robot("rover").data | {"hosts": HOSTS})


def beat(host, stamp_s, fingerprint="same"):
    status = {"robot": "rover", "world": "w", "simulated": True, "kind": "base", "skills": ()}
    counts = {"restarts": 0, "drops": 0, "schema_errors": 0, "last_exit": None}
    nodes = [{"name": "planner", "state": "ready", "pid": 7, **counts}]
    rest = {"version": 1, "run": "r", "routes": (), "latched": {}, "status": status, "nodes": nodes}
    return Beat(host=host, stamp_s=stamp_s, fingerprint=fingerprint, **rest)


def status_of(roster, now_s):
    status = merged({"nodes": []}, roster.describe(now_s))
    assert [(node["name"], node["host"], node["pid"]) for node in status["nodes"]] == [
        ("planner", "laptop", None)
    ]
    assert status["ready"] == (status["nodes"][0]["state"] == "ready") == (not network_troubles(status))
    return "".join(network_troubles(status))


def test_a_host_is_awaited_then_linked_then_lost_and_a_late_heartbeat_does_not_bring_it_back(robot):
    roster = Roster("base", 0.0, robot, "same")
    assert "host laptop has not joined" in status_of(roster, 10.0)
    roster.hear(beat("laptop", 10.0))
    assert status_of(roster, 10.0 + LOST_S) == ""
    roster.hear(beat("laptop", 10.25))
    assert "host laptop is lost" in status_of(roster, 12.0)


def test_a_host_with_other_files_is_named_and_so_is_a_second_machine_under_one_name(robot):
    roster = Roster("base", 0.0, robot, "same")
    roster.hear(beat("laptop", 10.0, "other"))
    assert "has another robot file, map" in status_of(roster, 10.0)
    roster.hear(beat("laptop", 10.0))
    roster.hear(beat("base", 10.0))
    assert "another machine also runs as base" in status_of(roster, 10.0)


def test_hosts_must_share_the_map_and_the_start_but_not_their_paths_or_seeds(robot, tmp_path):
    setup = Setup(robot, load_world("apartment"), Pose2(1, 1, 0))
    elsewhere = robot.model_copy(update={"on_host": "laptop", "world": str(tmp_path)})
    assert fingerprint(replace(setup, robot=elsewhere, seed=5, folder=tmp_path)) == fingerprint(setup)
    site = setup.world.site
    placeless = replace(site, landmarks=site.landmarks.model_copy(update={"rooms": {}}))
    for other in ({"initial_pose": None}, {"world": replace(setup.world, site=placeless)}):
        assert fingerprint(replace(setup, **other)) != fingerprint(setup)
