"""Episodes from a person, beside a running stack."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from ...core.demos.check import plain_faults
from ...core.demos.episode import Episode
from ...core.errors import ConfigError, ZenrigError
from ...core.runtime.home import RunFolder, find_stack
from ...core.runtime.recording import read_setup
from ...core.runtime.setup import Setup
from ...core.skills.client import Connection
from ..commands.teleop import has_own_gamepad, require_leader, run_gamepad
from ..terminal import note
from .keys import KeyPresses
from .recorder import Plan
from .sitting import Sitting


def stack_for(name: str | None, source: str) -> tuple[RunFolder, Setup]:
    folder, status = find_stack(name)
    setup = read_setup(Path(status["setup"]))[0]
    if source == "leader":
        require_leader(status, setup)
    return folder, setup


def record_live(
    folder: RunFolder,
    setup: Setup,
    plan: Plan,
    keep: Callable[[Episode], str],
    episodes: int | None,
    duration_s: float | None,
) -> None:
    """Episodes that have ended are stored before this returns or raises, on Ctrl-C too."""
    writes: list[Future[None]] = []

    def store(episode: Episode) -> None:
        try:
            name = keep(episode)
        except ConfigError as error:  # it is this episode alone that can't be stored
            return note(f"Discarded: {error}.")
        outcome = "success" if episode.facts.success else "failure"
        note(f"{name}: {episode.states.stamps_s[-1]:.1f} s, {outcome}")
        for _, text in plain_faults(episode):
            note(f"{name}: warning: {text}")

    def hand_over(episode: Episode) -> None:
        writes.append(disk.submit(store, episode))

    def is_over() -> bool:
        if not folder.is_running():
            raise ZenrigError("the stack has stopped")
        return outcome.done() or any(write.done() and write.exception() for write in writes)

    with ThreadPoolExecutor(1) as disk, KeyPresses() as keys, Connection(folder, "person") as robot:
        outcome = robot.begin(Sitting(plan, keys.take, hand_over, note, episodes, duration_s).run).outcome
        if plan.facts.source == "gamepad" and not has_own_gamepad(setup):
            run_gamepad(folder, setup, is_over)
        while not is_over():
            wait([outcome], timeout=0.25)
    for result in (*writes, outcome):
        result.result()
