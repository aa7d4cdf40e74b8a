"""The `zenrig` command. Exit status: 0 done, 1 the job ran and failed, 2 bad input."""

import os
import sys
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from ..core.errors import ConfigError, ZenrigError
from .terminal import note, report

# Name: module and summary. A command's module is imported only when it runs.
COMMANDS = {
    "up": ("up", "Start a robot, and stay in the foreground."),
    "status": ("stack", "Show the nodes. Exits 1 until all are ready."),
    "why": ("why", "Say why the robot is stopped or slow."),
    "down": ("stack", "Stop a running stack."),
    "goto": ("orders", "Drive to a place or to X,Y[,YAW], and wait for the result."),
    "drive": ("orders", "Drive by hand for a moment."),
    "estop": ("orders", "Stop the robot until a person resets it."),
    "reset": ("orders", "Clear an e-stop or a latch."),
    "skill": ("orders", "List the skills, or run one."),
    "topic-view": ("topic_view", "Watch the topics' rates, or their messages."),
    "logger": ("logger", "Write topics to an MCAP or JSON Lines file."),
    "replay": ("replay", "Play a recording back, or verify it."),
    "run": ("run", "Run a scenario in the simulator, over many seeds."),
    "localize": ("localize", "Track a laser log on a map."),
}


def build_app() -> App:
    app = App(
        name="zenrig",
        help="A robot autonomy stack in Python, without ROS.",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        version=_version,
    )
    for order, (name, (module, summary)) in enumerate(COMMANDS.items()):
        target = f"{__package__}.commands.{module}:{name.replace('-', '_')}"
        app.command(target, name=name, help=summary, sort_key=order)
    return app


def run(arguments: list[str]) -> int:
    if arguments[:1] == ["topic_view"]:
        arguments = ["topic-view", *arguments[1:]]
    try:
        return build_app()(arguments, exit_on_error=False, print_error=False) or 0
    except CycloptsError as error:
        error.verbose = False
        return _fail(arguments, str(error), 2)
    except ConfigError as error:
        return _fail(arguments, str(error), 2)
    except ZenrigError as error:
        return _fail(arguments, str(error), 1)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        return _fail(arguments, f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)


def main() -> NoReturn:
    # Nodes are forked, and a thread pool does not survive a fork. Nor do nodes want to share cores.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[variable] = "1"
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    sys.exit(run(sys.argv[1:]))


def _fail(arguments: list[str], reason: str, status: int) -> int:
    note(f"zenrig: {reason}")
    if "--json" in arguments:
        report(True, {"success": False, "reason": reason}, "")
    return status


def _version() -> str:
    from importlib.metadata import version

    return version("zenrig")
