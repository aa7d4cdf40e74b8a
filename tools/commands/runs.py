"""zenrig runs"""

from typing import Any

from ...core.errors import ConfigError
from ..learning.folder import RunFolder, find_run, run_paths
from ..learning.report import brief, final_of, summary, version_summary
from ..terminal import Json, columns, one_line, report


def runs(
    run: str | None = None,
    number: int | None = None,
    *,
    against: int | None = None,
    json: Json = False,
) -> None:
    """List the runs of practice and tune, or show one of them, or one of its versions.

    Parameters
    ----------
    run
        A run's name or folder, or last.
    number
        A version of that run: why it was made, what it changed, and the cases that it failed.
    against
        The version to compare it with. By default, the one that it was made from.
    """
    if (against is not None and number is None) or (number is not None and run is None):
        raise ConfigError("name a run and one of its versions, as in: zenrig runs last 3 --against 1")
    if run is None:
        return report(json, *_listing())
    folder = RunFolder(find_run(run))
    report(json, *(summary(folder) if number is None else version_summary(folder, number, against)))


def _listing() -> tuple[dict[str, Any], str]:
    documents, rows = [], [["run", "state", "best", "measured", "title"]]
    for path in run_paths():
        documents.append(one := {"name": path.name} | brief(RunFolder(path)))
        rows.append([path.name, one["state"], str(one["best"] or "-"), final_of(one), one_line(one["title"])])
    none = "There are no runs yet. `zenrig practice` and `zenrig tune` make them."
    return {"runs": documents}, columns(rows) if documents else none
