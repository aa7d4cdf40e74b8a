"""One agent while it runs live: its node on a thread of its own, its robot's bus and its ways in."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from fcntl import LOCK_EX
from pathlib import Path
from typing import Any, cast

from ...core.errors import ZenrigError, in_users_code
from ...core.files import try_lock
from ...core.runtime.blueprint import Blueprint
from ...core.runtime.bus import Bus
from ...core.runtime.home import agent_store
from ...core.runtime.host import Host
from ...core.runtime.live import Live
from ...core.runtime.storage import ScratchStorage
from ...hal.memory.memory import Memory
from ...hal.secrets import hide
from ...hal.store import Store
from ...nodes.hosted.node import HostedAgent
from ...nodes.hosted.residence import Character, Residence
from .contact import Contact
from .link import Link, address_of, join
from .ways import WAYS

CLOSE_S = 5.0


class Resident:
    def __init__(
        self, character: Character, contact: Contact, post: Any, log: Callable[[str], object]
    ) -> None:
        self.character, self.crash, self._contact, self._log = character, "", contact, log
        self._link, self.troubles = Link(), list[str]()
        self._address: Path | None = None
        self._live = Live(cast(Bus, self._link), ScratchStorage(), lambda _, text: log(text))
        self._thread = threading.Thread(target=self._loop, name=character.name, daemon=True)
        with ExitStack() as undo:
            store = undo.enter_context(closing(Store(agent_store(character.name))))
            if not try_lock(undo.enter_context(store.path.with_name("lock").open("wb")).fileno(), LOCK_EX):
                raise ZenrigError("another host runs an agent of that name")
            residence = Residence(character, store, Memory(store), time.time, post, contact.tell)
            # Goals are told apart by this name, and the robot remembers those of an earlier run.
            name = f"{character.name}-{secrets.token_hex(4)}"
            self._host = Host(name, Blueprint(HostedAgent, residence), None, self._live)
            self.agent: HostedAgent = self._host.node
            self.follow_robot()
            contact.attach(self.agent, self._act)
            self._thread.start()
            undo.callback(self._end_loop)
            for way in WAYS:
                try:
                    undo.enter_context(way(contact))
                except ZenrigError as error:
                    self.troubles.append(hide(str(error)))
                    log(str(error))
            self._undo = undo.pop_all()

    def follow_robot(self) -> None:
        """Join its bus once it runs, and leave when it has gone."""
        robot = self.character.settings.robot
        if robot and (address := address_of(robot)) != self._address:
            try:
                bus = address and join(robot)
            except ZenrigError:  # it is just going down
                return
            self._address = address
            self._act(lambda: self._link.plug(bus))
            self._log(f"the robot {robot} is {'up' if bus else 'down'}")

    def rewrite(self, character: Character) -> None:
        """New words and tools for its next turn."""
        self.character = character
        self._act(lambda: setattr(self.agent, "character", character))

    def close(self) -> None:
        self._undo.close()

    def _end_loop(self) -> None:
        def wind_up() -> None:
            self._host.tasks.abandon()  # which cancels the robot's goals
            self._live.stop()

        self._contact.detach(f"the agent {self.character.name} was shut down or restarted")
        self._act(wind_up)
        self._thread.join(CLOSE_S)

    def _loop(self) -> None:
        try:
            self._live.run(self._host, heartbeat=lambda: None)
        except (Exception, SystemExit) as error:
            self.crash = f"it raised {error!r:.300}{in_users_code(error)}"
            self._contact.detach(f"the agent {self.character.name} crashed, and will start again")
            self._host.tasks.abandon()
        finally:
            self._link.plug(None)
            self._host.close()
            self._live.close()

    def _act(self, action: Callable[[], object]) -> None:
        self._live.call_soon(lambda now_s: self._host.act(now_s, action))
