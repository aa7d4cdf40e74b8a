"""The action tokens' rows of the embeddings and of the head, which no adapter reaches."""

import math

import torch
from torch import Tensor, nn

from .bins import BINS
from .vla_folder import ACTION_SIZE

BROAD_WAVES = 8  # a wave with more half periods than this changes more slowly, in proportion
HEAD_PACE = 0.2  # a step of Adam moves a logit by the sum over a whole row


class ActionTokens(nn.Module):
    """A row is the pretrained one, plus cosine waves over the bins whose weights each dimension learns.

    Bins that were learned one by one would each need examples of their own. With waves, an example teaches
    the bins beside its own too. The head has no other rows, so the model can say nothing but actions.
    """

    def __init__(self, embeddings: Tensor, head: Tensor, pretrained: bool) -> None:
        """The rows of a model that is not `pretrained` on actions are rare words, and give only a scale."""
        super().__init__()
        self.pretrained = pretrained
        self._embeddings, self._head = (rows.detach().float() * pretrained for rows in (embeddings, head))
        order = torch.arange(BINS, device=head.device)
        self._waves = torch.cos(math.pi * (order[:, None] + 0.5) * order / BINS) / (1 + order / BROAD_WAVES)
        zeros = torch.zeros((ACTION_SIZE, *head.shape), device=head.device)
        spread = 0 if pretrained else embeddings.float().std().item() / 2
        self.heard = nn.Parameter(spread * torch.randn_like(zeros) * (order < BROAD_WAVES)[:, None])
        self.said = nn.Parameter(zeros)
        self.prior = nn.Parameter(zeros[..., 0].clone())

    def expect(self, chances: Tensor) -> None:
        """Begin from how often each dimension takes each bin, unless the model knows better."""
        if not self.pretrained:
            self.prior.data.copy_(chances.log())

    def embed(self, bins: Tensor, first: int = 0) -> Tensor:
        """`bins` is by example and place, and begins at the place `first` of the chunk."""
        heard = self.heard[self._dimensions(bins, first)]
        return self._embeddings[bins] + torch.einsum("epk,pkw->epw", self._waves[bins], heard)

    def logits(self, states: Tensor, first: int = 0) -> Tensor:
        with torch.autocast(states.device.type, enabled=False):
            states, dimensions = states.float(), self._dimensions(states, first)
            weights = HEAD_PACE * torch.einsum("epw,pkw->epk", states, self.said[dimensions])
            return states @ self._head.T + weights @ self._waves.T + self.prior[dimensions]

    def _dimensions(self, by_place: Tensor, first: int) -> Tensor:
        return (first + torch.arange(by_place.shape[1], device=by_place.device)) % ACTION_SIZE


def median_bins(logits: Tensor) -> Tensor:
    """Not the likeliest: moves spread over many bins, so the one bin of standing still would outvote them."""
    return (logits.softmax(-1).cumsum(-1) < 0.5).sum(-1)
