"""The pretrained models that can be fine-tuned, each taken apart into its eyes and its language model.

Only JSON and safetensors files are fetched or read, so no code and no pickle from a model's repository runs.
"""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
import transformers
from safetensors import SafetensorError
from tokenizers import Tokenizer
from torch import Tensor, nn

from ...core.errors import ConfigError, ZenrigError, missing_extra
from ...core.inputs import read_text
from .pytorch import cpu_has_bfloat16
from .vla_openvla import OpenVlaVision, read_vision_weights

_FILES = ["config.json", "tokenizer.json", "model*.safetensors", "model.safetensors.index.json"]


@dataclass(frozen=True)
class Base:
    vision: nn.Module  # from pictures with values between 0 and 1, to the language model's embeddings
    language: Any  # a decoder without its head
    head: Tensor  # a row for each token
    tokenizer: Tokenizer
    prompt: tuple[str, str]  # what stands before the picture, and after it; the instruction replaces {}
    sides_px: range  # of the square pictures that it can take
    knows_actions: bool = False


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype

    @classmethod
    def best(cls) -> "Hardware":
        if torch.cuda.is_available():
            return cls(torch.device("cuda"), torch.bfloat16)
        return cls(torch.device("cpu"), torch.bfloat16 if cpu_has_bfloat16() else torch.float32)

    def computing(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)


@contextmanager
def within_gpu_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise ZenrigError(
            "the GPU is out of memory; train with a smaller --batch or --model, or with --recipe qlora"
        ) from None


def fetch(model: str, revision: str | None) -> tuple[Path, str | None]:
    """The folder of its files, and the hub's commit. A wrong kind is refused before its weights come."""
    if Path(model).is_dir():
        return Path(model), None
    if model.startswith(("/", ".", "~")):
        raise ConfigError(f"{model}: the model's folder is not there")
    try:
        _settings(model, Path(huggingface_hub.hf_hub_download(model, "config.json", revision=revision)))
        folder = Path(huggingface_hub.snapshot_download(model, revision=revision, allow_patterns=_FILES))
    except ConfigError:
        raise
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise ConfigError(
            f"{model}: no folder, and can't be had from the Hugging Face Hub: {cause}"
        ) from None
    return folder, folder.name


def load_base(model: str, folder: Path, hardware: Hardware, quantised: bool) -> Base:
    """With `quantised`, the language model's weights take 4 bits each."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)  # it offers a kernel from the hub
    settings = _settings(model, folder / "config.json")
    options: dict[str, Any] = {"dtype": hardware.dtype, "device_map": {"": hardware.device}}
    if quantised:
        if not find_spec("bitsandbytes"):
            raise missing_extra("QLoRA", "qlora")
        options["quantization_config"] = transformers.BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=True,
            bnb_4bit_compute_dtype=hardware.dtype,
            llm_int8_skip_modules=["lm_head", "model.vision_model", "model.connector"],
        )
    try:
        tokenizer = Tokenizer.from_str(read_text(folder / "tokenizer.json", 2**26))
    except Exception as error:  # tokenizers raises nothing narrower
        raise ConfigError(f"{model}: can't load its tokenizer: {error}") from None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    try:
        return _FAMILIES[settings["model_type"]](folder, settings, tokenizer, options)
    except KeyError as error:
        raise ConfigError(f"{model}: can't load the model: it lacks {error}") from None
    except (OSError, ValueError, SafetensorError) as error:
        raise ConfigError(f"{model}: can't load the model: {error}") from None


def _settings(model: str, file: Path) -> dict[str, Any]:
    try:
        settings = json.loads(read_text(file, 2**24))
    except json.JSONDecodeError as error:
        raise ConfigError(f"{file}: not JSON: {error}") from None
    family = str(settings.get("model_type") if isinstance(settings, dict) else None)
    if family not in _FAMILIES:
        raise ConfigError(f"{model}: its type is {family!r:.60}, and not one of {', '.join(_FAMILIES)}")
    return settings


def _whole(kind: Any, folder: Path, **options: Any) -> Any:
    """transformers would fill a missing tensor with noise, and only log that."""
    model, found = kind.from_pretrained(folder, use_safetensors=True, output_loading_info=True, **options)
    if found["missing_keys"]:
        raise KeyError(min(found["missing_keys"]))
    return model


def _openvla(folder: Path, settings: dict[str, Any], tokenizer: Tokenizer, options: dict[str, Any]) -> Base:
    parts = (settings["vision_backbone_id"], settings["llm_backbone_id"])
    if parts != ("dinosiglip-vit-so-224px", "llama2-7b-pure"):
        raise ValueError(f"it is built of {' and '.join(parts)}, unlike openvla/openvla-7b")
    config = transformers.LlamaConfig(**settings["text_config"])
    renamed = {r"^language_model\.": ""}
    llama = _whole(transformers.LlamaForCausalLM, folder, config=config, key_mapping=renamed, **options)
    vision = OpenVlaVision(read_vision_weights(folder)).to(llama.device, options["dtype"])
    # The last space is a token of its own, 29871, which stood before the actions in OpenVLA's training.
    prompt = ("<s>", "In: What action should the robot take to {}?\nOut: ")
    return Base(vision, llama.model, llama.lm_head.weight, tokenizer, prompt, range(224, 225), True)


def _smolvlm(folder: Path, _: dict[str, Any], tokenizer: Tokenizer, options: dict[str, Any]) -> Base:
    whole = _whole(transformers.AutoModelForImageTextToText, folder, trust_remote_code=False, **options)
    eyes = whole.config.vision_config
    token_px = eyes.patch_size * whole.config.scale_factor
    # A chat's framing would teach it nothing about actions, and double the tokens of each example.
    prompt = ("<|im_start|>{}<fake_token_around_image><global-img>", "<fake_token_around_image>")
    vision = _SmolVlmVision(whole.model.vision_model, whole.model.connector)
    sides_px = range(token_px, eyes.image_size + 1, token_px)
    return Base(vision, whole.model.text_model, whole.lm_head.weight, tokenizer, prompt, sides_px)


class _SmolVlmVision(nn.Module):
    def __init__(self, tower: Any, connector: nn.Module) -> None:
        super().__init__()
        self.tower, self.connector = tower, connector

    def forward(self, rgb: Tensor) -> Tensor:
        return self.connector(self.tower(pixel_values=(2 * rgb - 1).to(self.tower.dtype)).last_hidden_state)


_FAMILIES = {"openvla": _openvla, "idefics3": _smolvlm, "smolvlm": _smolvlm}
