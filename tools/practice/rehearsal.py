"""The process that rehearses one learned skill. Its folder holds all that it may know."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.config import Document
from ...core.errors import ZenrigError
from ...core.geometry import ORIGIN, Pose2
from ...core.learned.request import REQUEST, SETUP, VERDICT, Request, Verdict
from ...core.messages import topics
from ...core.programs.program import Program
from ...core.runtime.blueprint import load_blueprints
from ...core.runtime.recording import read_setup
from ...core.runtime.stack import Stack, place
from ...core.skills.offer import offered
from ...core.skills.standing_rules import bound_by
from ...core.table import Items
from ..scenarios.file import PROGRAM, Scenario, Settings, Step
from ..scenarios.success import Success
from ..scenarios.trial import Run

AT_HOME_RAD, OPEN_M = 0.05, 0.003
POSTURE_S = 15.0  # allowed for taking the real arm's posture
SAME_M = 0.015  # what the twin sees this near to an item is that item


def judge(folder: Path) -> Verdict:
    request = Request.model_validate_json((folder / REQUEST).read_bytes())
    setup, learned = read_setup(folder / SETUP)[0], request.learned
    robot, offer = setup.robot, offered(setup.robot, setup.folder)
    if robot.has_base:
        place(setup.world, robot, setup.world.scene.start)
    blueprints = load_blueprints(robot, Document(Path(robot.name), robot.model_dump()), setup.folder)
    for blueprint in blueprints.values():
        blueprint.prepare(setup)
    posture: list[Step] = []
    # The twin begins at home, from where it sees what the real arm may now hide.
    if robot.arm and np.abs(np.subtract(request.q_rad, robot.arm.home_rad)).max() > AT_HOME_RAD:
        if any(item.pose for item in setup.world.scene.items):
            posture.append(Step("observe", None))
        posture.append(Step("move_joints", list(request.q_rad)))
    if robot.arm and request.width_m < robot.arm.gripper.max_width_m - OPEN_M:
        posture.append(Step("open", max(request.width_m, 0.0)))
    offer = bound_by(lambda: request.rules, offer)
    program = Step.of_program(Program(learned.source, learned.card.name), offer, check=False)
    settings = Settings(
        timeout_s=learned.timeout_s + POSTURE_S * bool(posture),
        steps=({PROGRAM: None},),
        success=Success.model_validate(learned.success),
    )
    steps, items = (*posture, program), setup.world.scene.items
    scenario, sim_time_s = (
        Scenario(learned.card.name, settings, Stack(setup, blueprints), steps, items=items),
        0.0,
    )
    if robot.kind == "arm" and items:
        scenario = replace(scenario, items=_aligned(scenario, request))
    for seed in range(request.runs):
        if not (outcome := _run(scenario, seed, request).finish()).success:
            return Verdict(failure=_in_users_terms(outcome.reason, steps)[:3000])
        sim_time_s = max(sim_time_s, outcome.sim_time_s)
    return Verdict(failure="", sim_time_s=sim_time_s)


def _run(scenario: Scenario, seed: int, request: Request) -> Run:
    run = Run(scenario, seed, None)
    run.storage.values.update({(key, True): text for key, text in request.stored.items()})
    return run


def _aligned(scenario: Scenario, request: Request) -> Items:
    """The items, shifted together until the twin sees them where the robot does.

    The twin's camera is a few millimetres off too. Left so, its error would add to that of the robot's.
    """
    settings = scenario.settings.model_copy(update={"success": Success()})
    run, views = _run(replace(scenario, settings=settings, steps=(Step("observe", None),)), 0, request), []
    run.runner.watch(topics.THINGS, views.append)
    run.finish()
    poses = [item.pose or ORIGIN for item in scenario.items]
    things = views[-1].things if views else ()
    gaps_m = (np.subtract(thing.block.centre_m[:2], pose[:2]) for thing in things for pose in poses)
    if not (errors_m := [gap_m for gap_m in gaps_m if np.hypot(*gap_m) < SAME_M]):
        return scenario.items
    back = Pose2(*(-np.median(errors_m, axis=0)).tolist())
    return tuple(
        item.model_copy(update={"pose": back @ pose})
        for item, pose in zip(scenario.items, poses, strict=True)
    )


def _in_users_terms(reason: str, steps: tuple[Step, ...]) -> str:
    """The last step is the program, and the others take the posture."""
    if reason.startswith(tuple(f"step {number}," for number in range(1, len(steps)))):
        return f"the simulated arm can't take the real one's posture, so send that home ({reason})"
    return reason.removeprefix(f"step {len(steps)}, {PROGRAM} {steps[-1].value}: ")


def main(folder: Path) -> None:
    os.nice(5)  # the real robot's nodes come first
    try:
        verdict = judge(folder)
    except ZenrigError as error:
        verdict = Verdict(failure=f"{error!s:.3000}")
    (folder / VERDICT).write_bytes(verdict.model_dump_json().encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
