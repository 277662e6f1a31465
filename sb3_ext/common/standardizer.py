"""Input scaling that is saved with the weights."""

import torch as th
from torch import nn

_LEAST_STD = 0.05
"""An input that hardly varies is magnified at most 20 times, or a rare change in it would swamp the others."""
_LEAST_SIZE = 0.1
"""An input that is tiny throughout, such as a power in watts, may still be magnified to this root mean square."""


class Standardizer(nn.Module):
    """Shifts and scales by the mean and deviation of all batches seen so far. Before any, the identity."""

    moments: th.Tensor
    batches: th.Tensor
    shift: th.Tensor
    scale: th.Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("moments", th.zeros(2, size))
        self.register_buffer("batches", th.zeros(()))
        self.register_buffer("shift", th.zeros(size))
        self.register_buffer("scale", th.ones(size))

    @th.no_grad()
    def update(self, inputs: th.Tensor) -> None:
        """Take in a batch of shape (..., size)."""
        rows = inputs.reshape(-1, len(self.shift))
        self.batches += 1
        mean, variance = self.moments
        mean.lerp_(rows.mean(0), 1 / self.batches)
        variance.lerp_((rows - mean).square().mean(0), 1 / self.batches)
        square = variance + mean.square()
        least = th.where(square > 0, square / _LEAST_SIZE**2, 1).clamp(max=_LEAST_STD**2)
        self.scale.copy_(variance.maximum(least).rsqrt())
        self.shift.copy_(-mean * self.scale)

    def forward(self, inputs: th.Tensor) -> th.Tensor:
        """(inputs − mean) / deviation, along the last axis."""
        return th.addcmul(self.shift, inputs, self.scale)
