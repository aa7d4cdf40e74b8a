"""The skills of making a map."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from ..errors import GoalFailed, JobError
from ..geometry import Positive
from ..messages import topics
from ..messages.mapping import Explore, Explored, NamedPlace, NamePlace, SavedMap, SaveMap
from ..messages.message import Text
from .registry import Operator, skill


@skill(needs="explorer")
async def explore(robot: Operator, within_m: Positive | None = None, limit_s: Positive = 3600.0) -> Explored:
    """Drive until all that can be reached is mapped.

    Parameters
    ----------
    within_m
        Map only this many metres round the present position.
    limit_s
        Stop after this many seconds.
    """
    request = Explore(within_m=within_m, limit_s=limit_s, origin=robot.origin)
    return await robot.call(topics.EXPLORE, request, robot.progress)


@skill(needs=topics.SAVE_MAP, moves=False, for_models=False)
async def save_map(
    robot: Operator, folder: Annotated[Text, Field(min_length=1)] | Path, overwrite: bool = False
) -> SavedMap:
    """Save the map, with its places, tags and zones, as a folder that `zenrig up --map` takes.

    Parameters
    ----------
    folder
        Where to save it.
    overwrite
        Replace a map that is there.
    """
    try:
        path = await robot.off_loop(lambda: str(Path(folder).expanduser().resolve()), str)
    except JobError as error:
        raise GoalFailed(f"{folder}: {error}") from None
    return await robot.call(topics.SAVE_MAP, SaveMap(folder=path, overwrite=overwrite))


@skill(needs=topics.NAME_PLACE, moves=False, for_models=False)
async def name_place(robot: Operator, name: Text) -> NamedPlace:
    """Give a name to where the robot stands now, with its heading. A place of that name moves here."""
    return await robot.call(topics.NAME_PLACE, NamePlace(name=name), robot.progress)
