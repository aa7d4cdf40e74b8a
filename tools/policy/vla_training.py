"""The LoRA and QLoRA recipes: fine-tune a vision-language model to answer with action tokens."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ...core.errors import ConfigError, ZenrigError
from ...core.policy.card import Card
from .bins import Bins, chances_of
from .examples import Examples
from .vla_bases import within_gpu_memory
from .vla_examples import Move, chain_of, moves_of, with_some_held_out
from .vla_folder import Manifest, Recipe, read_adapter, read_manifest, write_policy
from .vla_model import ActionModel
from .vla_options import VlaOptions, usual_model
from .vla_scores import Scores, scores_of

STEPS = 20_000
WARM_UP_STEPS, COOLING = 10, 0.3  # the share of the run over which the rate falls to nothing
SAVE_EVERY_S = 600.0
CPU_IMAGE_PX = 256
MAX_CACHE_BYTES = 2**31
SCORED_EXAMPLES = 512
SCORING_SHARE, MAX_SCORING_S = 0.05, 60.0  # of the time that is left, kept back from the training


@dataclass(frozen=True)
class Tuned:
    base_model: str
    demonstrations: int
    samples: int
    steps: int
    ended_by: str  # "steps", "minutes" or "interrupt"
    loss: float  # nats a token, over the last steps
    held_out: Scores | None

    def describe(self) -> str:
        text = f"It adapts {self.base_model}, and its loss on those is {self.loss:.2f}."
        if not (scores := self.held_out):
            return text
        return (
            f"{text} On {scores.examples} examples that were held out, the loss is {scores.loss:.2f}, "
            f"{scores.accuracy:.0%} of its tokens are right, and its L1 error is {scores.l1:.3f}. "
            f"A blind guess has {scores.frequency_loss:.2f}, {scores.majority_accuracy:.0%} "
            f"and {scores.median_l1:.3f}."
        )


@within_gpu_memory()
def train_vla(
    examples: Examples,
    output: Path,
    options: VlaOptions,
    quantised: bool,
    steps: int,
    until_s: float,
    seed: int,
    progress: Callable[[str], None],
) -> Tuned:
    """It ends after `steps`, at `until_s` on the monotonic clock or on Ctrl-C, and saves in each case."""
    examples, chain = with_some_held_out(examples), chain_of(examples.facts, options.robot)
    earlier = read_manifest(output) if options.resume else None
    recipe = earlier.recipe if earlier else _recipe(options, quantised)
    torch.manual_seed(seed)
    progress(f"loading {recipe.model}")
    model = ActionModel(recipe)
    progress(f"reading {len(examples.train)} episodes")
    card = _card(examples, model, options, earlier)
    train, test = (
        moves_of(examples.episodes(names), chain, card, recipe.chunk)
        for names in (examples.train, examples.test)
    )
    actions = np.array([move.actions for move in train])
    bins = earlier.bins if earlier else Bins.over(actions)
    model.tokens.expect(torch.tensor(chances_of(bins.encode(actions))))
    if earlier:
        model.load_adapter(read_adapter(output, earlier))
    manifest = Manifest(recipe=model.recipe, card=card, bins=bins, steps=earlier.steps if earlier else 0)
    run = _Run(model, manifest, output, np.random.default_rng([seed, manifest.steps]), options.batch)
    held_out = None
    scoring_s = min(SCORING_SHARE * (until_s - time.monotonic()), MAX_SCORING_S) if test else 0
    ended_by = run.fit(train, options.learning_rate, steps, until_s - scoring_s, progress)
    progress("scoring the episodes that were held out")
    with suppress(KeyboardInterrupt):  # the policy is saved by now
        held_out = run.score(test, train, until_s) if test else None
    loss = float(np.mean(run.losses))
    return Tuned(recipe.model, len(examples.train), len(train), run.steps, ended_by, loss, held_out)


def _recipe(options: VlaOptions, quantised: bool) -> Recipe:
    gpu = torch.cuda.is_available()
    gpu_bytes = torch.cuda.get_device_properties().total_memory if gpu else None
    model = options.model or usual_model(gpu_bytes, quantised)
    return Recipe(
        model=str(Path(model).resolve()) if Path(model).is_dir() else model,
        quantised=quantised,
        rank=options.rank,
        tune_vision=gpu if options.tune_vision is None else options.tune_vision,
        chunk=options.chunk,
    )


def _card(examples: Examples, model: ActionModel, options: VlaOptions, earlier: Manifest | None) -> Card:
    if earlier:
        old, new = earlier.card, examples.card(earlier.card.image_px)
        if (old.cameras, old.joints) != (new.cameras, new.joints):
            raise ConfigError(
                f"--resume: it was trained on the camera {old.cameras[0]} and {', '.join(old.joints)}"
            )
        seeds, instructions = (
            sorted({*old.seeds, *new.seeds}),
            dict.fromkeys(old.instructions + new.instructions),
        )
        kept = {"rate_hz": old.rate_hz, "seeds": tuple(seeds), "instructions": tuple(instructions)}
        return new.model_copy(update={"actions": "tool_delta", **kept})
    sides = model.sides_px
    affordable = [side for side in sides if torch.cuda.is_available() or side <= CPU_IMAGE_PX]
    side = options.image_size or max(affordable, default=sides[0])
    if side not in sides:
        raise ConfigError(f"--image-size: this model takes {', '.join(map(str, sides))}, and not {side}")
    return examples.card((side, side)).model_copy(update={"actions": "tool_delta", "rate_hz": options.rate})


class _Run:
    def __init__(
        self, model: ActionModel, manifest: Manifest, output: Path, rng: np.random.Generator, batch: int
    ) -> None:
        self._model, self._manifest, self._output = model, manifest, output
        self._rng, self._batch = rng, batch
        self._seen: dict[int, Tensor] = {}  # by the move's id
        self.steps = manifest.steps
        self.losses: deque[float] = deque(maxlen=20)

    def fit(
        self, moves: list[Move], peak_rate: float, steps: int, until_s: float, progress: Callable[[str], None]
    ) -> str:
        """Returns what ended it."""
        model, parameters = self._model.train(), list(self._model.adapter().values())
        if model.recipe.quantised:  # chosen to save memory, of which the activations would take the most
            model.language.activation_checkpointing_enable()
        optimiser = torch.optim.AdamW(parameters, peak_rate, fused=True)
        began_s = saved_s = time.monotonic()
        ended_by = "steps"
        try:
            for step, batch in enumerate(islice(self._batches(moves), steps)):
                spent = (time.monotonic() - began_s) / max(until_s - began_s, 1e-3)
                if spent >= 1 and step:
                    ended_by = "minutes"
                    break
                left = 1 - max(step / steps, spent if step else 0)
                optimiser.param_groups[0]["lr"] = peak_rate * min(
                    (step + 1) / WARM_UP_STEPS, left / COOLING, 1
                )
                loss = self._loss(self._see(batch), batch)
                optimiser.zero_grad()
                loss.backward()
                if not torch.nn.utils.clip_grad_norm_(parameters, 1.0).isfinite():
                    raise ZenrigError(
                        f"the training diverged at step {step + 1}; try a lower --learning-rate"
                    )
                optimiser.step()
                self.losses.append(loss.item())
                self.steps += 1
                now_s = time.monotonic()
                left_s = min(until_s - now_s, (now_s - began_s) * (steps / (step + 1) - 1))
                progress(
                    f"step {step + 1} of {steps}, loss {np.mean(self.losses):.3f}, "
                    f"{math.ceil(left_s / 60)} min left"
                )
                if time.monotonic() - saved_s > SAVE_EVERY_S:
                    self._save()
                    saved_s = time.monotonic()
        except KeyboardInterrupt:
            if not self.losses:
                raise
            ended_by = "interrupt"
        self._save()
        return ended_by

    @torch.no_grad()
    def score(self, test: list[Move], train: list[Move], until_s: float) -> Scores:
        """Never before the training: on a CPU it makes bitsandbytes repack its weights, with no gradient."""
        model, bins = self._model.eval(), self._manifest.bins
        chosen = [test[place] for place in np.random.default_rng(0).permutation(len(test))[:SCORED_EXAMPLES]]
        said, total = [], 0.0
        for first in range(0, len(chosen), self._batch):
            seen = self._see(batch := chosen[first : first + self._batch])
            total += len(batch) * self._loss(seen, batch).item()
            said += list(model.decode(seen, [move.instruction for move in batch]))
            if time.monotonic() > until_s:
                break
        right = self._bins(chosen[: len(said)])
        return scores_of(bins, total / len(said), np.array(said), right, self._bins(train))

    def _batches(self, moves: list[Move]) -> Iterator[list[Move]]:
        while True:
            order = [moves[place] for place in self._rng.permutation(len(moves))]
            for first in range(0, max(len(order) - self._batch, 0) + 1, self._batch):
                yield order[first : first + self._batch]

    def _see(self, batch: list[Move]) -> Tensor:
        """A frozen tower need see each picture only once."""
        seen = {id(move): self._seen[id(move)] for move in batch if id(move) in self._seen}
        if new := [move for move in batch if id(move) not in seen]:
            features = self._model.see(np.stack([move.image(self._manifest.card) for move in new]))
            seen |= dict(zip(map(id, new), features, strict=True))
            if not self._model.recipe.tune_vision and len(self._seen) * features[0].nbytes < MAX_CACHE_BYTES:
                self._seen |= {key: each.cpu() for key, each in seen.items()}
        return torch.stack([seen[id(move)].to(self._model.hardware.device) for move in batch])

    def _loss(self, seen: Tensor, batch: list[Move]) -> Tensor:
        right = torch.tensor(self._bins(batch), device=seen.device).flatten(1)
        logits = self._model(seen, [move.instruction for move in batch], right)
        return cross_entropy(logits.transpose(1, 2), right)

    def _bins(self, moves: Sequence[Move]) -> np.ndarray:
        return self._manifest.bins.encode(np.array([move.actions for move in moves]))

    def _save(self) -> None:
        manifest = self._manifest.model_copy(update={"steps": self.steps})
        write_policy(self._output, manifest, self._model.pack_adapter())
