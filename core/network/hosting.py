"""The supervisor of one of several hosts."""

import json
import time
from contextlib import suppress
from functools import partial
from typing import Any

from ..runtime.child import Child
from ..runtime.stack import Stack
from ..runtime.supervisor import Attendant, Supervisor
from .certificate import Certificate
from .host_gateway import HostGateway
from .relay import PEER
from .roster import FILE, Roster, merged

SILENT_GATEWAY_S = 3.0
HUNG_GATEWAY_S = 10.0


class HostSupervisor(Supervisor):
    """It also keeps a gateway running, and its status has what that last wrote of the other hosts."""

    def __init__(self, stack: Stack, name: str, attendant: Attendant, certificate: Certificate) -> None:
        super().__init__(stack, name, attendant)
        say = partial(attendant.say, PEER)
        gateway = Child(PEER, lambda: HostGateway(self._folder, certificate, stack.setup.robot, say).run())
        self._companions.append(gateway)
        self._children.append(gateway)
        self._reported_s = 0.0

    def _tend(self, child: Child, now_s: float) -> None:
        if child.name == PEER and child.main and child.pid and child.link:  # its report is its heartbeat
            child.due_s = max(child.started_s, self._reported_s) + HUNG_GATEWAY_S
            if now_s >= child.due_s:
                child.state, child.fault = "hung", f"hung for {HUNG_GATEWAY_S:g} s"
        super()._tend(child, now_s)

    def _status(self) -> dict[str, Any]:
        status, robot, now_s = super()._status(), self._stack.setup.robot, time.monotonic()
        trouble = f"the gateway of {robot.on_host} is not running"
        report = Roster(robot.on_host, now_s, robot, link_trouble=trouble).describe(now_s)
        report["network"] = {"trouble": trouble}
        with suppress(OSError):
            written = json.loads((self._folder.scratch / FILE).read_bytes())
            self._reported_s = written.pop("updated_s")
            report = written if now_s - self._reported_s < SILENT_GATEWAY_S else report
        own = [node | {"host": robot.on_host} for node in status["nodes"]]
        return merged(status | {"host": robot.on_host, "nodes": own}, report)
