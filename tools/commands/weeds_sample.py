"""zenrig weeds sample"""

from pathlib import Path
from typing import Annotated

import cv2
from cyclopts import Parameter

from ...core.errors import ConfigError
from ...core.files import is_taken, write_atomically
from ...core.robot import Robot, read_robot
from ...core.runtime.stack import world_of
from ...core.world_file import load_world
from ...hal.sim.bed_camera import TRAINING_SEED, sample_photos
from ..terminal import Json, report

MAX_BEDS = 1000
MARK = "SIMULATED"


def sample(
    *,
    output: Annotated[Path, Parameter(name=("--output", "-o"))],
    robot: str = "weeder",
    world: str | None = None,
    beds: int = 40,
    json: Json = False,
) -> int:
    """Photograph simulated beds, with true labels, as a dataset for `zenrig weeds train`.

    Parameters
    ----------
    output
        A new or empty folder. It gets images/ and labels/.
    robot
        A built-in name or a robot file. Its camera takes the photos.
    world
        A world with a bed, in place of the robot's own.
    beds
        How many beds, each sown from another seed.
    """
    if not 1 <= beds <= MAX_BEDS:
        raise ConfigError(f"--beds must be from 1 to {MAX_BEDS:,}, not {beds}")
    robot_file = read_robot(robot)
    spec, field = robot_file.validate(Robot), load_world(world or world_of(robot_file))
    if not (spec.weeding and spec.cameras[spec.weeding.camera].driver == "sim"):
        raise ConfigError(f"{spec.name} is no weeder with a simulated camera")
    if not field.scene.bed:
        raise ConfigError(f"the world {field.name} has no `bed`")
    if is_taken(output):
        raise ConfigError(f"{output}: already exists; name a new or empty folder")
    for folder in ("images", "labels"):
        (output / folder).mkdir(parents=True)
    write_atomically(output / MARK, b"These photos come from zenrig's simulator.\n", durable=False)
    count = 0
    for seed in range(TRAINING_SEED, TRAINING_SEED + beds):
        for photo in sample_photos(spec, spec.weeding.camera, field.scene.bed, seed):
            for folder, image in (("labels", photo.labels), ("images", photo.rgb[..., ::-1])):
                content = cv2.imencode(".png", image)[1].tobytes()
                write_atomically(output / folder / photo.name, content, durable=False)
            count += 1
    command = f"zenrig weeds train {output} --robot {robot} -o model.json"
    text = f"Wrote {count} photos of {beds} beds. Next: `{command}`."
    report(json, {"dataset": str(output), "photos": count, "beds": beds}, text)
    return 0
