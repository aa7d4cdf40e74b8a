"""zenrig demos record"""

import sys
from contextlib import redirect_stdout, suppress
from functools import partial
from getpass import getuser
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from ...core.demos.episode import Episode
from ...core.demos.episode_file import MAX_DURATION_S
from ...core.demos.folder import Demos
from ...core.errors import ConfigError
from ..compile import compile_kernels
from ..demos.listed import remember
from ..demos.live import record_live, stack_for
from ..demos.recorder import MAX_RATE_HZ, Plan
from ..demos.scripted import load_demonstration, next_seed, record_scripted
from ..terminal import Json, Keys, many, report

MAX_EPISODES = 100_000

PERSON = Parameter(group=Group.create_ordered("From a person, beside a running stack"))
EXPERT = Parameter(group=Group.create_ordered("From the scripted expert, in the simulator"))


def record(
    folder: Path,
    /,
    *,
    instruction: str | None = None,
    demonstrator: str | None = None,
    episodes: int | None = None,
    rate: float = 10.0,
    cameras: Keys = None,
    no_depth: bool = False,
    source: Annotated[Literal["leader", "gamepad", "hand"] | None, PERSON] = None,
    duration: Annotated[float | None, PERSON] = None,
    name: Annotated[str | None, PERSON] = None,
    scenario: Annotated[str | None, EXPERT] = None,
    robot: Annotated[str | None, EXPERT] = None,
    lighting: Annotated[str | None, EXPERT] = None,
    own_steps: Annotated[bool, EXPERT] = False,
    first_seed: Annotated[int | None, EXPERT] = None,
    jobs: Annotated[int | None, EXPERT] = None,
    json: Json = False,
) -> int:
    """Add episodes to a folder. Each is stored as it ends, so Ctrl-C loses only the open one.

    Parameters
    ----------
    folder
        It is made if need be.
    instruction
        The task in words. The expert has its own.
    demonstrator
        Who demonstrates. By default your login name, or `expert`.
    episodes
        How many. By default a person goes on until Q, and the expert makes 50 attempts.
    rate
        Frames and steps a second, up to 30.
    cameras
        Their names in the robot file. By default all.
    no_depth
        Leave the depth images out, which are most of the bytes.
    source
        What moves the arm. For `hand` it must be limp already.
    duration
        An episode ends by itself after so many seconds, as a success. With no input, one begins at once.
    name
        Which of several running stacks.
    scenario
        A lift or an insertion: a scenario file, or a built-in name.
    robot
        In place of the scenario's own.
    lighting
        In place of the scenario's own; `random` draws it from each seed.
    own_steps
        Record the scenario's own steps, in place of the expert's. Any table-top task will do.
    first_seed
        By default the next after those in the folder, from 1,000,000 on.
    jobs
        How many runs at once, each on a core. The episodes are the same.
    """
    if (source is None) == (scenario is None):
        raise ConfigError("give either --source leader|gamepad|hand, or --scenario for the scripted expert")
    for_person = {"--duration": duration, "--name": name}
    for_expert = {"--robot": robot, "--lighting": lighting, "--own-steps": own_steps or None}
    for_expert |= {"--first-seed": first_seed, "--jobs": jobs}
    for option, value in (for_expert if source else for_person).items():
        if value is not None:
            raise ConfigError(f"{option} goes with {'--scenario' if source else '--source'}")
    if not 1 <= rate <= MAX_RATE_HZ:
        raise ConfigError(f"--rate must be from 1 to {MAX_RATE_HZ}, not {rate:g}")
    if episodes is not None and not 1 <= episodes <= MAX_EPISODES:
        raise ConfigError(f"--episodes must be from 1 to {MAX_EPISODES:,}, not {episodes}")
    if duration is not None and not (least_s := max(1, 3 / rate)) <= duration <= MAX_DURATION_S:
        raise ConfigError(f"--duration must be from {least_s:g} to {MAX_DURATION_S:g} s, not {duration:g}")
    if instruction is None and (source or own_steps):
        raise ConfigError('say what is demonstrated, such as --instruction "lift the cube"')
    if first_seed is not None and first_seed < 0:
        raise ConfigError("--first-seed can't be negative")

    compile_kernels()
    demos, stored = Demos(folder), []
    plan_for = partial(Plan.of, cameras=cameras or (), depth=not no_depth, rate_hz=rate)

    def keep(episode: Episode) -> str:
        stored.append(
            {"name": demos.add(episode), "success": episode.facts.success, "seed": episode.facts.seed}
        )
        remember(folder)
        return stored[-1]["name"]

    interrupted = True
    with redirect_stdout(sys.stderr), suppress(KeyboardInterrupt):  # what nodes print is no result
        if scenario is not None:
            loaded, usual = load_demonstration(scenario, robot, lighting, own_steps)
            words, who = instruction or usual, demonstrator or "expert"
            plan = plan_for(loaded.stack.setup, source="expert", instruction=words, demonstrator=who)
            plan.prepare(demos)
            first = next_seed(demos) if first_seed is None else first_seed
            record_scripted(loaded, plan, range(first, first + (episodes or 50)), jobs, keep)
        elif source:
            stack, setup = stack_for(name, source)
            plan = plan_for(
                setup, source=source, instruction=instruction, demonstrator=demonstrator or getuser()
            )
            plan.prepare(demos)
            record_live(stack, setup, plan, keep, episodes, duration)
        interrupted = False
    successes = sum(episode["success"] for episode in stored)
    summary = f"Added {many(len(stored), 'episode')} to {folder}, {successes} successful."
    report(json, {"folder": str(folder), "episodes": stored}, summary)
    return 130 if interrupted else int(not stored)
