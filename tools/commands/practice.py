"""zenrig practice"""

import shlex
import sys
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...core.agent.settings import AgentSpec
from ...core.config import first_problem
from ...core.errors import ConfigError, ZenrigError
from ..compile import compile_kernels
from ..learning.budget import Caps
from ..learning.loop import learn
from ..learning.options import RunOptions
from ..learning.report import summary
from ..learning.run import Run
from ..practice import install as installing
from ..practice.asking import DIAGNOSER, ROLES
from ..practice.episodes import PROGRAM, Layouts
from ..practice.lesson import TASK_FILE, Lesson, plan_lesson
from ..practice.sentence import Unread
from ..practice.task import Task
from ..practice.wording import task_in_words
from ..terminal import Json, note, report

SEARCH_CAPS = Caps(rounds=30)  # its rounds cost no money


def practice(
    *words: str,
    robot: str | None = None,
    scenario: str | None = None,
    program: Path | None = None,
    search: bool = False,
    install: str | None = None,
    show_task: bool = False,
    layouts: str | None = None,
    seed: int | None = None,
    options: RunOptions = RunOptions(),  # noqa: B008
    json: Json = False,
) -> int:
    """Learn a program by practice in the simulator, and measure it. Exits 1 unless it became good enough.

    Parameters
    ----------
    words
        What to learn, such as "stack the red cube on the blue one".
    robot
        A built-in name or a robot file. By default so101, or rover or fetcher if the sentence names a place.
    scenario
        A scenario file or a built-in name, whose layouts and `success` are the task.
    program
        A Python file to start from. It is not changed.
    search
        Search the tunable constants of --program, with no model.
    install
        Install the best program as a skill of this name.
    show_task
        Show what would count as success, and stop before practice.
    layouts
        PRACTICE,RECHECK,FINAL: how many layouts each gets. By default 8,16,50.
    seed
        From 0 to 9999. Each gives other layouts.
    """
    sentence = " ".join(words)
    if install is not None:
        installing.check_name(install)
    compile_kernels()
    if options.resume:
        if sentence or robot or scenario or program or search or layouts or seed is not None:
            raise ConfigError(
                "a resumed run keeps its task, program and layouts; give only caps and --install"
            )
        opening = options.reopen("practice")
    else:
        if search and not program:
            raise ConfigError("--search needs a --program with tunable constants")
        with redirect_stdout(sys.stderr):  # what nodes print is no part of the result
            lesson, task, agent = plan_lesson(
                sentence, scenario, robot, program, _layouts(layouts, seed), search
            )
        if install and isinstance(task, Task):
            installing.check_robot(install, task)
        if show_task and isinstance(task, Task):
            report(json, {"task": _described(task)}, task_in_words(task))
            return 0
        opening = _start(lesson, task, agent, options)
    with redirect_stdout(sys.stderr), opening as run:
        lesson = Lesson.of(run)
        task = lesson.task(run)
        if install:  # a resumed or proposed task is known only now
            installing.check_robot(install, task)
        if not show_task:
            note(task_in_words(task))
            if DIAGNOSER in run.models and not run.models[DIAGNOSER].sees:
                note("The diagnoser gets no pictures. A new run with --vision would send them.")
            learn(run, lesson.subject(task, run))
    if show_task:
        text = f"To go on: zenrig practice --resume {shlex.quote(str(run.folder.path))}"
        text += f"\nTo change the task, give a copy of its {TASK_FILE} to --scenario."
        report(
            json, {"task": _described(task), "folder": str(run.folder.path)}, f"{task_in_words(task)}\n{text}"
        )
        return 0
    document, text = summary(run.folder)
    document |= {"task": _described(task), "installed": None}
    if install:
        try:
            text += f"\n\n{_install(install, task, run)}"
            document["installed"] = install
        except ZenrigError as error:
            text += f"\n\n{error}"
            document |= {"success": False, "reason": str(error)}
    report(json, document, text)
    return 0 if document["success"] else 1


def _start(
    lesson: Lesson, task: Task | Unread, agent: AgentSpec, options: RunOptions
) -> AbstractContextManager[Run]:
    has_model = options.model or options.roles or agent.model
    if isinstance(task, Unread) and (lesson.search or not has_model):
        ways = "give --scenario" if lesson.search else "give --scenario, or a --model to propose the test"
        raise ConfigError(f"what counts as success is unclear: {str(task).rstrip('.')}. Reword it, or {ways}")
    if lesson.search and (options.model or options.roles):
        raise ConfigError("--search uses no model; leave out one or the other")
    if not (lesson.search or has_model):
        raise ConfigError(
            "name a model to write the program, such as --model openai; or give --program and --search"
        )
    models, caps = ({}, SEARCH_CAPS) if lesson.search else (options.models(ROLES, agent), None)
    return options.start(
        "practice", lesson.sentence, settings=lesson.model_dump(mode="json"), models=models, caps=caps
    )


def _layouts(counts: str | None, seed: int | None) -> Layouts:
    given: dict[str, Any] = {"seed": seed or 0}
    if counts is not None:
        if counts.count(",") != 2:
            raise ConfigError("--layouts takes PRACTICE,RECHECK,FINAL, such as 8,16,50")
        given |= zip(("practice", "recheck", "final"), counts.split(","), strict=True)
    try:
        return Layouts.model_validate(given)
    except ValidationError as error:
        location, text = first_problem(error)
        raise ConfigError(f"--{text}" if location == ("seed",) else f"--layouts, {text}") from None


def _described(task: Task) -> dict[str, Any]:
    success = task.scenario.settings.success.model_dump(mode="json", exclude_defaults=True)
    return {"sentence": task.sentence, "author": task.author, "success": success, "scenario": task.text}


def _install(name: str, task: Task, run: Run) -> str:
    best, final = run.record.best_version, run.record.final
    if not (best and final):
        raise ZenrigError(f"{name} was not installed, since no version is measured yet")
    return installing.install(
        name, task, best.revision.texts[PROGRAM], final.passed, final.total, run.folder.path
    )
