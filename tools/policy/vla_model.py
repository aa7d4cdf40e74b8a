"""A vision-language model with LoRA adapters, which answers a picture and a text with action tokens."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import peft
import safetensors.torch
import torch
from torch import Tensor, nn

from ...core.errors import ConfigError
from ...core.policy.card import Observation
from .bins import action_tokens
from .vla_bases import Hardware, fetch, load_base, within_gpu_memory
from .vla_folder import ACTION_SIZE, Recipe, read_adapter, read_manifest
from .vla_tokens import ActionTokens, median_bins

MAX_ALPHA = 16  # as in OpenVLA's own fine-tuning


class ActionModel(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        folder, revision = fetch(recipe.model, recipe.revision)
        self.recipe, self.hardware = recipe.model_copy(update={"revision": revision}), Hardware.best()
        base = load_base(recipe.model, folder, self.hardware, recipe.quantised)
        self.vision, self.language, self.sides_px = base.vision, base.language, base.sides_px
        self._tokenizer, self._prompt = base.tokenizer, base.prompt
        self.is_loaded_in_4bit = recipe.quantised  # peft looks for this

        parts = ("language.", "vision.") if recipe.tune_vision else ("language.",)
        layers = [
            n for n, layer in self.named_modules() if isinstance(layer, nn.Linear) and n.startswith(parts)
        ]
        alpha = min(recipe.rank, MAX_ALPHA)
        lora = peft.LoraConfig(
            r=recipe.rank, lora_alpha=alpha, target_modules=layers, init_lora_weights="gaussian"
        )
        peft.inject_adapter_in_model(lora, self)

        tokens = action_tokens(base.tokenizer.get_vocab_size(with_added_tokens=False))
        words = self.language.get_input_embeddings().weight
        self.tokens = ActionTokens(words[tokens], base.head[tokens], base.knows_actions)
        for parameter in self.adapter().values():  # small updates would vanish in bfloat16
            parameter.data = parameter.data.float()
        self.eval()

    def adapter(self) -> dict[str, nn.Parameter]:
        return {name: parameter for name, parameter in self.named_parameters() if parameter.requires_grad}

    def pack_adapter(self) -> bytes:
        return safetensors.torch.save({name: value.detach().cpu() for name, value in self.adapter().items()})

    def load_adapter(self, packed: bytes) -> None:
        stored = safetensors.torch.load(packed)
        if _shapes(stored) != _shapes(self.adapter()):
            raise ConfigError(f"the adapter does not fit {self.recipe.model}")
        for name, parameter in self.adapter().items():
            parameter.data.copy_(stored[name])

    def see(self, images: np.ndarray) -> Tensor:
        """From picture, row, column and RGB as uint8, to the language model's embeddings of each picture."""
        rgb = torch.tensor(images, device=self.hardware.device).permute(0, 3, 1, 2) / 255
        with self.hardware.computing():
            return self.vision(rgb)

    def prompt_tokens(self, instruction: str) -> tuple[list[int], list[int]]:
        """Those before the picture, and after it."""
        texts = (part.format(instruction.lower()) for part in self._prompt)
        first, second = (self._tokenizer.encode(text, add_special_tokens=False).ids for text in texts)
        return first, second

    def forward(self, seen: Tensor, instructions: Sequence[str], bins: Tensor) -> Tensor:
        """The logits at each place of `bins`, given the right bins before it."""
        embeddings, mask = self._prompts(seen, instructions)
        embeddings = torch.cat([embeddings, self.tokens.embed(bins[:, :-1]).to(embeddings)], 1)
        mask = torch.cat([mask, torch.ones_like(bins[:, :-1])], 1)
        with self.hardware.computing():
            said = self.language(inputs_embeds=embeddings, attention_mask=mask, use_cache=False)
        return self.tokens.logits(said.last_hidden_state[:, -bins.shape[1] :])

    @torch.no_grad()
    def decode(self, seen: Tensor, instructions: Sequence[str]) -> np.ndarray:
        """The median bin at each place in turn: by picture, action of the chunk, and dimension."""
        embeddings, mask = self._prompts(seen, instructions)
        cache, chosen = None, []
        with self.hardware.computing():  # around the loop, so that the adapters are cast once
            for place in range(self.recipe.chunk * ACTION_SIZE):
                said = self.language(
                    inputs_embeds=embeddings, attention_mask=mask, cache=cache, use_cache=True
                )
                chosen.append(median_bins(self.tokens.logits(said.last_hidden_state[:, -1:], place)))
                embeddings, cache = self.tokens.embed(chosen[-1], place).to(embeddings), said.cache
                mask = torch.cat([mask, torch.ones_like(chosen[-1])], 1)
        return torch.cat(chosen, 1).unflatten(1, (-1, ACTION_SIZE)).cpu().numpy()

    def _prompts(self, seen: Tensor, instructions: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Padded on the left, so that all end together. Rotary positions are relative, and don't mind."""
        embed, rows = self.language.get_input_embeddings(), []
        for picture, instruction in zip(seen, instructions, strict=True):
            before, after = (
                embed(torch.tensor(t, device=seen.device)) for t in self.prompt_tokens(instruction)
            )
            rows.append(torch.cat([before, picture.to(before), after]))
        masks = [torch.ones(len(row), dtype=torch.long, device=seen.device) for row in rows]
        pad = nn.utils.rnn.pad_sequence
        return pad(rows, batch_first=True, padding_side="left"), pad(
            masks, batch_first=True, padding_side="left"
        )


class VlaPolicy:
    """A trained folder as a policy. It never reads the state."""

    @within_gpu_memory()
    def __init__(self, folder: Path) -> None:
        manifest = read_manifest(folder)
        adapter = read_adapter(folder, manifest)
        self.card, self._bins, self._model = manifest.card, manifest.bins, ActionModel(manifest.recipe)
        self._model.load_adapter(adapter)

    @torch.no_grad()
    def act(self, observation: Observation) -> np.ndarray:
        seen = self._model.see(observation.images)
        return self._bins.decode(self._model.decode(seen, [observation.instruction])[0])


def _shapes(tensors: dict[str, Tensor] | dict[str, nn.Parameter]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}
