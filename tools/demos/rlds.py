"""Writing RLDS episodes as a prepared folder of TensorFlow Datasets (docs/datasets.md)."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import ConfigError
from .export import Written
from .export_takes import Camera, Take, Takes
from .rlds_records import Values, example, record

SHARD_BYTES = 2**27
MAX_EXAMPLE_BYTES = 2**31 - 1  # protobuf's
SPLIT_NAMES = {"train": "train", "test": "val"}  # the two that OpenVLA asks for
UNITS = "radians, and the fingers' width in metres"


@dataclass(frozen=True)
class _Leaf:
    """A feature's values in one episode, and its entry in `features.json`."""

    values: Values
    description: dict[str, Any]


Tree = dict[str, "Tree | _Leaf"]


def identity_of(output: Path) -> tuple[str, str]:
    """TFDS finds a dataset at NAME/VERSION, so such a path gives both. Any other gives the name."""
    output = output.resolve()
    versioned = re.fullmatch(r"(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){2}", output.name)
    words = re.findall(r"[a-z0-9]+", (output.parent if versioned else output).name.lower())
    name = "_".join(words if words and words[0][0].isalpha() else ["demos", *words])
    return name[:100], output.name if versioned else "1.0.0"


def write_rlds(
    takes: Takes, folder: Path, name: str, version: str, shard_bytes: int = SHARD_BYTES
) -> Written:
    shards: dict[str, list[int]] = {}  # for each split, the number of episodes in each file
    steps, features = 0, {}
    for take in takes:
        tree: Tree = {"steps": _steps(take, takes.cameras), "episode_metadata": _metadata(take)}
        features = features or _described(tree)
        if len(content := example(dict(_flat(tree)))) > MAX_EXAMPLE_BYTES:
            raise ConfigError(f"episode {take.name} is over the 2 GiB that RLDS allows; lower --rate-hz")
        lengths = shards.setdefault(split := SPLIT_NAMES[take.split], [])
        if not lengths or (folder / f"{split}-{len(lengths) - 1}").stat().st_size >= shard_bytes:
            lengths.append(0)
        with (folder / f"{split}-{len(lengths) - 1}").open("ab") as file:
            file.write(record(content))
        lengths[-1] += 1
        steps += len(take.steps.times_s)

    names = [*takes.facts.joints, "gripper"]
    info = {
        "name": name,
        "version": version,
        "description": f"Recorded with zenrig on {takes.facts.robot}. A state is the measured "
        f"posture, and an action the absolute setpoint one step later: {', '.join(names)}. Units: {UNITS}.",
        "fileFormat": "tfrecord",
        "splits": [_name_shards(folder, name, split, lengths) for split, lengths in shards.items()],
    }
    for file_name, document in (("dataset_info.json", info), ("features.json", features)):
        (folder / file_name).write_text(json.dumps(document, indent=2), "utf-8")
    keys = _camera_keys(takes.cameras).items()
    return Written(
        steps, names, UNITS, [f"The camera {camera} is observation/{key}image." for camera, key in keys]
    )


def _name_shards(folder: Path, name: str, split: str, lengths: list[int]) -> dict[str, Any]:
    """A shard's name holds the number of shards, which is known only now."""
    files = [
        (folder / f"{split}-{shard}").rename(
            folder / f"{name}-{split}.tfrecord-{shard:05}-of-{len(lengths):05}"
        )
        for shard in range(len(lengths))
    ]
    return {
        "name": split,
        "numBytes": str(sum(file.stat().st_size for file in files)),
        "shardLengths": list(map(str, lengths)),
        "filepathTemplate": "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}",
    }


def _camera_keys(cameras: dict[str, Camera]) -> dict[str, str]:
    """As in Open X-Embodiment: the main camera has `image` and `depth`; others put their name first."""
    main = min(cameras, key=lambda name: "wrist" in name, default=None)
    return {name: "" if name == main else f"{name}_" for name in cameras}


def _steps(take: Take, cameras: dict[str, Camera]) -> Tree:
    facts, steps = take.episode.facts, take.steps
    number = np.arange(len(steps.times_s))
    last = number == number[-1]
    observation: Tree = {"state": _tensor(steps.states, steps.states.shape[1:])}
    for name, key in _camera_keys(cameras).items():
        for depth in (False, True) if cameras[name].depth else (False,):
            observation[key + ("depth" if depth else "image")] = _image(take, name, depth)
    return {
        "observation": observation,
        "action": _tensor(steps.actions, steps.actions.shape[1:]),
        "language_instruction": _text([facts.instruction] * len(number)),
        "timestamp": _tensor(number / facts.rate_hz),
        "reward": _tensor((last & facts.success).astype(float)),
        "discount": _tensor(np.ones(len(number))),
        "is_first": _tensor(number == 0),
        "is_last": _tensor(last),
        "is_terminal": _tensor(last & facts.success),
    }


def _metadata(take: Take) -> Tree:
    facts = take.episode.facts
    kept = take.metadata() | {"robot": facts.robot, "rate_hz": float(facts.rate_hz)}
    return {
        key: _text([value]) if isinstance(value, str) else _tensor(np.asarray(value), np.shape(value))
        for key, value in kept.items()
    }


def _tensor(values: np.ndarray, shape: tuple[int, ...] = ()) -> _Leaf:
    dtype = {"f": "float32", "b": "bool"}.get(values.dtype.kind, "int64")
    tensor = {"shape": {"dimensions": list(map(str, shape))}, "dtype": dtype, "encoding": "none"}
    return _Leaf(values, _connector("tensor_feature.Tensor" if shape else "scalar.Scalar", tensor=tensor))


def _text(texts: list[str]) -> _Leaf:
    return _Leaf([text.encode() for text in texts], _connector("text_feature.Text", text={}))


def _image(take: Take, name: str, depth: bool) -> _Leaf:
    """The recorded files as they are. They are decoded once, since a bad one would end a training run."""
    for _ in take.decoded(name, depth):
        pass
    camera = take.cameras[name]
    image = {
        "shape": {"dimensions": list(map(str, (camera.height_px, camera.width_px, 1 if depth else 3)))},
        "dtype": "uint16" if depth else "uint8",
        "encodingFormat": "png" if depth else "jpeg",
    }
    return _Leaf(take.encoded(name, depth), _connector("image_feature.Image", image=image))


def _connector(python_class: str, **content: Any) -> dict[str, Any]:
    return {"pythonClassName": f"tensorflow_datasets.core.features.{python_class}", **content}


def _described(node: Tree | _Leaf, key: str = "") -> dict[str, Any]:
    if isinstance(node, _Leaf):
        return node.description
    features = {name: _described(child, name) for name, child in node.items()}
    described = _connector("features_dict.FeaturesDict", featuresDict={"features": features})
    if key == "steps":
        return _connector("dataset_feature.Dataset", sequence={"feature": described, "length": "-1"})
    return described


def _flat(tree: Tree, prefix: str = "") -> Iterator[tuple[str, Values]]:
    for key, node in tree.items():
        yield from (
            [(prefix + key, node.values)] if isinstance(node, _Leaf) else _flat(node, f"{prefix}{key}/")
        )
