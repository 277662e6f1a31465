"""BeamPolicy for APG: two small networks, shared across devices.

The first makes a plan from the geometry, and the second revises it from how its beams stand to the thresholds.
The composer of constant-modulus beams needs no second one.
"""

from typing import Any, ClassVar

import numpy as np
import torch as th
from gymnasium import spaces

from gym_iscpt.plans import composer, features
from gym_iscpt.plans.compact import CompactView, in_parts
from gym_iscpt.plans.plan import DIRECT, PLAN_SIZE, SLOPE
from gym_iscpt.plans.system import describe
from radio_gym.arrays import Array, like, namespace
from sb3_ext.apg.policies import GradientPolicy
from sb3_ext.beamforming.composing import Composing
from sb3_ext.beamforming.shared import new_weights, shared_network

_SEEN_BY_THE_GRADIENT = np.isin(np.arange(PLAN_SIZE), (DIRECT, SLOPE), invert=True)
"""The gradient passes by the search for constant-modulus beams. Following it, the leans would grow without end."""


class BeamPolicy(Composing, GradientPolicy):
    """Beams for the digital and the Euler action. Its weights fit any number of devices and antennas.

    :param system: the env's constants, such as its sizes and thresholds. APG fills this in.
    :param width: units a layer.
    :param antenna_positions: in wavelengths, unless the array is the stock line. APG fills this in.
    """

    training_defaults: ClassVar[dict[str, Any]] = {
        "learning_rate": 3e-3,
        "batch_size": 256,
        "cost_weight": 200.0,
    }
    steps_without_state = 1  # it never reads the previous beams

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        system: dict[str, Any],
        width: int = 48,
        antenna_positions: list[list[float]] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(observation_space, action_space, **kwargs)
        self.system, self.width, self.antenna_positions = system, width, antenna_positions
        self._compose_with(CompactView(system, antenna_positions))
        self.first = new_weights(features.GEOMETRY_SIZE, width, PLAN_SIZE)
        self.second = new_weights(features.GEOMETRY_SIZE + features.STANDING_SIZE + PLAN_SIZE, width, PLAN_SIZE)

    @classmethod
    def kwargs_for(cls, env: Any) -> dict[str, Any]:
        """The env's constants and its array. Raises ``ValueError`` for a model that these beams would not suit."""
        return describe(getattr(env, "task", env), "BeamPolicy")

    def _act(self, observations: Array, first: list[Array], second: list[Array]) -> Array:
        scene = self.view.reader.read(observations)
        geometry = features.geometry(scene)
        plan, version = shared_network(first, geometry), int(self.composer_version)
        if composer.searches(self.view.action_mode, version):
            return self.view.composer.action(scene, plan * like(_SEEN_BY_THE_GRADIENT, plan), version=version)

        def revise(tried: Array) -> Array:
            inputs = [geometry, features.standing(scene, tried), plan]
            return shared_network(second, namespace(plan).concat(inputs, axis=-1))

        return self.view.composer.action(scene, plan, revise, version)

    def forward(self, observations: th.Tensor) -> th.Tensor:
        """Actions of shape (batch, size), in [-1, 1]."""
        return self._act(observations.float(), list(self.first.parameters()), list(self.second.parameters()))

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, Any]:
        """On the CPU this runs in NumPy, whose calls cost a fraction of torch's."""
        if self.device.type != "cpu" or not isinstance(observation, np.ndarray):
            return super().predict(observation, state, episode_start, deterministic)
        vectorized = self.is_vectorized_observation(observation)
        weights = [[each.detach().numpy() for each in net.parameters()] for net in (self.first, self.second)]
        actions = in_parts(lambda rows: self._act(rows, *weights), np.atleast_2d(observation)).clip(-1, 1)
        return actions if vectorized else actions[0], state

    def _get_constructor_parameters(self) -> dict[str, Any]:
        names = ("observation_space", "action_space", "system", "width", "antenna_positions")
        return {name: getattr(self, name) for name in names}
