"""zenrig agents"""

import threading
from contextlib import suppress
from pathlib import Path

from cyclopts import App

from ..terminal import note

agents = App(name="agents", help="Host agents, list them, or make one.")


@agents.command
def serve(folder: Path = Path("agents"), /) -> None:
    """Keep an agent live for each agent's folder in FOLDER, and stay in the foreground."""
    from ..agents.host import AgentHost

    with suppress(KeyboardInterrupt), AgentHost(folder, note) as host:
        note(f"watching {host.folder}")
        threading.Event().wait()
