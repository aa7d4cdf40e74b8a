"""`zenrig do` and `zenrig chat` as users call them, on a live rover."""

import json
import signal
import subprocess

from live_stack import ZENRIG, LiveStack, background, eventually, zenrig, zenrig_json
from zenrig import connect


def test_orders_questions_and_stops_reach_a_live_rover():
    with LiveStack("rover", "--no-console"), connect() as robot:
        eventually(lambda: robot.where().state == "tracking")
        assert zenrig_json("do", "could you turn left a bit?")["tier"] == "grammar"
        assert zenrig_json("do", "go to the attic", status=1)["outcome"] == "asked"
        assert zenrig("do", " ").returncode == 2

        def doing():
            return robot.do("what are you doing").text

        task = background("do", "patrol the kitchen and the study")
        eventually(lambda: "patrol" in doing())
        task.send_signal(signal.SIGINT)
        assert task.wait(30) == 130
        eventually(lambda: "no task" in doing())

        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with subprocess.Popen([*ZENRIG, "chat", "--json"], **pipes) as chat:
            print("patrol the kitchen and the study\n", file=chat.stdin)
            eventually(lambda: "patrol" in doing())
            print("where are you?", file=chat.stdin)
            assert json.loads(chat.stdout.readline())["outcome"] == "answered"
            answers = map(json.loads, chat.communicate("STOP!\n", timeout=60)[0].splitlines())
        assert {answer["said"][:4]: answer["outcome"] for answer in answers} == {
            "STOP": "done",
            "patr": "stopped",
        }
