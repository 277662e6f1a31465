"""Keeps a policy to the kind of input that it was trained on."""

from typing import Any

import torch as th
from torch import nn

_ANY_HISTORY = 2**31


class SeenInputs(nn.Module):
    """Holds each input that never varied in training at the value that it had there.

    The weights on such an input are as random as they began. One example is the previous action in episodes of one
    step: it is zero throughout training, and would drown the other inputs in any longer episode.
    """

    first: th.Tensor
    """The first observation of training."""
    constant: th.Tensor
    """True for the inputs that have always had their value in ``first``."""
    history: th.Tensor
    """The most consecutive observations that the policy was trained on; 0 before any training."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("first", th.zeros(shape))
        self.register_buffer("constant", th.zeros(shape, dtype=th.bool))
        self.register_buffer("history", th.zeros((), dtype=th.int64))

    @th.no_grad()
    def update(self, observations: th.Tensor, history: int = 1) -> None:
        """Note observations of shape (..., *shape), from runs of at most ``history`` consecutive ones."""
        rows = observations.float().reshape(-1, *self.first.shape)
        if not self.history:
            self.first.copy_(rows[0])
            self.constant.fill_(True)
        self.constant &= (rows == self.first).all(0)
        self.history.clamp_(min=history)

    def forward(self, observations: th.Tensor) -> th.Tensor:
        """The observations as float32, with the constant inputs put back to their values."""
        return th.where(self.constant, self.first, observations.float())

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        if prefix + "history" not in state_dict:  # weights of format 1, which act on all that they are given
            state_dict[prefix + "first"] = th.zeros_like(self.first)
            state_dict[prefix + "constant"] = th.zeros_like(self.constant)
            state_dict[prefix + "history"] = th.tensor(_ANY_HISTORY)
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)
