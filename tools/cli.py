"""The `zenrig` command. Exit status: 0 done, 1 the job ran and failed, 2 bad input."""

import gc
import importlib
import io
import os
import signal
import sys
from typing import NoReturn

from ..core.errors import ConfigError, MissingExtra, ZenrigError
from ..core.runtime.leaving import leave

SUMMARY = "zenrig: a robot autonomy stack in Python, without ROS."

# Name: module and summary. A command's module is imported only when it runs.
COMMANDS = {
    "new": ("new", "Make a folder for a robot of your own."),
    "up": ("up", "Start a robot, and stay in the foreground."),
    "service": ("service", "Write a systemd unit that starts a robot at boot."),
    "status": ("stack", "Show the nodes. Exits 1 until all are ready."),
    "why": ("why", "Say why the robot is stopped or slow, or was in a recording."),
    "reload": ("stack", "Read the world's file again."),
    "down": ("stack", "Stop a running stack."),
    "certs": ("network", "Make the certificates for a robot on several machines."),
    "attach": ("network", "Use a robot that runs on another machine."),
    "do": ("language", "Give an order or ask a question in plain words."),
    "chat": ("chat", "Talk to a robot or a hosted agent, by keyboard or voice."),
    "secrets": ("secrets", "Put a key or token in the system keyring, or see where one is found."),
    "agents": ("agents", "Host agents that live in folders, list them, or make one."),
    "plans": ("plans", "List a hosted agent's plans, or show the steps of one."),
    "schedule": ("plans", "Check an agent's events.yaml, and show what is due when."),
    "memory": ("memory", "List, search, export or delete what an agent remembers."),
    "goto": ("orders", "Drive to a place or to X,Y[,YAW], and wait for the result."),
    "route": ("orders", "Drive through waypoints in order."),
    "patrol": ("orders", "Drive round waypoints, lap after lap."),
    "stop": ("orders", "Stop all motion and end every task. No reset is needed."),
    "pause": ("orders", "Hold all motion, and keep the task."),
    "resume": ("orders", "Go on with what was paused."),
    "dock": ("orders", "Stand squarely before an AprilTag."),
    "explore": ("mapping", "Drive until all that can be reached is mapped."),
    "name-place": ("mapping", "Give a name to where the robot stands."),
    "save-map": ("mapping", "Save the robot's map as a folder."),
    "pick": ("picking", "Have the arm take hold of a thing and lift it."),
    "place": ("picking", "Put what the arm holds on a thing, or at X,Y."),
    "push": ("picking", "Have the arm slide a thing over the table."),
    "home": ("picking", "Move the arm to its home posture."),
    "release": ("release", "Cut a real arm's torque, once you hold it."),
    "drive": ("orders", "Drive by hand for a moment."),
    "teleop": ("teleop", "Move the robot with a gamepad or a leader arm."),
    "doctor": ("doctor", "Check the install and a robot's devices. It moves nothing."),
    "conform": ("doctor", "Test a robot's drivers, on emulators or on the devices."),
    "calibrate": ("calibrate", "Calibrate a base, an arm or its cameras, or print a target."),
    "estop": ("orders", "Stop the robot until a person resets it."),
    "reset": ("orders", "Clear an e-stop or a latch."),
    "skill": ("orders", "List the skills, or run one."),
    "program": ("program", "Check a Python program over the skills, and run it in a sandbox."),
    "learned": ("learned", "List the skills learned by practice, or show or remove one."),
    "mcp": ("mcp", "Serve the robot's skills to an MCP client."),
    "console": ("console", "Open the console, for a running stack or for recordings."),
    "topic-view": ("topic_view", "Watch the topics' rates, or their messages."),
    "logger": ("logger", "Write topics to an MCAP or JSON Lines file."),
    "replay": ("replay", "Play a recording back, verify or debug it, or make a test of it."),
    "run": ("run", "Run a scenario in the simulator, over many seeds."),
    "practice": ("practice", "Learn a program from a sentence, or search its constants."),
    "runs": ("runs", "List the runs of practice and tune, or show one."),
    "tune": ("tune", "Improve an agent's prompt and tools' wording, or only measure it."),
    "demos": ("demos", "Record, check, smooth, split or export demonstrations."),
    "policy": ("policy", "Train, serve, run or measure a policy learned from demonstrations."),
    "map": ("map", "Make a map from a laser log."),
    "localize": ("localize", "Track a laser log on a map."),
    "detect": ("detect", "List the objects on a table in a saved frame."),
    "weeds": ("weeds", "Train, try and score a weed detector, or weed a row."),
}


def run(arguments: list[str]) -> int:
    """The overview needs no library, so it comes at once."""
    if arguments in ([], ["--help"], ["-h"], ["help"]):
        listing = "".join(f"  {name:<12}{summary}\n" for name, (_, summary) in COMMANDS.items())
        print(f"{SUMMARY}\n\nUsage: zenrig COMMAND [--help]\n\n{listing}", end="")
        return 0
    if arguments[0] in ("stop", "pause", "do"):
        from .early_halt import halt_early

        halt_early(arguments)
    return _dispatch(["topic-view", *arguments[1:]] if arguments[0] == "topic_view" else arguments)


def _dispatch(arguments: list[str]) -> int:
    from cyclopts import App, CycloptsError, Parameter

    app = App(
        name="zenrig",
        help=SUMMARY,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        version=_version,
    )
    for name, (module, summary) in COMMANDS.items():
        app.command(f"{__package__}.commands.{module}:{name.replace('-', '_')}", name=name, help=summary)
    try:
        if arguments[0] in COMMANDS:
            _load(f"{__package__}.commands.{COMMANDS[arguments[0]][0]}")
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except CycloptsError as error:
        error.verbose = False
        return _fail(arguments, str(error), 2)
    except ConfigError as error:
        _install_and_start_again(error, arguments)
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


def _load(module: str) -> None:
    """What imports make lives for good; the collector would spend a sixth of the start on it."""
    if module not in sys.modules:
        gc.disable()
        try:
            importlib.import_module(module)
        finally:
            gc.freeze()
            gc.enable()


def main() -> NoReturn:
    # Nodes are forked, and a thread pool does not survive a fork. Nor do nodes want to share cores.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[variable] = "1"
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    # A script's background job inherits an ignored SIGINT, but a command that drives must always stop.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the locale can't spell must not lose a result
        sys.stdout.reconfigure(errors="backslashreplace")
    leave(run(sys.argv[1:]))


def _install_and_start_again(error: BaseException | None, arguments: list[str]) -> None:
    """Under start.sh, a missing extra is installed: each once, so that a failure can't loop."""
    while error and not isinstance(error, MissingExtra):
        error = error.__context__  # it may have gained a file and a line on its way up
    root, tried = os.environ.get("ZENRIG_START_ROOT"), os.environ.get("ZENRIG_START_EXTRAS", "").split()
    if isinstance(error, MissingExtra) and root and arguments[0] == "up" and error.extra not in tried:
        os.environ["ZENRIG_START_EXTRAS"] = " ".join((*tried, error.extra))
        os.execvp("sh", ["sh", f"{root}/start.sh", *arguments[1:]])


def _fail(arguments: list[str], reason: str, status: int) -> int:
    from .terminal import note, report

    note(f"zenrig: {reason}")
    if "--json" in arguments:
        report(True, {"success": False, "reason": reason}, "")
    return status


def _version() -> str:
    from importlib.metadata import version

    return version("zenrig")
