"""The folder of a fine-tuned model: policy.json, and the adapter's weights, which that file names."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ...core.config import Config, Document
from ...core.errors import ConfigError
from ...core.files import check_writable, read_bytes, write_atomically
from ...core.policy.card import Card
from .bins import Bins

MANIFEST = "policy.json"
ACTION_SIZE = 7  # of a tool_delta
MAX_CHUNK, MAX_RANK = 16, 256
MAX_ADAPTER_BYTES = 2**32


class Recipe(Config):
    """All that it takes to build the network again."""

    model: str  # a name on the Hugging Face Hub, or a folder
    revision: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")] | None = None  # the hub's commit
    quantised: bool = False
    rank: Annotated[int, Field(ge=1, le=MAX_RANK)] = 32
    tune_vision: bool = False
    chunk: Annotated[int, Field(ge=1, le=MAX_CHUNK)] = 1


class Manifest(Config):
    version: Literal[1] = 1
    recipe: Recipe
    card: Card
    bins: Bins
    steps: Annotated[int, Field(ge=0)] = 0
    adapter_sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] = "0" * 64

    @model_validator(mode="after")
    def _fits_the_recipe(self) -> Self:
        if (self.card.actions, len(self.card.cameras), len(self.bins.low)) != ("tool_delta", 1, ACTION_SIZE):
            raise ValueError(f"expected one camera, and tool_delta actions with {ACTION_SIZE} ranges of bins")
        return self

    @property
    def adapter_name(self) -> str:
        return f"adapter-{self.adapter_sha256[:12]}.safetensors"


def check_output(folder: Path) -> None:
    """Refuse it before the training, not after."""
    if folder.suffix.lower() == ".onnx" or folder.is_file():
        raise ConfigError(f"{folder}: this recipe writes a folder; name one, such as {folder.stem}-vla")
    check_writable(folder / MANIFEST if folder.is_dir() else folder)
    if (folder / MANIFEST).exists():
        read_manifest(folder)
    elif any(not file.match("adapter-*.safetensors") for file in folder.glob("[!.]*")):
        raise ConfigError(f"{folder}: holds other files; name a new folder, or that of an earlier policy")


def write_policy(folder: Path, manifest: Manifest, adapter: bytes) -> None:
    """The manifest changes last and at once, so a kill at any moment leaves the old policy or the new one."""
    manifest = manifest.model_copy(update={"adapter_sha256": hashlib.sha256(adapter).hexdigest()})
    old = read_manifest(folder) if (folder / MANIFEST).exists() else manifest
    folder.mkdir(exist_ok=True)
    write_atomically(folder / manifest.adapter_name, adapter)
    write_atomically(folder / MANIFEST, manifest.model_dump_json(indent=2).encode())
    if old.adapter_name != manifest.adapter_name:
        (folder / old.adapter_name).unlink(missing_ok=True)


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).exists():
        raise ConfigError(f"{folder}: not a policy's folder, for it has no {MANIFEST}")
    return Document.read(folder / MANIFEST).validate(Manifest)


def read_adapter(folder: Path, manifest: Manifest) -> bytes:
    adapter = read_bytes(folder / manifest.adapter_name, MAX_ADAPTER_BYTES)
    if hashlib.sha256(adapter).hexdigest() != manifest.adapter_sha256:
        raise ConfigError(
            f"{folder / manifest.adapter_name}: damaged; its checksum is not that in {MANIFEST}"
        )
    return adapter
