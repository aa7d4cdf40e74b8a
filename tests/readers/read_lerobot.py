"""Runs in lerobot's environment: `read_lerobot.py JOB DATASET OUT.npz` saves what lerobot makes of it."""

import sys
from pathlib import Path

import numpy as np
import torch
from lerobot.datasets import LeRobotDataset
from lerobot.datasets.dataset_tools import delete_episodes
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.factory import make_policy, make_pre_post_processors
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
    """A small ACT learns one batch of action chunks."""
    torch.manual_seed(0)
    small = {"dim_model": 32, "dim_feedforward": 64, "n_encoder_layers": 1, "use_vae": False}
    config = ACTConfig(
        chunk_size=5, n_action_steps=5, pretrained_backbone_weights=None, device="cpu", **small
    )
    fps = LeRobotDataset(NAME, root).fps
    dataset = LeRobotDataset(NAME, root, delta_timestamps={"action": [step / fps for step in range(5)]})
    policy = make_policy(config, ds_meta=dataset.meta)
    normalise, _ = make_pre_post_processors(config, dataset_stats=dataset.meta.stats)
    batch = normalise(next(iter(torch.utils.data.DataLoader(dataset, batch_size=4, shuffle=True))))
    optimiser, losses = torch.optim.Adam(policy.parameters(), 1e-3), []
    for _ in range(10):
        loss, _ = policy(batch)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return {"losses": losses}


job, root, output = sys.argv[1:]
np.savez(output, **{"read": read, "edit": edit, "train": train}[job](Path(root)))
