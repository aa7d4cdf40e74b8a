"""The full-screen chat beside a live rover: Esc must reach it, whatever has come and gone."""

import asyncio
import os
import pty
import signal
import subprocess
import threading
from contextlib import ExitStack, suppress
from dataclasses import replace

from chat_screen import chatting
from hosted_rig import agent_folder
from live_stack import ZENRIG, LiveStack, background, eventually, zenrig
from scripted_model import ScriptedModel, call
from zenrig import connect, topics
from zenrig.tools.chat.hosted import AgentPartner
from zenrig.tools.chat.robot import RobotPartner

PATROL = "patrol the kitchen and the study"


def tracking(stack, robot_file="rover"):
    stack.enter_context(LiveStack(robot_file, "--no-console"))
    robot = stack.enter_context(connect(origin="person"))
    eventually(lambda: robot.where().state == "tracking")
    return robot


def test_escape_stops_a_rover_that_was_started_again_and_a_closed_terminal_cancels(tmp_path):
    go_on = threading.Event()
    reply = call("finish", summary="Owls hunt by night. " * 6 + "The end.")

    async def session(stack):
        tracking(stack)
        with RobotPartner(None) as partner:
            async with chatting(partner) as screen:
                stack.close()
                await screen.shows("rover is not running")
                held = replace(reply, pace=lambda number: number == 6 and go_on.wait(30))
                model, file = stack.enter_context(ScriptedModel(held)), tmp_path / "robot.yaml"
                file.write_text(f"extends: rover\nagent: {model.section()}\n")
                robot = tracking(stack, file)
                screen.send("tell me about owls")
                await screen.shows("Owls hunt", without="The end.")
                go_on.set()
                await screen.shows("The end.")
                screen.send(PATROL)
                await screen.shows("◌ patrol", without="is not running")
                screen.press("escape")
                await screen.shows("[stopped]", "Stopped.", without="◌")
                robot.estop()
                await screen.shows("latched")
                robot.reset()
        return robot

    with ExitStack() as stack:
        robot = asyncio.run(session(stack))
        keyboard, terminal = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        chat = subprocess.Popen([*ZENRIG, "chat"], env=os.environ | {"TERM": "xterm"}, **streams)
        stack.callback(chat.kill)
        os.close(terminal)
        drawn = bytearray()

        def watch():
            with suppress(OSError), os.fdopen(keyboard, "rb", buffering=0) as screen:
                while piece := screen.read(4096):
                    drawn.extend(piece)

        threading.Thread(target=watch, daemon=True).start()
        eventually(lambda: b"STOP" in drawn)
        os.write(keyboard, f"{PATROL}\r".encode())
        eventually(lambda: "patrol" in robot.do("what are you doing").text)
        chat.send_signal(signal.SIGHUP)
        chat.wait(30)
        eventually(lambda: "no task" in robot.do("what are you doing").text)


def test_an_agents_chat_shows_what_holds_its_rover_and_escape_stops_that_while_the_host_is_frozen(tmp_path):
    async def session(robot, host):
        with AgentPartner("butler") as partner:
            async with chatting(partner) as screen:
                screen.send("turn left 10 degrees")
                await screen.shows("✓ robot", "Done.")
                robot.estop()
                await screen.shows("latched")
                robot.reset()
                screen.send("pause")
                await screen.shows('paused; say "resume"', without="latched")
                screen.send("resume")
                await screen.shows("Going on.", without="paused;")
                host.send_signal(signal.SIGSTOP)
                assert not robot.read(topics.SAFETY).halt.holds
                screen.press("escape")
                await screen.until(lambda: (halt := robot.read(topics.SAFETY).halt) and halt.action == "stop")
                host.kill()
                await screen.shows("[failed]", "straight to")

    with ExitStack() as stack:
        robot = tracking(stack)
        folder = agent_folder(tmp_path / "agents", "butler", {"robot": "rover"})
        host = stack.enter_context(background("agents", "serve", folder.parent))
        stack.callback(host.kill)
        eventually(lambda: "rover (up)" in zenrig("agents", "list").stdout)
        asyncio.run(session(robot, host))
