"""zenrig policy run: have a running robot's arm follow a policy."""

import fcntl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from ...core.errors import ConfigError, ZenrigError
from ...core.files import try_lock
from ...core.policy.actions import check_suits
from ...core.policy.source import is_name
from ...core.runtime.blueprint import Blueprint
from ...core.runtime.home import RunFolder, find_stack
from ...core.runtime.host import Host
from ...core.runtime.leaving import wait_for
from ...core.runtime.live import Live
from ...core.runtime.recording import read_setup
from ...core.runtime.setup import Setup
from ...core.runtime.storage import ScratchStorage
from ...core.skills.client import join_bus
from ...core.skills.registry import find_skill
from ...hal.policy import open_policy
from ...nodes.policy import PolicyNode
from ..terminal import Json, StackName, note, report
from .orders import perform


def run(
    policy: str,
    instruction: str | None = None,
    /,
    *,
    seconds: float | None = None,
    open_loop: bool = False,
    actions_per_look: int | None = None,
    patience: float | None = None,
    name: StackName = None,
    json: Json = False,
) -> None:
    """Have a running robot's arm follow a policy for a time. Ctrl-C ends that, and the arm holds.

    Parameters
    ----------
    policy
        An ONNX file, a server's URL, a YAML file that describes a server, or a name in the robot file.
    instruction
        By default the only one that it was trained on.
    seconds
        For how long. By default it acts for one and a half times its longest demonstration.
    open_loop
        Play each chunk blind, with no blending.
    actions_per_look
        By default 1, or in open loop the whole chunk.
    patience
        The longest wait for a reply, in seconds. By default 10.
    """
    order = find_skill("run_policy").bind(policy, instruction, seconds, open_loop, actions_per_look, patience)
    if card := None if is_name(policy) else open_policy(policy).card:
        card.instruction_for(instruction)
    folder, status = find_stack(name)
    setup = read_setup(Path(status["setup"]))[0]
    if not setup.robot.arm:
        raise ConfigError(f"{setup.robot.name} has no arm")
    if card:
        check_suits(card, setup.arm, list(setup.robot.cameras))
    with nullcontext() if "run_policy" in status["skills"] else _own_node(folder, setup):
        ran = perform(name, order)
    way = (
        f"{ran.played} replies, {1000 * ran.delay_s:.0f} ms after their pictures"
        + ran.stop_and_go * ", stop and go"
    )
    lost = f"; dropped {ran.late} late and {ran.refused} unusable ones" if ran.late or ran.refused else ""
    report(
        json, {"success": True, **dict(ran)}, f"Ran for {ran.duration_s:.1f} s on {way}{lost}. The arm holds."
    )


@contextmanager
def _own_node(folder: RunFolder, setup: Setup) -> Iterator[None]:
    """The node that a robot file would start, in this process."""
    with (folder.scratch / "policy.lock").open("w") as lock:
        if not try_lock(lock.fileno(), fcntl.LOCK_EX):  # two nodes would both serve the goal
            raise ZenrigError("another `zenrig policy run` has the arm; end it, or use `zenrig stop`")
        spec = setup.robot.nodes.get("policy")
        params = PolicyNode.Params.model_validate(spec.params if spec else {})
        PolicyNode.prepare(setup)
        bus, client = join_bus(folder)
        live = Live(bus, ScratchStorage(), say=lambda _, text: note(text))
        host = Host(client, Blueprint(PolicyNode, params), setup, live)

        def wind_up() -> None:
            for task in tuple(host.tasks.running):
                task.cancel()
            live.stop()

        loop = threading.Thread(target=live.run, args=(host, lambda: None), daemon=True)
        loop.start()
        try:
            yield
        finally:
            live.call_soon(lambda now_s: host.act(now_s, wind_up))
            wait_for(loop, 2.0)
            live.close()
            bus.close()
