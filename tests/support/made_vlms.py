"""Tiny models with random weights, in the layouts of SmolVLM's and OpenVLA's repositories."""

import json

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

WORDS = 400
LLAMA = {
    "model_type": "llama",
    "vocab_size": WORDS + 64,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "pad_token_id": WORDS,
    "initializer_range": 0.1,
}


def write_smolvlm(folder):
    torch.manual_seed(0)
    eyes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.Idefics3Config(
        vision_config=eyes | {"image_size": 64, "patch_size": 16, "initializer_range": 0.1},
        text_config=LLAMA,
        scale_factor=2,
        pad_token_id=WORDS,
    )
    transformers.Idefics3ForConditionalGeneration(config).save_pretrained(folder)
    _write_tokenizer(folder)
    return folder


def write_openvla(folder):
    """In two shards, with a pointer to code that must never run. Returns the weights."""
    torch.manual_seed(0)
    llama = transformers.LlamaForCausalLM(transformers.LlamaConfig(**LLAMA))
    weights = {f"language_model.{name}": tensor for name, tensor in llama.state_dict().items()}
    shapes = {f"vision_backbone.featurizer.{name}": shape for name, shape in _tower(32, True).items()}
    shapes |= {f"vision_backbone.fused_featurizer.{name}": shape for name, shape in _tower(48, False).items()}
    for number, shape in enumerate([(320, 80), (64, 320), (64, 64)], 1):
        shapes |= _layer(f"projector.fc{number}", *shape)
    weights |= {name: 0.1 * torch.randn(shape) + ("norm" in name) for name, shape in shapes.items()}

    folder.mkdir()
    shard_of = {name: f"model-0000{1 + ('layers.1' in name)}-of-00002.safetensors" for name in weights}
    for shard in set(shard_of.values()):
        own = {name: weights[name] for name in weights if shard_of[name] == shard}
        save_file(own, folder / shard, {"format": "pt"})
    (folder / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": shard_of}))
    config = {
        "model_type": "openvla",
        "auto_map": {"AutoConfig": "configuration_prismatic.OpenVLAConfig"},
        "vision_backbone_id": "dinosiglip-vit-so-224px",
        "llm_backbone_id": "llama2-7b-pure",
        "text_config": LLAMA | {"torch_dtype": "bfloat16"},
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "configuration_prismatic.py").write_text("raise SystemExit('the code of a model was run')")
    _write_tokenizer(folder)
    return weights


def _tower(width, is_dino):
    shapes = _layer("patch_embed.proj", width, 3, 14, 14) | {"pos_embed": (1, 256, width)}
    shapes |= {"cls_token": (1, 1, width), "reg_token": (1, 4, width)} if is_dino else {}
    for block in (f"blocks.{number}" for number in range(3)):
        shapes |= _layer(f"{block}.norm1", width) | _layer(f"{block}.norm2", width)
        shapes |= _layer(f"{block}.attn.qkv", 3 * width, width) | _layer(f"{block}.attn.proj", width, width)
        shapes |= _layer(f"{block}.mlp.fc1", 64, width) | _layer(f"{block}.mlp.fc2", width, 64)
        shapes |= {f"{block}.ls{number}.scale_factor": (width,) for number in (1, 2) if is_dino}
    return shapes | _layer("norm", width)


def _layer(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def _write_tokenizer(folder):
    known = ["<unk>", "<s>", "▁", "▁swing", "▁left?", "▁right?"]
    words = known + [f"rare{number}" for number in range(WORDS - len(known))]
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.add_special_tokens(["<s>", "<PAD>"])
    tokenizer.save(str(folder / "tokenizer.json"))
