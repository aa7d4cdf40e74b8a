"""zenrig goto, patrol, dock, estop and the like: skills, run on behalf of the person at the terminal."""

import math
import re
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, repeat
from typing import Annotated, Any

import yaml
from cyclopts import Parameter

from ...core.errors import ConfigError, ZenrigError
from ...core.learned.store import installed_names
from ...core.messages.errands import RouteResult
from ...core.runtime.home import RunFolder, find_stack, running_stacks
from ...core.skills.client import Connection, offered_by
from ...core.skills.registry import SKILLS, Operator, find_skill
from ...core.skills.results import result_data
from ...core.skills.schema import from_text
from ..terminal import Json, PoseText, StackName, columns, many, parse_numbers, report, show_progress

Number = Annotated[float, Parameter(allow_leading_hyphen=True)]

# Numbers and separators alone, unless that is one whole number: room 101.
LOOKS_LIKE_COORDINATES = re.compile(r"(?!\d+$)([\d\s.,;+−()\[\]-]|e-?\d|nan|inf)*$|[-+]?[\d.]+,")


def goto(*target: PoseText, name: StackName = None, json: Json = False) -> None:
    """Drive to a place or to X,Y[,YAW], and wait for the result. Ctrl-C stops the robot.

    Parameters
    ----------
    target
        A room or place, or X,Y or X,Y,YAW in metres and radians.
    """
    pose = perform(name, find_skill("go_to").bind(parse_target(" ".join(target)))).pose
    summary = f"Arrived at {pose.x_m:.2f}, {pose.y_m:.2f}, heading {pose.yaw_rad:.2f} rad."
    report(json, {"success": True, "reason": "arrived", "pose": pose}, summary)


def route(*waypoints: PoseText, wait: float = 0.0, name: StackName = None, json: Json = False) -> None:
    """Drive through waypoints in order, and wait for the result. Ctrl-C ends the route.

    Parameters
    ----------
    waypoints
        Rooms, places, X,Y or X,Y,YAW. Put a name that has a space in quotes.
    wait
        Seconds to stand at each.
    """
    _report_route(json, perform(name, find_skill("route").bind([*map(parse_target, waypoints)], wait)))


def patrol(
    *waypoints: PoseText,
    laps: int | None = None,
    wait: float = 0.0,
    name: StackName = None,
    json: Json = False,
) -> None:
    """Drive round waypoints, and skip those that are blocked. Ctrl-C ends the patrol.

    Parameters
    ----------
    waypoints
        Rooms, places, X,Y or X,Y,YAW. Put a name that has a space in quotes.
    laps
        How many. By default there is no end.
    wait
        Seconds to stand at each waypoint.
    """
    _report_route(json, perform(name, find_skill("patrol").bind([*map(parse_target, waypoints)], laps, wait)))


def stop(*, name: StackName = None, json: Json = False) -> None:
    """Stop all motion and end every task. Without --name, every running robot stops."""
    names = on_every_robot(name, "stop", find_skill("stop").bind())
    report(json, {"success": True, "stopped": names}, f"Stopped {', '.join(names)}. A new order goes ahead.")


def pause(*, name: StackName = None, json: Json = False) -> None:
    """Hold all motion, and keep the task for `zenrig resume`."""
    perform(name, find_skill("pause").bind())
    report(json, {"success": True}, "Paused. `zenrig resume` goes on.")


def resume(*, name: StackName = None, json: Json = False) -> None:
    """Go on with what was paused."""
    perform(name, find_skill("resume").bind())
    report(json, {"success": True}, "Resumed.")


def dock(
    tag: int, *, gap: float | None = None, left: Number = 0.0, name: StackName = None, json: Json = False
) -> None:
    """Stand squarely before an AprilTag.

    Parameters
    ----------
    tag
        The tag's number. It must be on the map, or in view.
    gap
        Metres between the tag and the body's front. By default the least that the safety gate allows.
    left
        Metres to the left of the tag's centre.
    """
    x_m, y_m, yaw_rad = error = perform(name, find_skill("dock").bind(tag, gap, left)).error
    miss = f"{100 * math.hypot(x_m, y_m):.1f} cm and {abs(math.degrees(yaw_rad)):.1f}°"
    report(json, {"success": True, "error": error}, f"Docked, {miss} off by the camera.")


