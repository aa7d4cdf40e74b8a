"""A rover on two machines with different clocks, over a link that loses, delays and breaks."""

import json
import signal
import time

import psutil
import pytest
import zenoh
from bad_network import BadNetwork, Unavailable
from live_stack import eventually, free_port
from machines import Machine, SplitRover
from zenrig.core.errors import GoalFailed


@pytest.fixture
def network():
    try:
        with BadNetwork() as network:
            yield network
    except Unavailable as reason:
        pytest.skip(str(reason))


def test_a_partition_stops_the_base_and_no_old_order_runs_when_the_link_returns(network, tmp_path):
    with SplitRover(tmp_path, network) as rover:
        network.loss, network.delay_s = 0.01, 0.02
        link = rover.laptop.status()["network"]
        assert abs(link["offset_s"] - rover.offset_s) <= link["offset_error_s"]
        hosts = {node["name"]: node["host"] for node in rover.laptop.status()["nodes"]}
        assert (hosts["drive"], hosts["planner"]) == ("base", "laptop")

        outcome = rover.partition(1.0, 0.3)
        assert outcome.refused > 0, "TCP delivers the old orders after so short a cut"
        assert (outcome.old_orders, outcome.latched) == (0, True)

        assert "host laptop is lost" in rover.cut_a_goal("kitchen")[0]
        eventually(lambda: not rover.base.status()["ready"])
        assert "host laptop is lost" in rover.base.json("why")["network"][0]
        with pytest.raises(GoalFailed, match="host laptop is lost"):
            rover.robot.go_to("kitchen")
        for order in (["reset"], ["goto", "kitchen"]):  # served by the base, and by the laptop itself
            assert "host base is lost" in rover.laptop.json(*order, status=1)["reason"]
        rover.heal()
        time.sleep(0.5)
        assert rover.speed_mps() < 0.005 and rover.robot.safety().commanded_by is None
    for recording in rover.recordings:
        verified = rover.base.json("replay", recording, "--verify")
        assert verified["outputs"] > 0 and verified["complete"]


def test_people_use_a_robot_from_other_machines_through_an_ordinary_router(tmp_path):
    robot, desk, lobby = (Machine(tmp_path / name) for name in ("robot", "desk", "lobby"))
    file = tmp_path / "robot.yaml"
    file.write_text(f"extends: rover\nrouter: 127.0.0.1:{free_port()}\nhosts: {{base: null}}")
    made = robot.json("certs", file, "--operator", "driver", "--viewer", "guest")["certificates"]
    files = {each["name"]: each["file"] for each in made}
    with (
        zenoh.open(zenoh.Config.from_file(files["router"])),
        robot.running("up", file, "--no-console"),
        desk.running("attach", files["driver"], "--wait"),
        lobby.running("attach", files["guest"], "--wait"),
        zenoh.open(zenoh.Config.from_file(files["driver"])) as plain,
    ):
        eventually(lambda: desk.status()["ready"] and lobby.status()["ready"], 240)
        assert {node["host"] for node in lobby.json("status")["nodes"]} == {"base"}
        assert lobby.json("topic-view", "camera", "--count", "1")["key"] == "rover/sensor/camera"
        with desk.connect() as driver, lobby.connect() as guest:
            for order in (guest.estop, lambda: guest.drive(0.2)):
                with pytest.raises(GoalFailed, match="a viewer may not"):
                    order()
            x_m, y_m, _ = guest.where().pose
            assert driver.go_to([x_m + 0.5, y_m]).pose.x_m == pytest.approx(x_m + 0.5, abs=0.15)

            psutil.Process(robot.status()["companions"]["gateway"]).send_signal(signal.SIGKILL)
            driver.estop("from afar")
            eventually(lambda: (latch := guest.safety().latch) and "from afar" in latch.cause)

            def latched():
                replies = (reply.ok for reply in plain.get("rover/safety/status") if reply.ok)
                return json.loads(next(replies).payload.to_bytes())

            reset = {"version": 1, "id": "plain", "request": {"origin": "person"}}
            plain.put("rover/safety/reset", json.dumps(reset))
            eventually(lambda: "robot's clock" in robot.status()["network"]["last_bad"])
            assert latched()["latch"]
            plain.put("rover/safety/reset", json.dumps(reset | {"stamp_s": latched()["stamp_s"]}))
            eventually(lambda: not latched()["latch"])
