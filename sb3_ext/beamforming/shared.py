"""A small network that is shared across devices, on NumPy arrays or torch tensors."""

import torch as th
from torch import nn

from radio_gym.arrays import Array, namespace


def shared_network(weights: list[Array], features: Array) -> Array:
    """The same layers for every device, each also hearing the mean over devices, so any number will do.

    From ``features`` (..., K, inputs) to (..., K, outputs).
    """
    xp = namespace(features)
    hidden = xp.tanh(features @ weights[0] + weights[1])
    for own, shared, bias in (weights[2:5], weights[5:8]):
        hidden = hidden + xp.tanh(hidden @ own + (hidden.sum(-2) @ shared / hidden.shape[-2] + bias)[..., None, :])
    return hidden @ weights[8] + weights[9]


def new_weights(inputs: int, width: int, outputs: int) -> nn.ParameterList:
    """Weights for :func:`shared_network`, with so many features and outputs a device."""

    def matrix(rows: int) -> th.Tensor:
        return th.randn(rows, width) * (0.5 / rows) ** 0.5  # two such products add up to a variance of 1

    middle = [weight for _ in range(2) for weight in (matrix(width), matrix(width), th.zeros(width))]
    # A zero last layer starts training from the middle action, whatever the seed.
    return nn.ParameterList([matrix(inputs), th.zeros(width), *middle, th.zeros(width, outputs), th.zeros(outputs)])
