"""zenrig policy eval"""

import json as json_module
import os
import sys
from collections.abc import Collection
from contextlib import closing, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Annotated

import cv2
import numpy as np
from cyclopts import Parameter

from ...core.errors import ConfigError, unknown_name
from ...core.files import check_writable, make_folder, write_atomically
from ...core.lighting import PRESETS
from ...core.messages.policy import MAX_RUN_S
from ..compile import compile_kernels
from ..policy import eval_pictures
from ..policy.eval_report import Figures, document_of, text_of
from ..policy.evaluation import KEEPS, LIGHTINGS, PARTS, REACH, Evaluation, Options, Row
from ..policy.subject import Stage, Subject
from ..scenarios.batch import MAX_JOBS
from ..terminal import Json, note, report, require_positive, show_progress

MAX_LAYOUTS, MAX_POLICIES = 10_000, 16
REPORT = "evaluation.json"
INTERRUPTED = 130


def evaluate(
    *names: Annotated[str, Parameter(name="POLICY... SCENARIO")],
    robot: str | None = None,
    parts: str | None = None,
    layouts: int = 50,
    first_seed: int = 0,
    lighting: str = ",".join(LIGHTINGS),
    instruction: str | None = None,
    duration: float | None = None,
    baseline: str | None = None,
    at_least: float | None = None,
    output: Annotated[Path | None, Parameter(name=("--output", "-o"))] = None,
    keep: str | None = None,
    jobs: int | None = None,
    json: Json = False,
) -> int:
    """Measure policies on a lift or an insertion in the simulator: zenrig policy eval lift.onnx so101-lift

    Parameters
    ----------
    names
        Each policy is an ONNX file, a server's URL, or `expert`. The scenario is a file or a built-in name.
    robot
        In place of the scenario's own. By default, a built-in variant of that with the policies' cameras.
    parts
        Some of random,open-loop,untrained,grid,outside. By default all, or for several policies random.
    layouts
        How many random layouts. Those that a policy was trained on are left out.
    first_seed
        The seed of the first of them.
    lighting
        The grid's lightings, by their names.
    instruction
        What the policy is told. By default the only one that it knows, or else the scenario's task.
    duration
        Seconds for which the policy drives in each run. By default its card decides.
    baseline
        A policy that stands for the untrained one, such as a server of the model before its tuning.
    at_least
        Exit 1 if a policy succeeds on a smaller share of the random layouts, such as 0.8.
    output
        A folder for the JSON and the pictures.
    keep
        pictures, recordings or both: what to keep there of each failed run.
    jobs
        How many runs at once. By default one for each core. The results are the same.
    """
    if len(names) < 2:
        raise ConfigError("name a policy and a scenario, as in: zenrig policy eval lift.onnx so101-lift")
    *policies, scenario = names
    if not len(set(policies)) == len(policies) <= MAX_POLICIES:
        raise ConfigError(f"name at most {MAX_POLICIES} policies, and each only once")
    chosen = _listed("part", parts, PARTS) if parts else PARTS if len(policies) == 1 else ("random",)
    if duration is not None and not 0 < duration <= MAX_RUN_S:
        raise ConfigError(f"--duration must be above 0 and at most {MAX_RUN_S:g} s, not {duration:g}")
    if baseline and "untrained" not in chosen:
        raise ConfigError("--baseline needs the part `untrained`; add it to --parts")
    require_positive("--jobs", jobs)
    if not 1 <= layouts <= MAX_LAYOUTS:
        raise ConfigError(f"--layouts must be from 1 to {MAX_LAYOUTS:,}, not {layouts}")
    if not 0 <= first_seed < 2**32:
        raise ConfigError(f"--first-seed must be from 0 to {2**32 - 1}")
    if at_least is not None and not (0 <= at_least <= 1 and "random" in chosen):
        raise ConfigError("--at-least takes a share from 0 to 1, and needs the part `random`")
    kept, lightings = (
        _listed("thing to keep", keep, KEEPS) if keep else (),
        _listed("lighting", lighting, PRESETS),
    )
    if kept and not output:
        raise ConfigError("--keep needs a folder: add -o DIR")
    compile_kernels()
    with TemporaryDirectory(prefix="zenrig-") as scratch, redirect_stdout(sys.stderr):
        options = Options(chosen, layouts, first_seed, lightings, baseline)
        stage = Stage(scenario, robot, instruction, duration)
        evaluation = Evaluation([*map(Subject.named, policies)], stage, options, Path(scratch))
        if output:
            make_folder(output, "for the results")
            check_writable(output / REPORT)
        folder = Path(mkdtemp(prefix="failures-", dir=output)) if kept else None
        try:
            with closing(evaluation.run(jobs or min(os.cpu_count() or 1, MAX_JOBS), kept, folder)) as rows:
                for row in rows:
                    _show(evaluation, row)
        except KeyboardInterrupt:
            pass
        show_progress("")
    document = document_of(evaluation)
    report(json, document, text_of(document))
    if output and evaluation.rows:
        note(f"Wrote {', '.join(_save(evaluation, document, output))} in {output}")
    if not document["complete"]:
        return INTERRUPTED
    rates = (policy["parts"]["random"]["success_rate"] for policy in document["policies"])
    return int(at_least is not None and min(rates) < at_least)


def _listed(what: str, text: str, known: Collection[str]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(name.strip() for name in text.split(",")))
    if unknown := [name for name in names if name not in known]:
        raise ConfigError(unknown_name(what, unknown[0], known))
    return names


def _show(evaluation: Evaluation, row: Row) -> None:
    """A log gets a line for every tenth run."""
    alike = [each.success for each in evaluation.rows if (each.policy, each.part) == (row.policy, row.part)]
    done, score = len(evaluation.rows), f"{sum(alike)} of {len(alike)} succeeded"
    text = f"run {done} of {evaluation.planned}, {row.part}: {score} with {row.policy}"
    show_progress(text)
    if not sys.stderr.isatty() and done % 10 == 0:
        note(text)


def _save(evaluation: Evaluation, document: Figures, folder: Path) -> list[str]:
    write_atomically(folder / REPORT, json_module.dumps(document, indent=1).encode())
    pictures: dict[str, np.ndarray] = {}
    for number, subject in enumerate(evaluation.subjects, 1):
        rows = [row for row in evaluation.rows if row.policy == subject.name or row.part == REACH]
        name = f"grid-{number}.png" if len(evaluation.subjects) > 1 else "grid.png"
        title = f"{subject.name}: {evaluation.task.instruction}"
        pictures[name] = eval_pictures.draw_table(title, rows, evaluation.region.samples_m)
    if len(points := eval_pictures.curve_points(document)) > 1:
        pictures["demonstrations.png"] = eval_pictures.draw_curve(
            evaluation.task.instruction.capitalize(), points
        )
    for name, picture in pictures.items():
        write_atomically(folder / name, cv2.imencode(".png", picture)[1].tobytes())
    return [REPORT, *pictures]
