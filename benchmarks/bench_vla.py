"""The LoRA recipe on SmolVLM-256M and one core: train, serve, and drive the simulated SO-101.

`python benchmarks/bench_vla.py DEMOS FOLDER [OPTION...]` needs the extra `train`, and the expert's
demonstrations of so101-lift on so101-learner. Unless FOLDER exists, it is trained first, with those options.
"""

import resource
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
from harness import chosen_seeds
from zenrig.core.demos.folder import Demos
from zenrig.core.messages import topics
from zenrig.core.policy.card import Observation
from zenrig.hal.policy import RemotePolicy
from zenrig.tools.policy.examples import Examples
from zenrig.tools.policy.vla_examples import chain_of, moves_of, with_some_held_out
from zenrig.tools.policy.vla_folder import read_manifest
from zenrig.tools.policy.vla_options import SMALL_MODEL
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import Run

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))
from policy_servers import serve_command, serving

TRAINING = f"--recipe lora --model {SMALL_MODEL} --camera wrist --image-size 128 --minutes 20 --threads 1"
CALLS = 5


def train(demos: str, folder: str, options: list[str]) -> None:
    command = [sys.executable, "-m", "zenrig", "policy", "train", demos, "-o", folder]
    subprocess.run([*command, *TRAINING.split(), *options], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{used.ru_utime + used.ru_stime:.0f} CPU s, {used.ru_maxrss / 2**20:.1f} GiB", flush=True)


def cpu_s_a_call(url: str, server: psutil.Process) -> float:
    policy, before_s = RemotePolicy(url), sum(server.cpu_times()[:2])
    images = np.random.default_rng(0).integers(0, 256, (1, *policy.card.image_px, 3), np.uint8)
    for _ in range(CALLS):
        policy.act(Observation(images, np.zeros(0), policy.card.instructions[0]))
    return (sum(server.cpu_times()[:2]) - before_s) / CALLS


def drive(url: str, call_s: float, seed: int) -> None:
    """Each reply takes as long on the simulator's clock as it takes the server."""
    steps = [{"run_policy": {"policy": url, "patience_s": 60}}]
    changes = {"steps": steps, "timeout_s": 300, "nodes.policy.params.takes_s": call_s}
    run, seen = Run(load_scenario("so101-lift", "so101-learner", changes), seed, None), []
    run.runner.watch(topics.SIM_ARM, seen.append)
    outcome = run.finish()
    tool_m = run.runner.setup.arm.chain.fk([truth.q_rad for truth in seen])[:, :3, 3]
    path_m = np.linalg.norm(np.diff(tool_m, axis=0), axis=1).sum()
    gap_m = np.linalg.norm(tool_m - seen[0].item_poses[0][:3], axis=1)
    print(
        f"seed {seed}: {'lifted' if outcome.success else outcome.reason}; the tool went {path_m:.2f} m in "
        f"{outcome.sim_time_s:.0f} s, from {gap_m[0]:.3f} m of the cube to {gap_m.min():.3f} m at best; "
        f"the gate's stops: {[stop['rule'] for stop in outcome.stops]}",
        flush=True,
    )


def replay(demos: str, folder: str) -> None:
    """What a perfect model would do: each held-out demonstration's own tokens, on its own layout."""
    manifest, examples = read_manifest(Path(folder)), with_some_held_out(Examples.choose(Demos(demos), 50))
    card, bins = manifest.card.model_copy(update={"start": None}), manifest.bins
    chain, count = chain_of(examples.facts, None), round(2 * card.duration_s * card.rate_hz)
    for episode in examples.episodes(examples.test):
        rows = iter(bins.decode(bins.encode(moves_of([episode], chain, card, count)[0].actions)))
        with serving(SimpleNamespace(card=card, act=lambda _, rows=rows: next(rows)[None])) as url:
            drive(url, 1.0, episode.facts.seed)


if __name__ == "__main__":
    demos, folder, *options = sys.argv[1:]
    if not Path(folder).exists():
        train(demos, folder, options)
    print("The right tokens:")
    replay(demos, folder)
    print("The model:")
    with serve_command(folder) as (url, process):
        call_s = cpu_s_a_call(url, psutil.Process(process.pid))
        print(f"{call_s:.2f} CPU s a call", flush=True)
        for seed in chosen_seeds(0, 3):
            drive(url, call_s, seed)
