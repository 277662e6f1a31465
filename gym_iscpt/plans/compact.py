"""The compact observation and action of a learner that makes plans."""

from typing import Any

import numpy as np

from gym_iscpt.config import ISCPTConfig
from gym_iscpt.plans import composer, features
from gym_iscpt.plans.plan import PLAN_SIZE
from gym_iscpt.plans.scene import SceneReader
from gym_iscpt.plans.whole import WholeComposer

PLAN_SCALE = 3.0
"""The plan that an action of 1 stands for."""
FEATURE_BOUND = 10.0
"""Only a hopeless case has a feature beyond this."""
_ROWS_AT_ONCE = 128
"""Larger batches are split so that they stay in the processor's cache."""


def in_parts(function: Any, *batches: np.ndarray) -> np.ndarray:
    """``function`` of float32 arrays that have a row a case, taken a few rows at a time."""
    rows = [np.asarray(each, np.float32) for each in batches]
    starts = range(0, len(rows[0]), _ROWS_AT_ONCE)
    return np.concatenate([function(*(each[i : i + _ROWS_AT_ONCE] for each in rows)) for i in starts], dtype=np.float32)


class CompactView:
    """Translates for one system, as :func:`gym_iscpt.plans.system.describe` gives it. All arrays have a batch axis."""

    def __init__(self, system: dict[str, Any], antenna_positions: list[list[float]] | None = None) -> None:
        config = ISCPTConfig.parse(system)
        self.reader, self.action_mode = SceneReader(config, antenna_positions), config.action_mode
        self.composer, self._devices = WholeComposer(config), config.num_devices
        self.observation_size, self.plan_size = self._devices * features.GEOMETRY_SIZE, self._devices * PLAN_SIZE

    def check_spaces(self, observations: Any, actions: Any, who: str) -> None:
        """Raise ``ValueError`` unless these are the Gymnasium spaces of the env itself."""
        same_shapes = (observations.shape, actions.shape) == (self.reader.view.bounds[0].shape, (self.composer.size,))
        if not (same_shapes and np.all(getattr(actions, "low", 0) == -1) and np.all(actions.high == 1)):
            raise ValueError(f"{who} needs the env's own observation and action: take off what changes them")

    def observe(self, observations: np.ndarray) -> np.ndarray:
        """(batch, K·GEOMETRY_SIZE), device by device, from the env's observations."""
        geometry = in_parts(lambda rows: features.geometry(self.reader.read(rows)), observations)
        return geometry.reshape(len(geometry), -1).clip(-FEATURE_BOUND, FEATURE_BOUND)

    def act(self, observations: np.ndarray, actions: np.ndarray, version: int = composer.VERSION) -> np.ndarray:
        """The env's actions, from its observations and compact ``actions`` (batch, K·PLAN_SIZE) in [-1, 1]."""

        def compose(rows: np.ndarray, plans: np.ndarray) -> np.ndarray:
            return self.composer.action(self.reader.read(rows), plans, version=version)

        plans = PLAN_SCALE * np.reshape(actions, (-1, self._devices, PLAN_SIZE)).clip(-1, 1)
        return in_parts(compose, observations, plans).clip(-1, 1)
