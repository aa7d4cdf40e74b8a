"""Each MCP server in `agent.yaml`, as a toolbox. It is started when a conversation opens it."""

import math
from collections.abc import Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, get_args

from ...core.agent.toolbox import Toolbox
from ...core.agent.tools import Run, Tool
from ...core.errors import GoalFailed, JobError
from ...core.messages.agent import RobotToolbox
from ...hal.agent_files import save_file
from ...hal.toolboxes.mcp_server import McpServer
from ...hal.toolboxes.mcp_tools import Listing, Offer, answer, listing
from .faculty import Faculty

if TYPE_CHECKING:
    from .node import HostedAgent

KEEP_S = 30.0  # a list of tools, or the failure to get one, so that no step waits for a dead server again


class McpServers(Faculty):
    _mounts: Sequence["_Mount"] = ()

    async def start(self) -> None:
        agent = self.agent
        taken = {*get_args(RobotToolbox), *(box.name for one in agent.faculties for box in one.toolboxes())}
        self._mounts = [_Mount(agent, name) for name in agent.settings.mcp_servers if name not in taken]
        for name in taken & agent.settings.mcp_servers.keys():
            agent.warn(f"agent.yaml: the MCP server {name} has a built-in toolbox's name; rename it")

    def close(self) -> None:
        for mount in self._mounts:
            mount.close()

    def toolboxes(self) -> Sequence[Toolbox]:
        return [mount.box for mount in self._mounts]


class _Mount:
    def __init__(self, agent: "HostedAgent", name: str) -> None:
        self._agent, self._name, self._spec = agent, name, agent.settings.mcp_servers[name]
        self._server = McpServer(name, self._spec, agent.home)
        self._tools: Sequence[Tool] = ()
        self._fault, self._listed_s = "", -math.inf
        # Rights go by a toolbox's name, and another agent's server of this name may permit more.
        summary = self._spec.description or f"the tools of the owner's {name} server"
        self.box = Toolbox(name, summary, open=False, for_delegates=False, load=self._load)

    def close(self) -> None:
        self._server.close()

    async def _load(self) -> Sequence[Tool]:
        agent = self._agent
        if agent.now_s > self._listed_s + KEEP_S:
            try:
                found = await agent.off_loop(
                    lambda: listing(self._name, self._spec, self._server.tools()), Listing
                )
                self._tools, self._fault = [*map(self._tool, found.offers)], ""
                if found.left_out:
                    agent.warn(f"left out of the MCP server {self._name}: {'; '.join(found.left_out[:3])}")
            except JobError as error:
                self._fault = str(error)
                agent.warn(self._fault)
            self._listed_s = agent.now_s
        if self._fault:
            raise GoalFailed(self._fault)
        return self._tools

    def _tool(self, offer: Offer) -> Tool:
        def bind(arguments: dict[str, Any]) -> Run:
            offer.check(arguments)
            return lambda _: self._call(offer.own_name, arguments)

        return Tool(offer.name, offer.description, offer.parameters, False, bind, strict=False)

    async def _call(self, tool: str, arguments: dict[str, Any]) -> str:
        unwanted: Future[None] = Future()

        def call() -> str:
            text, files = answer(self._server.call(tool, arguments, unwanted))
            saved = [save_file(self._agent.files, self._name + ending, data) for ending, data in files]
            return "\n".join((*(f"[file: {file.name}]" for file in saved), text)).strip() or "done"

        try:
            return await self._agent.off_loop(call, str)
        except JobError as error:
            raise GoalFailed(str(error)) from None
        finally:
            unwanted.set_result(None)  # which matters if the turn was stopped
