"""Deterministic policies that APG can differentiate."""

from typing import Any, ClassVar

import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.preprocessing import get_action_dim, get_flattened_obs_dim
from stable_baselines3.common.torch_layers import create_mlp
from torch import nn

from sb3_ext.common.seen import SeenInputs
from sb3_ext.common.standardizer import Standardizer

_ADAM_BETAS = (0.8, 0.95)
"""A shorter memory than Adam's default, since a run has only about a hundred updates."""
_FIRST_OUTPUT_SCALE = 0.01
"""Starting near the middle action, the first updates move all actions together, whatever the seed."""

Memory = tuple[th.Tensor, ...]
"""What a policy carries from step to step, with a row an episode. It is empty at the start."""


class GradientPolicy(BasePolicy):
    """``forward`` maps observations to actions in [-1, 1], which ``predict`` scales to the action space.

    ``optimizer_class`` and ``optimizer_kwargs`` mean what they do in SB3. APG sets the learning rate.
    """

    training_defaults: ClassVar[dict[str, Any]] = {}
    """Values for the arguments of APG that the user leaves at None."""
    warmup_updates: ClassVar[int] = 1
    """The learning rate rises to its value over this many updates."""
    steps_without_state: ClassVar[float] = 2
    """Without state, later steps teach nothing new. The second is for an observation that shows the last action."""

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        optimizer_class: type[th.optim.Optimizer] = th.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        defaults = {"betas": _ADAM_BETAS, "fused": True} if optimizer_class is th.optim.Adam else {}
        super().__init__(
            observation_space,
            action_space,
            optimizer_class=optimizer_class,
            optimizer_kwargs=defaults | (optimizer_kwargs or {}),
            squash_output=True,
        )

    @classmethod
    def kwargs_for(cls, env: Any) -> dict[str, Any]:
        """Constructor arguments that follow from the env."""
        return {}

    def act(self, observations: th.Tensor, memory: Memory) -> tuple[th.Tensor, Memory]:
        """One step of training: the actions, and the memory for the next step. By default there is no memory."""
        return self(observations), memory

    def guiding_loss(self, observations: th.Tensor, memories: list[Memory]) -> th.Tensor | None:
        """Any further loss on the steps of an update, whose observations have shape (steps, batch, ...).

        APG scales it by the rewards' standard deviation, and lets it fade over each call of ``learn``.
        """
        return None

    def adapt(self, observations: th.Tensor) -> None:
        """Called after each update with a sample of what was observed."""

    def set_training_mode(self, mode: bool) -> None:
        """Switch dropout and batch normalisation between training and acting."""
        if mode != self.training:  # SB3 calls this for every prediction, and it walks every module
            super().set_training_mode(mode)

    def _predict(self, observation: Any, deterministic: bool = False) -> th.Tensor:
        return self(observation)


class APGMlpPolicy(GradientPolicy):
    """Standardised observations, hidden layers and a tanh.

    :param feedback: also differentiate through the policy's reaction to what its earlier actions did. That gradient
        is exact, but it explodes where an observation is steep, as that of a nearly empty battery is.
    """

    training_defaults: ClassVar[dict[str, Any]] = {
        "learning_rate": 2e-2,
        "batch_size": 64,
        "cost_weight": 0.0,
    }
    warmup_updates = 20  # Adam's first full steps would drive the tanh into saturation

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        net_arch: list[int] | None = None,
        activation_fn: type[nn.Module] = nn.Tanh,
        feedback: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(observation_space, action_space, **kwargs)
        if isinstance(net_arch, dict):
            raise ValueError(f"APG has no critic, so net_arch is one list of layer sizes, not {net_arch}")
        self.net_arch = [64, 64] if net_arch is None else net_arch
        self.activation_fn = activation_fn
        self.feedback = feedback
        size = get_flattened_obs_dim(observation_space)
        self.seen = SeenInputs(observation_space.shape or ())
        self.standardizer = Standardizer(size)
        self._build(size)

    def _build(self, inputs: int) -> None:
        outputs = get_action_dim(self.action_space)
        layers = create_mlp(inputs, outputs, self.net_arch, self.activation_fn, squash_output=True)
        for weight in layers[-2].parameters():
            weight.detach().mul_(_FIRST_OUTPUT_SCALE)
        self.net = nn.Sequential(*layers)

    def adapt(self, observations: th.Tensor) -> None:
        """Note which inputs vary, and by how much."""
        self.seen.update(observations, len(observations))
        self.standardizer.update(observations.float())

    def forward(self, observations: th.Tensor) -> th.Tensor:
        """Actions of shape (batch, size), in [-1, 1]."""
        return self.net(self._inputs(observations))

    def _inputs(self, observations: th.Tensor) -> th.Tensor:
        inputs = self.seen(observations if self.feedback else observations.detach())
        return self.standardizer(inputs.reshape(len(inputs), -1))

    def _get_constructor_parameters(self) -> dict[str, Any]:
        names = ("observation_space", "action_space", "net_arch", "activation_fn", "feedback")
        return {name: getattr(self, name) for name in names}
