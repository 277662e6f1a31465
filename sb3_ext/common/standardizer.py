"""Input scaling that is saved with the weights."""

import torch as th
from torch import nn

_LEAST_STD = 0.05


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
        rows = inputs.reshape(-1, len(self.shift))
        self.batches += 1
        mean, variance = self.moments
        mean.lerp_(rows.mean(0), 1 / self.batches)
        variance.lerp_((rows - mean).square().mean(0), 1 / self.batches)
        self.scale.copy_(variance.clamp(min=_LEAST_STD**2).rsqrt())
        self.shift.copy_(-mean * self.scale)

    def forward(self, inputs: th.Tensor) -> th.Tensor:
        return th.addcmul(self.shift, inputs, self.scale)
