"""zenrig agents"""

import threading
from contextlib import suppress
from pathlib import Path

from cyclopts import App

from ..terminal import note

agents = App(name="agents", help="Host agents, list them, or make one.")


@agents.command
def serve(folder: Path = Path("agents"), /, *, port: int | None = None) -> None:
    """Keep an agent live for each agent's folder in FOLDER, and stay in the foreground.

    Parameters
    ----------
    port
        Serve the HTTP API on this port of 127.0.0.1 too, to the tokens that each agent.yaml names.
    """
    from ...hal.secrets import unlock_keepass
    from ..agents.host import AgentHost
    from ..api.server import ApiServer

    unlock_keepass()
    with suppress(KeyboardInterrupt), ApiServer(port) as api, AgentHost(folder, note) as host:
        api.serve(host)
        note(f"watching {host.folder}" + (f"; the API is at {api.url}" if api.url else ""))
        threading.Event().wait()
