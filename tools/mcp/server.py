"""Serving the tools over standard input and output."""

import asyncio
import base64
import itertools
import os
import signal
import sys
from contextlib import redirect_stdout, suppress
from functools import partial
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from ...core.agent.situation import Call
from ...core.errors import ConfigError, ZenrigError, unknown_name
from ...core.messages.pictures import Snapshot
from ...core.skills.registry import SKILLS, Skill
from ...core.skills.results import result_text
from .link import Link
from .rules import within_rules
from .tools import QUERIES, Tools

WATCH_S = 0.5
INSTRUCTIONS = (
    "These tools move a robot. Call world_state first, and one moving tool at a time. Each returns when the "
    "robot has finished, or says why it failed. Planners and a safety gate check every motion. "
    "Only a person can clear an e-stop or a latch."
)


class Service:
    def __init__(self, link: Link) -> None:
        self._link, self._tools = link, Tools(link)
        self._session: ServerSession | None = None
        self._changes = InMemorySubscriptionBus()
        self.server: Server[Any] = Server(
            "zenrig",
            version=version("zenrig"),
            instructions=INSTRUCTIONS,
            on_list_tools=self._list,
            on_call_tool=self._call,
            on_subscriptions_listen=ListenHandler(self._changes),
        )

    async def watch(self) -> None:
        """Join the robot as soon as it runs, so that an e-stop need not, and announce its tools."""
        known = None
        while True:
            with suppress(ZenrigError):
                if (joined := await self._link.join()) is not known:
                    known = joined
                    await self._changes.publish(ToolsListChanged())
                    if self._session:  # clients of the protocol's older versions don't subscribe
                        await self._session.send_tool_list_changed()
            await asyncio.sleep(WATCH_S)

    async def _list(self, context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        """With no robot, every built-in skill: many clients ask only once."""
        self._session, offer = context.session, SKILLS
        with suppress(ZenrigError):
            offer = await asyncio.to_thread(getattr, await self._link.join(), "skills")
        return types.ListToolsResult(tools=[*map(_declared, self._tools.beside(offer).values())])

    async def _call(
        self, context: ServerRequestContext[Any], request: types.CallToolRequestParams
    ) -> types.CallToolResult:
        name, arguments, steps = request.name, request.arguments or {}, itertools.count(1)

        async def report(text: str) -> None:
            await context.session.report_progress(next(steps), message=text)

        try:
            joined, urgent = await self._link.join(), name in ("emergency_stop", "stop", "pause")
            if name == "emergency_stop":  # no fault in its arguments may keep the robot moving
                arguments = {"reason": str(arguments.get("reason") or "")[:1000]}
            tools = self._tools.beside(
                SKILLS if urgent else await asyncio.to_thread(getattr, joined, "skills")
            )
            if name not in tools:
                raise ConfigError(f"{joined.folder.name}: {unknown_name('tool', name[:100], tools)}")
            order = tools[name].bind_json(arguments)
            if tools[name].moves:
                order = partial(within_rules, joined, Call(name, arguments), order)
            result = await joined.run(order, report, urgent=urgent)
            return types.CallToolResult(content=[_content(result)])
        except Exception as error:  # a user's skill may raise anything
            reason = str(error) if isinstance(error, ZenrigError) else f"{name} raised {error!r:.1000}"
            return types.CallToolResult(content=[_content(reason)], is_error=True)


async def serve(name: str | None) -> None:
    """Until the client closes its end. Closing the link cancels whatever the client began."""
    link = Link(name)
    service, options = Service(link), NotificationOptions(tools_changed=True)

    def leave(number: int) -> None:
        link.close()
        os._exit(128 + number)  # the thread that reads standard input can't be interrupted

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, leave, number)
    try:
        async with stdio_server() as streams:
            with redirect_stdout(sys.stderr):  # what a skill printed would be flushed to the client at exit
                watching = asyncio.create_task(service.watch())
                try:
                    await service.server.run(*streams, service.server.create_initialization_options(options))
                finally:
                    watching.cancel()
                    link.close()
    except* BrokenPipeError:
        pass


def _declared(skill: Skill) -> types.Tool:
    tool = skill.tool()
    return types.Tool(
        name=tool["name"],
        description=tool["description"],
        input_schema=tool["parameters"],
        annotations=types.ToolAnnotations(read_only_hint=skill.name in QUERIES, destructive_hint=skill.moves),
    )


def _content(result: Any) -> types.TextContent | types.ImageContent:
    if isinstance(result, Snapshot):
        return types.ImageContent(
            data=base64.b64encode(result.jpeg.tobytes()).decode(), mime_type="image/jpeg"
        )
    return types.TextContent(text=result if isinstance(result, str) else result_text(result))
