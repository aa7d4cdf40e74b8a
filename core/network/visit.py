"""A robot on other machines, as a run folder on this one. So every tool works on it unchanged."""

import base64
import json
import os
import shutil
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..errors import ZenrigError
from ..messages.topic import Packet
from ..runtime.home import RunFolder, network_troubles
from ..runtime.mesh import endpoint
from ..runtime.recording import read_setup
from .certificate import Certificate
from .gateway import SETUP_KEY, Gateway
from .relay import PEER
from .roster import SETUP_FILES, Roster, merged


class Visit(Gateway):
    """Nothing that the robot sends names a file or code on this machine."""

    def __init__(
        self,
        folder: RunFolder,
        certificate: Certificate,
        patience_s: float,
        announce: Callable[[dict[str, Any]], object],
    ) -> None:
        super().__init__(folder, certificate, Roster(None, time.monotonic()))
        self._patience_s, self._announce = patience_s, announce
        self._run, self._setups, self._reloads = "", 0, 0
        self._told: bool | None = None
        signal.signal(signal.SIGUSR1, lambda *_: setattr(self, "_reloads", self._reloads + 1))

    def beat(self, now_s: float) -> None:
        first = self.roster.beats.get(self.roster.first)
        if self.link.usable and (not self._run or (first and first.run != self._run)):
            self.fetch(SETUP_KEY, self._keep_setup)
        if not first:
            if now_s > self.roster.began_s + self._patience_s:
                cause = self.roster.link_trouble or "it sends no heartbeat"
                raise ZenrigError(f"can't attach {self.link.certificate.robot}: {cause}")
            return
        own = {
            **dict.fromkeys(("recording", "console", "robot_file", "world_file", "autosave")),
            **first.status.model_dump(),
            "role": self.role,
            "setup": str(self.folder.scratch / f"setup-{self._setups}"),
            "reloads": self._reloads,
            "reload_error": "an attached robot reads its own files; run `zenrig reload` on each of its hosts",
            "endpoints": [endpoint(self.folder.scratch / f"{PEER}.sock")],
            "topics": list(self.relay.lanes),
            "code": [],
            "nodes": [],
            "companions": {},
        }
        status = merged(own, self.report(now_s))
        with suppress(OSError):
            self.folder.write_status(status)
        if self._told != (troubled := bool(network_troubles(status))):
            self._told = troubled
            self._announce(status)

    def _keep_setup(self, packet: Packet) -> None:
        folder = self.folder.scratch / f"setup-{self._setups + 1}"
        try:
            answer = json.loads(packet.payload)
            folder.mkdir(exist_ok=True)
            for name in {*SETUP_FILES} & {*answer["files"]}:
                (folder / name).write_bytes(base64.b64decode(answer["files"][name]))
            self.roster.robot, self._run = read_setup(folder)[0].robot, answer["run"]
        except (ValueError, LookupError, TypeError) as error:
            raise ZenrigError(
                f"the robot's setup can't be read; is its zenrig this version? {error}"
            ) from None
        shutil.rmtree(self.folder.scratch / f"setup-{self._setups - 1}", ignore_errors=True)
        self._setups += 1


def visit(
    folder: RunFolder,
    certificate: Certificate,
    patience_s: float,
    announce: Callable[[dict[str, Any]], object],
) -> None:
    lock = folder.claim()
    try:
        Visit(folder, certificate, patience_s, announce).run()
    finally:
        folder.clear()
        os.close(lock)
