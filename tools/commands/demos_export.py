"""zenrig demos export"""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from ...core.demos.folder import Demos
from ...core.errors import ConfigError, missing_extra
from ..demos.export import Written, write_folder
from ..demos.export_takes import Takes
from ..terminal import Json, many, report


def export(
    demos: Path,
    *,
    output: Annotated[Path, Parameter(name=("--output", "-o"))],
    format: Literal["lerobot", "rlds"] = "lerobot",
    split: Literal["train", "test"] | None = None,
    failed: bool = False,
    depth: bool = False,
    rate_hz: int | None = None,
    calibration: Path | None = None,
    json: Json = False,
) -> None:
    """Write a folder of demonstrations as a LeRobotDataset v3, or as RLDS for TensorFlow Datasets.

    Parameters
    ----------
    demos
        The folder of episodes.
    output
        A new or an empty folder.
    format
        The kind of dataset.
    split
        Only the episodes of this split.
    failed
        Keep the failed episodes too.
    depth
        Keep the depth images too. LeRobot's own policies can't train on such a dataset.
    rate_hz
        Steps a second, from 1 to 50. By default as recorded.
    calibration
        An SO-101 follower's LeRobot file, which gives the gripper's travel.
    """
    write = _writer(format, output, calibration)
    takes = Takes(Demos(demos), split=split, failed=failed, depth=depth, rate_hz=rate_hz)
    written = write_folder(output, lambda draft: write(takes, draft))
    splits = {name: len(names) for name, names in takes.splits.items()}
    size_bytes = sum(file.stat().st_size for file in output.resolve().rglob("*") if file.is_file())
    sides = ", ".join(f"{count} {name}" for name, count in splits.items())
    lines = [
        f"Wrote {output}: {many(len(takes), 'episode')} ({sides}), "
        f"{written.steps:,} steps at {takes.facts.rate_hz:g} Hz, {size_bytes / 1e6:.1f} MB.",
        f"Units: {written.units}.",
        *written.notes,
    ]
    if takes.failures_left_out:
        lines.append(f"Failed episodes left out: {takes.failures_left_out}. --failed keeps them.")
    document = {"success": True, "output": str(output), "format": format, "episodes": len(takes)}
    document |= {"splits": splits, "failed_left_out": takes.failures_left_out, "bytes": size_bytes}
    report(json, document | asdict(written), "\n".join(lines))


def _writer(format: str, output: Path, calibration: Path | None) -> Callable[[Takes, Path], Written]:
    try:
        if format == "lerobot":
            from ..demos.lerobot import write_lerobot

            return lambda takes, draft: write_lerobot(takes, draft, calibration)
        from ..demos.rlds import identity_of, write_rlds
    except ImportError:
        raise missing_extra("exporting a dataset", "export") from None
    if calibration:
        raise ConfigError("--calibration is for --format lerobot; RLDS keeps the fingers' width in metres")
    return lambda takes, draft: write_rlds(takes, draft, *identity_of(output))
