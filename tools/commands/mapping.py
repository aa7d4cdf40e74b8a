"""zenrig explore | name-place | save-map"""

from ...core.errors import ConfigError
from ...core.skills.registry import find_skill
from ..terminal import Json, StackName, report
from .orders import LOOKS_LIKE_COORDINATES, perform


def explore(
    *, within_m: float | None = None, limit_s: float = 3600.0, name: StackName = None, json: Json = False
) -> int:
    """Drive until all that can be reached is mapped. Ctrl-C, driving or another goal ends it.

    Parameters
    ----------
    within_m
        Look only at what lies this near to where the robot is now.
    limit_s
        Stop after this long, and exit 1.
    """
    result = perform(name, find_skill("explore").bind(within_m, limit_s))
    report(json, {"success": result.finished, **result.model_dump(mode="json")}, result.summary())
    return 0 if result.finished else 1


def name_place(*place: str, name: StackName = None, json: Json = False) -> None:
    """Give a name to where the robot stands now.

    Parameters
    ----------
    place
        What `zenrig goto` will call it. A place that has this name already moves here.
    """
    if (text := " ".join(place)) and LOOKS_LIKE_COORDINATES.match(text):
        raise ConfigError(f"a place can't be named {text!r:.60}: `zenrig goto` would read that as X,Y")
    result = perform(name, find_skill("name_place").bind(text))
    summary = "{!r} is at {:.2f}, {:.2f}, heading {:.2f} rad.".format(result.name, *result.pose)
    stored = f" Stored in {result.file}" if result.file else " It is not stored yet; use `zenrig save-map`."
    report(json, {"success": True, **result.model_dump(mode="json")}, summary + stored)


def save_map(folder: str, *, overwrite: bool = False, name: StackName = None, json: Json = False) -> None:
    """Save the robot's map, with its places, tags and zones.

    Parameters
    ----------
    folder
        A new folder, or one that holds an earlier state of this map.
    overwrite
        Replace whatever map the folder holds.
    """
    result = perform(name, find_skill("save_map").bind(folder, overwrite))
    report(json, {"success": True, **result.model_dump(mode="json")}, result.summary())
