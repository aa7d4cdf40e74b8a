"""OpenVLA's eyes, built from its weights alone.

The code that comes with the model needs transformers 4.40, timm 0.9 and torchvision, and would run with the
user's rights. The network is two plain vision transformers and a projector, so it is stated here instead. The
names of the modules are those of the checkpoint's tensors, and their sizes come from it too.
"""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

HEADS = 16  # in both towers
# DINOv2's and SigLIP's. The first are ImageNet's, rounded to bfloat16 as OpenVLA's processor has them.
MEANS = (0.484375, 0.455078125, 0.40625, 0.5, 0.5, 0.5)
DEVIATIONS = (0.228515625, 0.2236328125, 0.224609375, 0.5, 0.5, 0.5)

Weights = Mapping[str, Tensor]


class OpenVlaVision(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.featurizer = _Tower(_under(weights, "vision_backbone.featurizer."))
        self.fused_featurizer = _Tower(_under(weights, "vision_backbone.fused_featurizer."))
        fc1, fc2, fc3 = (_linear(weights, f"projector.fc{number}") for number in (1, 2, 3))
        self.projector = nn.Sequential(fc1, nn.GELU(), fc2, nn.GELU(), fc3)

    def forward(self, rgb: Tensor) -> Tensor:
        """From pictures with values between 0 and 1, to a token for each patch."""
        means, deviations = rgb.new_tensor([MEANS, DEVIATIONS])[..., None, None]
        for_dino, for_siglip = ((rgb.repeat(1, 2, 1, 1) - means) / deviations).chunk(2, dim=1)
        return self.projector(torch.cat([self.featurizer(for_dino), self.fused_featurizer(for_siglip)], 2))


def read_vision_weights(folder: Path) -> Weights:
    weights = {}
    for shard in folder.glob("model*.safetensors"):
        with safe_open(shard, "pt") as file:
            names = file.keys()
            weights |= {
                name: file.get_tensor(name) for name in names if not name.startswith("language_model.")
            }
    return weights


class _Tower(nn.Module):
    """It gives the patches as they leave the last block but one, with no final norm."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.kernel = nn.Parameter(weights["patch_embed.proj.weight"])
        self.bias = nn.Parameter(weights["patch_embed.proj.bias"])
        self.pos_embed = nn.Parameter(weights["pos_embed"])
        extra = [weights[name] for name in ("cls_token", "reg_token") if name in weights]  # SigLIP has none
        self.prefix = nn.Parameter(torch.cat([self.pos_embed.detach()[:, :0], *extra], 1))
        depth = sum(name.endswith(".attn.qkv.weight") for name in weights)
        self.blocks = nn.Sequential(*(_Block(_under(weights, f"blocks.{n}.")) for n in range(depth - 1)))

    def forward(self, pixels: Tensor) -> Tensor:
        patches = functional.conv2d(pixels.to(self.kernel), self.kernel, self.bias, self.kernel.shape[-1])
        patches = patches.flatten(2).transpose(1, 2) + self.pos_embed
        tokens = self.blocks(torch.cat([self.prefix.expand(len(patches), -1, -1), patches], 1))
        return tokens[:, self.prefix.shape[1] :]


class _Block(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.norm1, self.norm2 = _norm(weights, "norm1"), _norm(weights, "norm2")
        self.qkv, self.proj = _linear(weights, "attn.qkv"), _linear(weights, "attn.proj")
        self.mlp = nn.Sequential(_linear(weights, "mlp.fc1"), nn.GELU(), _linear(weights, "mlp.fc2"))
        unscaled = torch.ones_like(self.norm1.weight)  # as in SigLIP
        self.ls1, self.ls2 = (nn.Parameter(weights.get(f"ls{n}.scale_factor", unscaled)) for n in (1, 2))

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.qkv(self.norm1(tokens)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = tokens + self.ls1 * self.proj(attended)
        return tokens + self.ls2 * self.mlp(self.norm2(tokens))


def _under(weights: Weights, prefix: str) -> Weights:
    return {name.removeprefix(prefix): tensor for name, tensor in weights.items() if name.startswith(prefix)}


def _linear(weights: Weights, name: str) -> nn.Module:
    outputs, inputs = weights[f"{name}.weight"].shape
    return _filled(nn.Linear(inputs, outputs, device="meta"), weights, name)


def _norm(weights: Weights, name: str) -> nn.LayerNorm:
    norm = nn.LayerNorm(len(weights[f"{name}.weight"]), eps=1e-6, device="meta")
    _filled(norm, weights, name)
    return norm


def _filled(module: nn.Module, weights: Weights, name: str) -> nn.Module:
    module.load_state_dict(_under(weights, f"{name}."), assign=True)
    return module
