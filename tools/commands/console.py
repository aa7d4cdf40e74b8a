"""zenrig console"""

from pathlib import Path

from ...core.errors import ConfigError
from ...core.runtime.home import find_stack
from ...core.runtime.recording import MANIFEST, read_setup
from ..console.door import Door
from ..demos.listed import holds_episodes
from ..terminal import StackName, report


def console(
    recording: Path | None = None, *, host: str = "127.0.0.1", port: int | None = None, name: StackName = None
) -> None:
    """Serve the console until Ctrl-C: for a recording or episodes, one stack, or else all robots.

    Parameters
    ----------
    recording
        A recording's folder, or a folder of demonstrations.
    host
        The address to listen on. Any but a loopback one needs a token.
    port
        By default 8765, or the next that is free.
    """
    if recording and not holds_episodes(recording):
        if not (recording / MANIFEST).is_file():
            raise ConfigError(
                f"{recording}: not a recording's folder, since it has no {MANIFEST}, and no episodes"
            )
        read_setup(recording)
    stack = find_stack(name)[0].name if name else None
    with Door.open(host, port) as door:
        from ..console.server import serve

        report(False, None, f"Console: {door.link}")
        door.open_browser()
        serve(door, stack, recording)
