"""zenrig tune"""

import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...core.agent.settings import AgentSpec
from ...core.config import MAX_BYTES, Document, first_problem
from ...core.errors import ConfigError, unknown_name
from ...core.inputs import read_text
from ..learning.budget import Caps
from ..learning.loop import learn
from ..learning.options import RunOptions
from ..learning.run import Run
from ..terminal import Json, report
from ..tuning.agent import NamedAgent, find_agent, write_back
from ..tuning.bench import Bench
from ..tuning.cases import parse_cases
from ..tuning.edits import KINDS, USUAL_KINDS, Kind
from ..tuning.gate import Gate
from ..tuning.report import tuning_summary
from ..tuning.reviser import ANALYST, EDITOR
from ..tuning.tuner import AGENT, Plan, Tuner

LUCKY = "it passed its recheck, but not the final gate"

Summary = tuple[dict[str, Any], str]


def tune(
    agent: str | None = None,
    cases: Path | None = None,
    /,
    *,
    gate: bool = False,
    samples: int | None = None,
    rate: float | None = None,
    case_rate: float | None = None,
    edits: str | None = None,
    apply: bool = False,
    options: RunOptions = RunOptions(),  # noqa: B008
    json: Json = False,
) -> int:
    """Improve an agent's prompt and the wording of its tools. Exits 1 unless the gate is passed.

    Parameters
    ----------
    agent
        An agent's folder, a robot file or a built-in robot.
    cases
        A YAML file of inputs and their judges.
    gate
        Only measure the agent as it is.
    samples
        How often the gate tries each case. By default 5.
    rate
        The weighted share of all samples that must pass. By default 0.9.
    case_rate
        The share of each case's samples that must pass. By default 0.8.
    edits
        The permitted kinds, with commas, or all: section, constraint, tool_description,
        parameter_description, display_name, schema. By default all but schema.
    apply
        Write the best version into the agent's folder, if it passes the gate.
    """
    given = {"samples": samples, "rate": rate, "case_rate": case_rate}
    given = {name: value for name, value in given.items() if value is not None}
    with redirect_stdout(sys.stderr):  # what tools and judges print is no part of the result
        if options.resume:
            if agent or given or gate or edits:
                raise ConfigError("a resumed run keeps its agent, cases, gate and edits; leave them out")
            document, text = _resume(options, apply)
        elif agent is None or cases is None:
            raise ConfigError(
                "name an agent and its cases, as in `zenrig tune AGENT cases.yaml`, or use --resume"
            )
        elif gate and (apply or edits or options.rounds):
            raise ConfigError("--gate changes nothing, so it takes no --apply, --edits or --rounds")
        else:
            found = find_agent(agent)
            plan = Plan(
                agent=found.name,
                texts=dict(found.folder.texts),
                cases_path=str(cases.absolute()),
                cases_text=read_text(cases, MAX_BYTES),
                gate=_gate(given),
                edits=_kinds(edits),
                gate_only=gate,
            )
            document, text = _start(found, plan, options, apply)
    report(json, document, text)
    return 0 if document["success"] else 1


def _start(agent: NamedAgent, plan: Plan, options: RunOptions, apply: bool) -> Summary:
    cases = parse_cases(Path(plan.cases_path), plan.cases_text)
    if not plan.gate_only and all(case.held_out for case in cases.by_name.values()):
        raise ConfigError(f"{plan.cases_path}: every case is held out, which leaves none to learn from")
    _check_apply(agent, apply)
    on_a_robot = agent.robot or cases.robot or all(case.scenario for case in cases.by_name.values())
    models = {}  # a robot's grammar can be measured with none
    if not (plan.gate_only and on_a_robot) or agent.spec.model or options.model or options.roles:
        models = _models(agent, plan, options)
    bench = Bench(agent, cases, models.get(AGENT, agent.spec))
    title = f"{'gate of ' * plan.gate_only}{agent.title} on {Path(plan.cases_path).name}"
    settings, caps = plan.model_dump(mode="json"), Caps(rounds=0) if plan.gate_only else None
    with options.start("tune", title, settings=settings, models=models, caps=caps) as run:
        return _finish(run, plan, bench, apply)


def _resume(options: RunOptions, apply: bool) -> Summary:
    with options.reopen("tune") as run:
        try:
            plan = Plan.model_validate(run.settings)
        except ValidationError as error:
            raise ConfigError(f"{run.folder.path}: damaged settings: {first_problem(error)[1]}") from None
        agent = find_agent(plan.agent)
        _check_apply(agent, apply)
        cases = parse_cases(Path(plan.cases_path), plan.cases_text)
        return _finish(run, plan, Bench(agent, cases, run.models.get(AGENT, agent.spec)), apply)


def _finish(run: Run, plan: Plan, bench: Bench, apply: bool) -> Summary:
    if plan.gate_only:
        run.folder.update(settled="only the gate was asked for")
    record = learn(run, Tuner(plan, bench, run))
    if record.succeeded and record.final and not record.final.good:  # a good recheck is no pass
        run.folder.update(settled=LUCKY, reason=LUCKY)
    best = record.best_version
    document, text = tuning_summary(run.folder, plan, bench.cases)
    folder, document["applied"] = bench.agent.folder, []
    if best and best.revision.texts != plan.texts:
        if not bench.agent.has_folder:
            text += (
                "\nTo use it, copy the best version's folder, and name that as the robot's `agent: folder`."
            )
        elif not document["success"]:
            text += f"\n{folder.path} is unchanged."
        elif apply:
            document["applied"] = write_back(folder, plan.texts, best.revision.texts)
            text += f"\nWrote {', '.join(document['applied'])} in {folder.path}."
        else:
            command = shlex.join(["zenrig", "tune", "--resume", str(run.folder.path), "--apply"])
            text += f"\nTo write it into the agent's folder: {command}"
    return document, text


def _models(agent: NamedAgent, plan: Plan, options: RunOptions) -> dict[str, AgentSpec]:
    """The gate asks only the agent, and takes the same roles file."""
    listed = Document.read(options.roles).data if options.roles else {}
    roles = [AGENT, *(role for role in (ANALYST, EDITOR) if role in listed or not plan.gate_only)]
    models = options.models(roles, agent.spec, under_test=(AGENT,))
    return {AGENT: models[AGENT]} if plan.gate_only else models


def _check_apply(agent: NamedAgent, apply: bool) -> None:
    if apply and not agent.has_folder:
        raise ConfigError(
            "--apply needs an agent's folder; name one in the robot's file: `agent: {folder: DIR}`"
        )


def _gate(given: dict[str, Any]) -> Gate:
    try:
        return Gate.model_validate(given)
    except ValidationError as error:
        raise ConfigError(f"--{first_problem(error)[1].replace('case_rate', 'case-rate')}") from None


def _kinds(listed: str | None) -> tuple[Kind, ...]:
    if listed in (None, "all"):
        return KINDS if listed else USUAL_KINDS
    names = [name.strip().replace("-", "_") for name in listed.split(",")]
    for name in names:
        if name not in KINDS:
            raise ConfigError(f"--edits: {unknown_name('kind', name, KINDS)}")
    return tuple(kind for kind in KINDS if kind in names)
