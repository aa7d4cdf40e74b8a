"""Plans against a robot that stays busy, and a real host that is killed."""

import math
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from hosted_rig import agent_folder
from live_stack import LiveStack, background, eventually, zenrig, zenrig_json
from plan_rig import hosted, stands_still, told
from zenrig import connect
from zenrig.core.runtime.home import agent_store
from zenrig.hal.plan_book import PlanBook
from zenrig.hal.store import Store


@pytest.mark.parametrize("busy_with", ["wait 64 seconds", "pause"])
def test_an_event_does_not_wait_for_a_busy_robot_and_then_go_late(tmp_path, busy_with):
    with hosted(tmp_path, "do: turn left, late_min: 1") as rig:
        rig.tell(busy_with)
        assert "missed" in told(rig).text
        rig.skill("resume")
        assert stands_still(rig)


@contextmanager
def host_until_killed(folder):
    with background("agents", "serve", folder.parent) as host:
        try:
            yield
        finally:
            host.kill()


def test_a_host_that_is_killed_in_mid_plan_loses_nothing_and_moves_nothing_unasked(tmp_path):
    folder = agent_folder(tmp_path / "agents", settings={"robot": "rover", "timezone": "UTC"})
    book = PlanBook(store := Store(agent_store("butler")))

    def states():
        return [one.state for plan in book.newest(1) for one in plan.steps]

    with LiveStack("rover", "--no-console"), connect() as robot:
        with host_until_killed(folder):
            eventually(lambda: zenrig("do", "--agent", "butler", "list plans").returncode == 0)
            once = f"{datetime.now(UTC) + timedelta(seconds=5):%Y-%m-%d %H:%M:%S}"
            steps = "[{do: turn left, photo: true}, wait 3 seconds then turn around, turn right]"
            (folder / "events.yaml").write_text(f"events:\n  round: {{once: '{once}', steps: {steps}}}")
            eventually(lambda: states() == ["done", "running", "waiting"])
        before = robot.where().pose
        with host_until_killed(folder):
            eventually(lambda: states() == ["done", "interrupted", "waiting"] and not book.untold())
            assert zenrig_json("plans", "butler", 1)["steps"][0]["picture"] == "plan1-1.jpg"
            assert zenrig_json("schedule", folder)["events"][0]["next"] is None
            robot.wait(4)
            assert math.dist(robot.where().pose, before) < 0.1
            assert zenrig("do", "--agent", "butler", "resume plan 1").returncode == 0
            eventually(lambda: states() == ["done"] * 3)
    store.close()
