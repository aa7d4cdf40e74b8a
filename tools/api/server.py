"""Serving the API, from a thread of the host."""

import logging
import threading
from contextlib import ExitStack
from typing import Self

from ..agents.host import AgentHost
from ..listening import listen
from ..serving import quiet_server
from .address import listening
from .routes import Api

FAREWELL_S = 1  # for the last events of the open streams


class ApiServer:
    """On the unix socket, and with `port` on loopback too; 0 picks a free one.

    Open it before the host and close it after. Then a second host fails before any agent runs twice, early
    callers wait for their answer, and the last ones hear how their turns ended.
    """

    def __init__(self, port: int | None = None) -> None:
        with ExitStack() as undo:
            self._own = undo.enter_context(listening())
            self._ports = [] if port is None else [undo.enter_context(listen("127.0.0.1", port))]
            self._undo = undo.pop_all()
        self.url = f"http://127.0.0.1:{self._ports[0].getsockname()[1]}" if self._ports else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def serve(self, host: AgentHost) -> None:
        logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # the caller is told of a bad form
        api = Api(host, self._own.getsockname())
        server = quiet_server(api, FAREWELL_S)
        thread = threading.Thread(
            target=server.run, args=([self._own, *self._ports],), name="api", daemon=True
        )
        thread.start()

        @self._undo.callback
        def _() -> None:
            api.closing = server.should_exit = True
            thread.join(FAREWELL_S + 2)
