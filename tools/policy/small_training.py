"""Trains the small policy on a CPU, and writes it as an ONNX file that carries its card."""

import io
import math
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch

from ...core.files import write_atomically
from ...core.policy.card import CARD_KEY, Card
from .examples import Examples
from .small_data import Batch, Samples
from .small_net import SmallPolicy

IMAGE_PX = (128, 96)
CHUNK_S = 1.0
BATCH, STEPS = 32, 5000
RATE, DECAY, WARM_UP = 2e-3, 0.05, 0.03
SHIFT_PX = 2
STATE_NOISE = 0.03  # of each value's spread
NEAR_WEIGHT = 3.0  # of a chunk's first action against its last, which closed loop seldom plays


@dataclass(frozen=True)
class Trained:
    demonstrations: int
    samples: int
    steps: int
    ended_by: str  # "steps", "minutes" or "interrupt"
    error: float  # the mean, in units of the actions' own spread: 1 is no better than a constant
    test_error: float | None  # on the test split, if there is one


def train_small(
    examples: Examples, output: Path, steps: int, until_s: float, seed: int, progress: Callable[[str], None]
) -> Trained:
    """It ends after `steps`, at `until_s` on the monotonic clock or on Ctrl-C, and saves in each case."""
    card = examples.card(IMAGE_PX).model_copy(update={"reads_text": False})
    chunk, rng = max(round(CHUNK_S * card.rate_hz), 1), np.random.default_rng(seed)
    torch.manual_seed(seed)
    with (
        tempfile.TemporaryFile(dir=output.parent) as first,
        tempfile.TemporaryFile(dir=output.parent) as second,
    ):
        progress(f"reading {len(examples.train)} episodes")
        train = Samples(examples.episodes(examples.train), card, chunk, first)
        test = Samples(examples.episodes(examples.test), card, chunk, second)
        policy = SmallPolicy(len(card.cameras), len(card.instructions), train.states, train.chunks)
        done, ended_by = _fit(policy, train, steps, until_s, rng, progress)
        policy.net.fuse()
        write_atomically(output, _as_onnx(policy, card, train.batch(np.zeros(1, int))))
        errors = _error(policy, train), _error(policy, test) if len(test) else None
    return Trained(card.demonstrations, len(train), done, ended_by, *errors)


def _fit(
    policy: SmallPolicy,
    samples: Samples,
    steps: int,
    until_s: float,
    rng: np.random.Generator,
    progress: Callable[[str], None],
) -> tuple[int, str]:
    policy.net.eyes.to(memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]
    optimiser = torch.optim.AdamW(policy.parameters(), RATE, (0.9, 0.98), weight_decay=DECAY, fused=True)
    weights = torch.linspace(NEAR_WEIGHT, 1, samples.chunks.shape[1])[:, None]
    began_s, step, loss_so_far = time.monotonic(), 0, 1.0
    try:
        for step in range(steps):
            # On a slow computer the clock sets the schedule, so that the rate still comes down in time.
            spent = (time.monotonic() - began_s) / max(until_s - began_s, 1e-3)
            if spent >= 1 and step:
                return step, "minutes"
            share = min(max((step + 0.5) / steps, 2 * spent - 1), 1)
            optimiser.param_groups[0]["lr"] = RATE * min(share / WARM_UP, (1 + math.cos(math.pi * share)) / 2)
            batch = _varied(samples.batch(rng.integers(len(samples), size=BATCH)), policy, rng)
            loss = (_misses(policy, batch) * weights).mean() / weights.mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            loss_so_far += 0.02 * (loss.item() - loss_so_far)
            if step % 20 == 0:
                progress(f"step {step} of {steps}, error {loss_so_far:.3f}")
    except KeyboardInterrupt:
        if not step:
            raise
        return step, "interrupt"
    return steps, "steps"


def _varied(batch: Batch, policy: SmallPolicy, rng: np.random.Generator) -> Batch:
    """A camera is never mounted quite as it was. A blurred state makes the net go by the pictures."""
    images = batch.images.roll(tuple(rng.integers(-SHIFT_PX, SHIFT_PX + 1, 2).tolist()), (2, 3))
    noise = STATE_NOISE * policy.state_scale * torch.randn_like(batch.state)
    return Batch(
        images, batch.state + noise, batch.instruction, batch.chunks + policy.relative * noise[:, None]
    )


def _misses(policy: SmallPolicy, batch: Batch) -> torch.Tensor:
    """Absolute, so that the policy follows the usual way and ignores a demonstrator's slips."""
    return (policy(*batch[:3]) - batch.chunks).abs() / policy.action_scale


@torch.no_grad()
def _error(policy: SmallPolicy, samples: Samples) -> float:
    rows = np.unique(np.linspace(0, len(samples) - 1, 1000).astype(int))
    parts = np.array_split(rows, math.ceil(len(rows) / BATCH))
    return torch.cat([_misses(policy, samples.batch(part)) for part in parts]).mean().item()


def _as_onnx(policy: SmallPolicy, card: Card, one: Batch) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            policy.eval(),
            one[:3],
            file,  # pyright: ignore[reportArgumentType]
            input_names=["images", "state", "instruction"],
            output_names=["actions"],
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(model, {CARD_KEY: card.model_dump_json()})
    return model.SerializeToString()