def drive(
    linear_mps: Number,
    angular_rps: Number = 0.0,
    *,
    seconds: float = 1.0,
    name: StackName = None,
    json: Json = False,
) -> None:
    """Drive by hand for a moment. This outranks goals, and may back a latched robot away.

    Parameters
    ----------
    linear_mps
        Forward speed; negative is backwards.
    angular_rps
        Rate of turn; positive is to the left.
    seconds
        For how long.
    """
    perform(name, find_skill("drive").bind(linear_mps, angular_rps, seconds))
    report(json, {"success": True}, "Done.")


def estop(reason: str = "", *, name: StackName = None, json: Json = False) -> None:
    """Stop the robot until a person resets it. Without --name, every running robot stops.

    Parameters
    ----------
    reason
        A note for `zenrig why`.
    """
    names = on_every_robot(name, "e-stop", find_skill("estop").bind(reason[:1000]))
    report(
        json, {"success": True, "stopped": names}, f"E-stopped {', '.join(names)}. `zenrig reset` clears it."
    )


def reset(*, name: StackName = None, json: Json = False) -> None:
    """Clear an e-stop or a latch. The robot stays still until it gets a new command."""
    perform(name, find_skill("reset").bind())
    report(json, {"success": True}, "Reset. The robot may move again.")


def skill(
    skill_name: str | None = None, /, *arguments: PoseText, name: StackName = None, json: Json = False
) -> None:
    """List the skills, or run one.

    Parameters
    ----------
    skill_name
        The skill to run. Leave it out for a list of those that the running robot offers.
    arguments
        Its arguments as YAML values, in order or as NAME=VALUE.
    """
    built_in = skill_name in SKILLS and SKILLS[skill_name].built_in  # an e-stop waits for no user's code
    offer = offered_by(find_stack(name)[1]) if not built_in and (name or running_stacks()) else SKILLS
    if skill_name is None:
        listing = [
            {"name": s.name, "arguments": list(s.signature.parameters), "doc": s.doc, "moves": s.moves}
            | {"for_models": s.for_models, "schema": s.tool()["parameters"]}
            for s in offer.values()
        ]
        rows = [[f"{s['name']}({', '.join(s['arguments'])})", s["doc"].splitlines()[0]] for s in listing]
        return report(json, {"skills": listing}, columns(rows))
    if skill_name not in offer and skill_name in installed_names():
        raise ZenrigError(
            f"{find_stack(name)[0].name} does not offer {skill_name}: it started before that was installed, "
            f"or lacks what `zenrig learned {skill_name}` lists"
        )
    chosen = find_skill(skill_name, offer)
    schemas = chosen.tool()["parameters"]["properties"]
    named = [re.fullmatch(r"(\w+)=(.*)", argument) for argument in arguments]
    unnamed = [argument for argument, match in zip(arguments, named, strict=True) if not match]
    order = chosen.bind(
        *map(from_text, unnamed, chain(schemas.values(), repeat({}))),
        **{match[1]: from_text(match[2], schemas.get(match[1], {})) for match in named if match},
    )
    result = result_data(perform(name, order))
    text = "Done." if result is None else yaml.safe_dump(result, default_flow_style=None, sort_keys=False)
    report(json, {"success": True, "result": result}, text.removesuffix("...\n").rstrip())


def parse_target(text: str) -> str | tuple[float, ...]:
    if option := next((word for word in text.split() if word.startswith("--")), None):
        raise ConfigError(f"unknown option {option}")
    return parse_numbers(text) if LOOKS_LIKE_COORDINATES.match(text) else text


def on_every_robot(name: str | None, what: str, order: Callable[[Operator], Awaitable[Any]]) -> list[str]:
    names = (name is None and list(running_stacks())) or [find_stack(name)[0].name]
    with ThreadPoolExecutor(len(names)) as pool:
        attempts = {stack: pool.submit(perform, stack, order) for stack in names}
    if failures := [
        f"{stack}: {attempt.exception()}" for stack, attempt in attempts.items() if attempt.exception()
    ]:
        raise ZenrigError(f"{what} of {'; '.join(failures)}")
    return names


def _report_route(json: bool, result: RouteResult) -> None:
    skips = f" and skipped {result.skipped}, last {result.last_skip}" if result.skipped else ""
    reached = many(result.reached, "waypoint")
    report(json, {"success": True, **dict(result)}, f"Reached {reached}{skips}.")


def perform(name: str | None, order: Callable[[Operator], Awaitable[Any]]) -> Any:
    folder: RunFolder = find_stack(name)[0]
    try:
        with Connection(folder, "person", show_progress) as robot:
            return robot.run(order)
    finally:
        show_progress("")
