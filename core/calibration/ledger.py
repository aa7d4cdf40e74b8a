"""The calibrations that a robot keeps, each with its camera as the robot file then had it."""

from typing import Literal, Self

import numpy as np

from ..arm.spec import ArmCameraSpec
from ..messages.calibration import Finding
from ..messages.message import Record
from .quality import PoorSet, describe, passes


class Entry(Record):
    camera: ArmCameraSpec
    finding: Finding


class Ledger(Record):
    version: Literal[1] = 1
    entries: dict[str, Entry] = {}  # noqa: RUF012

    def valid_for(self, cameras: dict[str, ArmCameraSpec]) -> dict[str, Finding]:
        """A camera that was moved, or set to another size of image, needs a new calibration."""
        return {name: e.finding for name, e in self.entries.items() if cameras.get(name) == e.camera}

    def with_entry(self, name: str, entry: Entry | None) -> Self:
        others = {other: kept for other, kept in self.entries.items() if other != name}
        return self.model_copy(update={"entries": others | ({name: entry} if entry else {})})


def check_finding(finding: Finding, camera: ArmCameraSpec) -> None:
    """Raises PoorSet for one that must not be used."""
    mount, homography = finding.calibration.mount_from_optical, finding.calibration.table_from_pixels
    if not passes(finding.quality):
        raise PoorSet(f"the result is {describe(finding.quality)}")
    if homography and camera.on == "tool":
        raise PoorSet("a table homography is for a fixed camera; calibrate hand-eye instead")
    if homography and np.linalg.matrix_rank(homography) < 3:
        raise PoorSet("the homography maps the image to a line")
    if mount:
        turn = np.array(mount)[:3, :3]
        if (
            mount[3] != (0, 0, 0, 1)
            or np.abs(turn @ turn.T - np.eye(3)).max() > 1e-6
            or np.linalg.det(turn) < 0
        ):
            raise PoorSet("the camera's pose is not a rotation and a shift")
