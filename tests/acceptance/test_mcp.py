"""`zenrig mcp` on live simulated robots, driven by the official client."""

import asyncio
import base64
import io
import json
import os
import signal
import subprocess
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from live_stack import ZENRIG, LiveStack, eventually
from mcp import Client, StdioServerParameters
from PIL import Image
from zenrig import connect, topics

SLOW_TURN = {"q_rad": [1.2, -1.0, 0.6, 1.2, 0.0], "speed": 0.02}
OWN = '''
from zenrig import Operator, skill

print("imported")

@skill(moves=False)
async def whoami(robot: Operator, fail: bool = False) -> str:
    """Say on whose behalf this runs."""
    print("running")
    return robot.origin if not fail else {}["key"]
'''


def client_of(*arguments, **options):
    command = StdioServerParameters(
        command=ZENRIG[0], args=[*ZENRIG[1:], "mcp", *arguments], env=dict(os.environ)
    )
    return Client(command, **options)


async def text_of(client, tool, arguments=None, *, fails=False, **options):
    result = await client.call_tool(tool, arguments, **options)
    assert result.is_error == fails, result.content
    return result.content[0].text


async def names_of(client):
    return {tool.name for tool in (await client.list_tools()).tools}


def until(condition):
    return asyncio.to_thread(eventually, condition)


@contextmanager
def bare_server(tool, arguments):
    """A server in the middle of a call, whose client can vanish without a word."""
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": tool, "arguments": arguments}},
    ]
    with subprocess.Popen(
        [*ZENRIG, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            print(
                *(json.dumps({"jsonrpc": "2.0", **each}) for each in messages),
                sep="\n",
                file=server.stdin,
                flush=True,
            )
            yield server
        finally:
            server.kill()


def test_a_client_picks_looks_and_stops_but_cannot_clear_a_latch_or_leave_a_motion_behind(tmp_path):
    async def listen(operator):
        return operator.listen(topics.MOVE.status)

    def is_turning():
        return moves.latest and moves.latest.state == "running" and robot.safety().commanded_by == "model"

    async def session(robot):
        async with client_of() as client:
            names = await names_of(client)
            assert {"pick", "world_state", "why", "stop"} <= names
            assert not names & {"go_to", "reset", "jog", "forget", "calibrate", "do"}
            await asyncio.to_thread(robot.do, "never touch the blue things")
            assert "break the rule" in await text_of(client, "pick", {"thing": "blue"}, fails=True)
            news = []

            async def hear(progress, total, message):
                news.append(message)

            picked = await text_of(client, "pick", {"thing": "red cube"}, progress_callback=hear)
            assert json.loads(picked)["thing"]["colour"] == "red" and news
            world = json.loads(await text_of(client, "world_state"))
            assert world["hand"]["gripping"] and world["latched"] is False
            assert [thing["name"] for thing in world["things"] if thing["state"] == "held"] == ["red cube"]
            (shot,) = (await client.call_tool("camera_snapshot", {"camera": None})).content
            assert min(Image.open(io.BytesIO(base64.b64decode(shot.data))).size) >= 200
            assert "overhead" in await text_of(client, "camera_snapshot", {"camera": "x"}, fails=True)
            assert "nothing to reset" in await text_of(client, "reset_stop", fails=True)
            assert "must be" in await text_of(client, "home", {"speed": True}, fails=True)

            url, browser = await text_of(client, "live_view_url"), build_opener(ProxyHandler({}))
            with browser.open(url) as page:
                assert b"data:image/jpeg" in page.read()
            with pytest.raises(HTTPError, match="404"):
                browser.open(url[:-1])

            for ending in ("cancel", "emergency_stop"):
                call = asyncio.create_task(text_of(client, "move_joints", SLOW_TURN, fails=True))
                await until(is_turning)
                if ending == "cancel":
                    call.cancel()
                    await until(lambda: moves.latest.text == "cancelled")
                    await until(lambda: robot.safety().commanded_by is None)
            await text_of(client, "emergency_stop", {"reason": 7, "unknown": True})
            assert "e-stop" in await call
            assert "unknown tool" in await text_of(client, "reset", fails=True)
            assert "still latched" in await text_of(client, "reset_stop")
            assert "e-stop" in await text_of(client, "home", fails=True)
            assert (await text_of(client, "why")).startswith("E-stopped") and robot.safety().latch

    log = tmp_path / "log"
    with (
        log.open("w") as file,
        LiveStack("so101", "--seed", 1, name="so101", stderr=file),
        connect(origin="person") as robot,
    ):
        moves = robot.run(listen)
        asyncio.run(session(robot))
        eventually(lambda: "a model asks a person to clear the latch" in log.read_text())
        robot.reset()
        for ending in ("disconnect", signal.SIGTERM):
            with bare_server("move_joints", SLOW_TURN) as server:
                eventually(is_turning)
                server.stdin.close() if ending == "disconnect" else server.send_signal(ending)
                server.wait(30)
                eventually(lambda: robot.safety().commanded_by is None)
                eventually(lambda: moves.latest.state == "failed")


def test_the_server_outlives_its_robot_and_serves_a_users_skill_as_a_model(tmp_path):
    (tmp_path / "robot.yaml").write_text("extends: rover\nskills: [own.py]\n")
    (tmp_path / "own.py").write_text(OWN)
    notices = []

    async def hear(message):
        notices.append(message)

    async def session():
        async with client_of("--name", "rover", mode="legacy", message_handler=hear) as client:
            assert {"go_to", "pick"} <= await names_of(client)
            assert "zenrig up" in await text_of(client, "where", fails=True)
            for _ in range(2):
                notices.clear()
                with await asyncio.to_thread(LiveStack, tmp_path, "--no-console"):
                    await until(lambda: notices)
                    assert (await names_of(client)) & {"whoami", "pick", "drive"} == {"whoami"}
                    assert await text_of(client, "whoami") == "model"
                    call = asyncio.create_task(text_of(client, "wait", {"duration_s": 600}, fails=True))
                    assert "KeyError" in await text_of(client, "whoami", {"fail": True}, fails=True)
                    assert "kitchen" in json.loads(await text_of(client, "world_state"))["room_outlines_m"]
                    assert (await client.call_tool("camera_snapshot")).content[0].mime_type == "image/jpeg"
                assert "shut down" in await call
            assert not [notice for notice in notices if isinstance(notice, Exception)]

    asyncio.run(session())
