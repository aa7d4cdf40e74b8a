import asyncio
import sys
from concurrent.futures import Future
from types import SimpleNamespace

import pytest
from chat_screen import chatting
from zenrig.core.errors import ConfigError
from zenrig.core.messages.conversation import End, ToolEnded, ToolStarted, Words
from zenrig.tools.chat.lines import converse
from zenrig.tools.chat.partner import Partner
from zenrig.tools.chat.widgets import preview


class Puppet(Partner):
    """The test answers for it."""

    name = "rover"

    def __init__(self):
        self.heard, self.emit = [], {}

    def say(self, text, thread, attachments, emit):
        if len(text) > 100:
            raise ConfigError("it is too long")
        self.heard.append(text)
        self.emit[text] = emit
        return Future()

    def failure(self, reason):
        return {"reason": reason}

    def close(self):
        pass

    def trouble(self):
        return "the robot is latched"


def test_tools_and_words_show_as_they_come_and_stay_text():
    async def session():
        async with chatting(robot := Puppet()) as screen:
            screen.press(*"go", "enter", *"hm", "enter")
            await screen.until(lambda: robot.heard == ["go", "hm"])
            emit = robot.emit["go"]
            emit(ToolStarted(id=0, name="go_to", arguments='{"target": "[b]hall[/]"}'))
            await screen.shows('◌ go_to  {"target": "[b]hall[/]"}', "the robot is latched")
            emit(ToolEnded(id=0, name="go_to", state="failed", result="no way\x1b[2J"))
            emit(Words(text="I am [@click=app.quit]there"))
            await screen.shows("✗ go_to", "no way�[2J", "I am [@click=app.quit]there")
            emit(End(outcome="failed", text="Not done."))
            await screen.shows("[failed] Not done.", without="I am")

    asyncio.run(session())


def test_escape_stops_and_nothing_typed_is_lost():
    async def session():
        async with chatting(robot := Puppet()) as screen:
            screen.send("one\r\ntwo")
            screen.send("x" * 101)
            await screen.shows("it is too long", "xxxx")
            screen.press("escape", "backspace", "enter")
            await screen.until(lambda: len(robot.heard) == 3)
            screen.press("up", "up", "up", "enter")
            screen.send("/stop")
            await screen.until(lambda: len(robot.heard) == 5)
            assert robot.heard == ["one\ntwo", "stop", "x" * 100, "one\ntwo", "/stop"]
            screen.send("/new")
            await screen.shows("need a hosted agent")

    asyncio.run(session())


def test_a_damaged_picture_has_no_preview():
    assert preview(b"\xff\xd8\xff\xe0 not really") is None


def test_a_huge_paste_is_refused_and_leaves_the_box_as_it_was():
    async def session():
        async with chatting(robot := Puppet()) as screen:
            screen.press(*"go")
            screen.send("word " * 200_000)
            await screen.until(lambda: robot.heard)
            assert robot.heard == ["go"]

    asyncio.run(session())


def test_a_reader_that_leaves_ends_the_lines(monkeypatch):
    class Answering(Puppet):
        def say(self, *arguments):
            answered = super().say(*arguments)
            answered.set_result({"reason": "Done."})
            return answered

    def write(_):
        raise BrokenPipeError

    robot = Answering()
    with monkeypatch.context() as patch, pytest.raises(BrokenPipeError):
        patch.setattr(sys, "stdout", SimpleNamespace(write=write))
        converse(robot, "main", iter(["one", "two"]), json=False)
    assert robot.heard == ["one"]
