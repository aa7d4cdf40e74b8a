"""zenrig calibrate: prints targets, and calibrates an arm's cameras live or from saved images."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter
from pydantic import ValidationError

from ...core.calibration.quality import PoorSet, describe, passes
from ...core.calibration.sheet import label_of, sheet_pdf
from ...core.calibration.targets import HAND_TARGET, TABLE_TARGET
from ...core.config import first_problem
from ...core.errors import ConfigError
from ...core.files import check_writable, write_atomically
from ...core.messages.calibration import Amend, Finding, Kind, Target
from ..calibration import guide, offline
from ..terminal import Json, StackName, report

Job = Literal["hand-eye", "intrinsics", "table", "verify", "print", "show", "restore"]


def calibrate(
    job: Job = "hand-eye",
    source: Path | None = None,
    /,
    *,
    camera: str | None = None,
    manual: bool = False,
    target: Kind | None = None,
    size: float | None = None,
    squares: str | None = None,
    tag: int | None = None,
    wrist: bool = False,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    name: StackName = None,
    json: Json = False,
) -> None:
    """Calibrate the running arm's cameras. A result is used at once, and a poor one is refused.

    Parameters
    ----------
    job
        hand-eye finds where a camera is, intrinsics its lens, and table a webcam's homography. verify
        measures the error now. print makes a target. show lists the results, and restore goes back one.
    source
        Saved images and poses, or known points, instead of live ones.
    camera
        Its name in the robot file. With a source, the result is kept only if this is given.
    manual
        You move the arm, and Enter takes each pose.
    target
        By default a 60 mm apriltag on the hand, and otherwise a charuco board of 7x6 squares of 25 mm.
    size
        In metres, of a tag's black square or of a board's squares.
    squares
        A board's, as COLUMNSxROWS.
    tag
        The tag's number. By default the largest in view counts.
    wrist
        The saved images are from a camera on the wrist.
    output
        The PDF that print writes; by default target.pdf.
    """
    if source and (manual or job in ("print", "show", "restore")):
        raise ConfigError(f"{'--manual' if manual else job} takes no source")
    if output and job != "print":
        raise ConfigError("--output is for `print`; --json gives a result as data")
    if wrist and not source:
        raise ConfigError("--wrist is for saved images; the robot file says where a live camera is")
    chosen = _target(target, size, squares, tag)
    if job == "print":
        return _print(chosen or HAND_TARGET, output or Path("target.pdf"), json)
    if job in ("show", "restore"):
        findings = guide.amend(name, Amend(action="list" if job == "show" else "restore", camera=camera))
    elif job == "verify" and source:
        findings = guide.verify_points(name, camera, *offline.read_points(source))
    elif source:
        seen = guide.look(name, camera) if camera else None
        finding = offline.solve(job, source, chosen, wrist, seen)
        findings = guide.keep(name, camera, finding) if camera else {source.name or str(source): finding}
    else:
        findings = guide.live(name, job, camera, chosen, manual)
    text = "\n".join(f"{subject}: {describe(f.quality)}{_values(f)}" for subject, f in findings.items())
    if job == "verify" and not all(passes(finding.quality) for finding in findings.values()):
        raise PoorSet(f"{text}\nCalibrate again.")
    kept = job in ("hand-eye", "intrinsics", "table") and bool(camera or not source)
    text += "\nKept and in use; `zenrig calibrate restore` goes back." * kept
    text += "\nThe camera's place must now be found anew: run `zenrig calibrate`." * (
        kept and job == "intrinsics"
    )
    text += "\nNot kept: with the robot running, add --camera NAME." * bool(
        source and job != "verify" and not kept
    )
    cameras = {subject: finding.model_dump(mode="json") for subject, finding in findings.items()}
    report(json, {"success": True, "kept": kept, "cameras": cameras}, text or "No camera is calibrated.")


def _target(kind: Kind | None, size_m: float | None, squares: str | None, tag: int | None) -> Target | None:
    if kind is None:
        if (size_m, squares, tag) != (None, None, None):
            raise ConfigError("--size, --squares and --tag describe a target; name its kind with --target")
        return None
    usual = HAND_TARGET if kind in ("apriltag", "aruco") else TABLE_TARGET
    fields: dict[str, Any] = {"kind": kind, "side_m": usual.side_m if size_m is None else size_m, "id": tag}
    if squares is not None:
        if not (match := re.fullmatch(r"(\d{1,3}) ?[xX×] ?(\d{1,3})", squares)):
            raise ConfigError(f"--squares {squares!r} is not COLUMNSxROWS, such as 7x6")
        fields |= {"columns": int(match[1]), "rows": int(match[2])}
    try:
        return Target(**fields)
    except ValidationError as error:
        raise ConfigError(
            f"the target: {first_problem(error)[1]}".replace("side_m", "--size, in metres")
        ) from None


def _print(target: Target, path: Path, json: bool) -> None:
    if path.suffix.lower() != ".pdf":
        raise ConfigError(f"{path}: name a .pdf file, which keeps its true size")
    check_writable(path)
    write_atomically(path, sheet_pdf(target))
    text = f"Wrote {path} ({label_of(target)}). Print it at 100%, check its ruler, and glue it to card."
    report(json, {"success": True, "file": str(path), "target": target.model_dump()}, text)


def _values(finding: Finding) -> str:
    mount, lens, lines = finding.calibration.mount_from_optical, finding.calibration.intrinsics, [""]
    if mount:
        place, view = (", ".join(f"{row[column]:.4f}" for row in mount[:3]) for column in (3, 2))
        lines.append(f"It is at ({place}) m, and looks along ({view}).")
    if lens:
        bends = ", ".join(f"{value:.4f}" for value in lens.distortion)
        focal = f"fx {lens.fx_px:.1f}, fy {lens.fy_px:.1f}"
        lines.append(f"{focal}, cx {lens.cx_px:.1f}, cy {lens.cy_px:.1f}, distortion ({bends}).")
    return "\n  ".join(lines)
