"""The host as a process of its own, beside a live rover that comes, goes and comes back."""

from hosted_rig import agent_folder
from live_stack import LiveStack, background, eventually, zenrig, zenrig_json
from scripted_model import ScriptedModel, call
from zenrig import connect, topics
from zenrig.tools.api.address import socket_path
from zenrig.tools.api.client import AgentClient, served_agents

HANG = 'import time\ndef ponder() -> None:\n    """Think."""\n    time.sleep(1000)\n'


def robot_is_up():
    return [one["robot_up"] for one in served_agents()] == [True]


def test_an_agent_follows_its_robot_through_a_restart_and_stops_it_while_a_tool_hangs(tmp_path):
    with ScriptedModel(call("ponder")) as model:
        folder = agent_folder(
            tmp_path / "agents", "butler", model.section(robot="rover"), {"tools/t.py": HANG}
        )
        host = background("agents", "serve", folder.parent)
        try:
            eventually(socket_path)
            eventually(lambda: "rover (down)" in zenrig("agents", "list").stdout)
            with AgentClient() as butler:
                with LiveStack("--no-console"), connect() as robot:
                    eventually(robot_is_up)
                    pondering = iter(butler.say("think about life", thread="aside"))
                    next(one for one in pondering if one.kind == "tool_started")
                    driving = iter(butler.say("go to the kitchen"))
                    eventually(lambda: robot.read(topics.SAFETY).commanded_by)
                    assert [*butler.say("stop")][-1].text == "Stopped."
                    eventually(lambda: robot.read(topics.SAFETY).halt.action == "stop")
                    assert [[*one][-1].outcome for one in (pondering, driving)] == ["stopped", "stopped"]
                eventually(lambda: not robot_is_up())
                with LiveStack("--no-console"):
                    eventually(robot_is_up)
                    assert zenrig_json("do", "--agent", "butler", "turn left 20 degrees")["outcome"] == "done"
            host.terminate()
            assert host.wait(60) == 0
        finally:
            host.kill()
            host.communicate()
