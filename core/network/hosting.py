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


class HostSupervisor(Supervisor):
    """It also keeps a gateway running, and its status has what that last wrote of the other hosts."""

    def __init__(self, stack: Stack, name: str, attendant: Attendant, certificate: Certificate) -> None:
        super().__init__(stack, name, attendant)
        say = partial(attendant.say, PEER)
        gateway = Child(PEER, lambda: HostGateway(self._folder, certificate, stack.setup.robot, say).run())
        self._companions.append(gateway)
        self._children.append(gateway)

    def _status(self) -> dict[str, Any]:
        status, robot, now_s = super()._status(), self._stack.setup.robot, time.monotonic()
        trouble = f"the gateway of {robot.on_host} is not running"
        report = Roster(robot.on_host, now_s, robot, link_trouble=trouble).describe(now_s)
        with suppress(OSError):
            written = json.loads((self._folder.scratch / FILE).read_bytes())
            report = written if now_s - written.pop("updated_s") < SILENT_GATEWAY_S else report
        own = [node | {"host": robot.on_host} for node in status["nodes"]]
        return merged(status | {"host": robot.on_host, "nodes": own}, report)
