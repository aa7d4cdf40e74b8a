"""Runs in TensorFlow's environment: `read_rlds.py JOB DATASET OUT.npz` saves what TFDS makes of it."""

import sys
from pathlib import Path

import numpy as np
import tensorflow_datasets as tfds


def flat(tree, prefix):
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from flat(value, f"{prefix}{key}/")
        else:
            yield prefix + key, value


job, root, output = sys.argv[1:]
name, data_dir = Path(root).parent.name, Path(root).parents[1]
builder = tfds.builder(name, data_dir=data_dir) if job == "by_name" else tfds.builder_from_directory(root)
seen = {}
for split, info in builder.info.splits.items():
    seen[f"{split}/count"] = info.num_examples
    for episode in builder.as_dataset(split=split):
        metadata = tfds.as_numpy(episode["episode_metadata"])
        prefix = f"{split}/{metadata['episode_id'].decode()}/"
        seen |= flat(metadata, prefix)
        steps = [dict(flat(step, prefix)) for step in tfds.as_numpy(episode["steps"])]
        seen |= {key: np.array([step[key] for step in steps]) for key in steps[0]}
np.savez(output, **seen)
