"""The learned reward: an ensemble of networks on state and action, and an absorbing state."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from prefloop.agents.episodes import Clip
from prefloop.agents.inputs import Inputs
from prefloop.learning.arrays import Floats

HIDDEN = (32, 32)
LOGITS_PER_REWARD = 0.1
"""A clip's utility is this times its discounted sum, so that rewards come out near unit size."""
BRISK = 5
"""A lone number has no layer of weights that move together, so it takes larger steps."""
ROWS_AT_ONCE = 20_000


class Ensemble(torch.nn.Module):
    """The members' layers are stacked, so that one product serves them all."""

    def __init__(self, inputs: Inputs, members: int) -> None:
        super().__init__()
        self.inputs, self.members = inputs, members
        shapes = list(pairwise([2 * inputs.width, *HIDDEN, 1]))
        self.weights = torch.nn.ParameterList(
            torch.randn(members, *shape) / shape[0] ** 0.5 for shape in shapes
        )
        self.biases = torch.nn.ParameterList(torch.zeros(members, 1, width) for _, width in shapes)
        # At first the members differ most on whether ending is good, so that is asked first.
        self._absorbing = torch.nn.Parameter(torch.linspace(-1, 1, members) * (members > 1) / BRISK)

    def forward(self, steps: Tensor) -> Tensor:
        """From [steps, width] to [members, steps]."""
        # How far a number is from the usual often matters more than on which side.
        values = torch.cat([steps, 2 * steps.abs() - 1.6], 1).expand(self.members, -1, -1)
        for layer, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = torch.baddbmm(
                bias, torch.nn.functional.silu(values) if layer else values, weights
            )
        return values[..., 0]

    @property
    def absorbing(self) -> Tensor:
        """[members]: the reward of each step after an episode has ended."""
        return BRISK * self._absorbing

    @torch.no_grad()
    def above_ending(self, steps: Tensor) -> Floats:
        """[members, steps]. Shifting all rewards alike changes no policy, so ending can be 0."""
        each = torch.cat([self(part) for part in torch.split(steps, ROWS_AT_ONCE)], 1)
        return (each - self.absorbing[:, None]).numpy()

    def of_clips(self, clips: Sequence[Clip]) -> list[Floats]:
        """For each clip, [members, length]."""
        steps = self.inputs.of_clips(clips)
        ends = np.cumsum([clip.stop - clip.start for clip in clips])
        parts = np.split(self.above_ending(steps), ends[:-1], axis=1)
        return [
            np.pad(part, ((0, 0), (0, clip.length - part.shape[1])))
            for clip, part in zip(clips, parts, strict=True)
        ]

    def utilities(self, clips: Sequence[Clip], discount: float) -> Floats:
        """[clips, members]"""
        return np.array(
            [each @ step_weights(each.shape[1], discount) for each in self.of_clips(clips)]
        )


def step_weights(length: int, discount: float) -> Floats:
    return LOGITS_PER_REWARD * discount ** np.arange(length, dtype=np.float64)
