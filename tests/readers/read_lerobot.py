"""Runs in lerobot's environment: `read_lerobot.py JOB DATASET OUT.npz` saves what lerobot makes of it."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from lerobot.datasets import LeRobotDataset
from lerobot.datasets.dataset_tools import delete_episodes
from lerobot.utils.import_utils import get_safe_default_video_backend

NAME = "local/demos"


def read(root):
    """Every step, in a shuffled order as in training, by the default decoder."""
    dataset = LeRobotDataset(NAME, root, return_uint8=True)
    items = {int(index): dataset[int(index)] for index in np.random.default_rng(0).permutation(len(dataset))}
    seen = {key: np.stack([np.asarray(items[index][key]) for index in range(len(items))]) for key in items[0]}
    for key, stats in dataset.meta.stats.items():
        seen |= {f"stats/{key}/{name}": value for name, value in stats.items()}
    episodes = dataset.meta.episodes
    seen |= {f"episodes/{key}": np.array(episodes[key]) for key in ("episode_id", "demonstrator", "success")}
    return seen | {"fps": dataset.fps, "decoder": get_safe_default_video_backend()}


def edit(root):
    """What is left once lerobot's own tool has deleted the first episode."""
    delete_episodes(LeRobotDataset(NAME, root), [0], output_dir=root.with_name("edited"), repo_id=NAME)
    dataset = LeRobotDataset(NAME, root.with_name("edited"))
    return {"action": np.stack([item["action"] for item in dataset])}


def train(root):
    """The `lerobot-train` command, with a small ACT. It logs the mean loss of each five steps."""
    policy = {"type": "act", "device": "cpu", "push_to_hub": "false", "pretrained_backbone_weights": "null"}
    policy |= {"dim_model": 32, "dim_feedforward": 64, "n_encoder_layers": 1, "use_vae": "false"}
    policy |= {"chunk_size": 5, "n_action_steps": 5, "optimizer_lr": 1e-3}
    options = {f"policy.{key}": value for key, value in policy.items()}
    options |= {"dataset.repo_id": NAME, "dataset.root": root, "output_dir": root.with_name("trained")}
    options |= {"steps": 20, "log_freq": 5, "batch_size": 4, "num_workers": 0}
    command = [sys.executable, "-m", "lerobot.scripts.lerobot_train"]
    command += [f"--{key}={value}" for key, value in options.items()]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        sys.exit(done.stdout)
    return {"losses": [float(loss) for loss in re.findall(r" loss:(\S+)", done.stdout)]}


job, root, output = sys.argv[1:]
np.savez(output, **{"read": read, "edit": edit, "train": train}[job](Path(root)))
