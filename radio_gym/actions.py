"""The shape of an action: real numbers, discrete choices, or both."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy import ndarray

from radio_gym.arrays import FEW, Array, like, namespace

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


@dataclass(frozen=True)
class Actions:
    """What an agent decides in a slot.

    | Given | The env's space | What ``Task.decode`` receives |
    |---|---|---|
    | ``reals`` | ``Box(-1, 1)`` | Floats (..., reals) |
    | ``choices`` | ``Discrete`` for one choice, else ``MultiDiscrete`` | Whole numbers (..., len(choices)) |
    | Both | ``Box(-1, 1)``, since SB3 takes no mixed space | The pair (floats, whole numbers) |

    In a ``Box`` the reals come first. Then each choice has one entry, whose range is cut into equal bins.

    :param reals: how many numbers in [-1, 1].
    :param choices: how many options each discrete choice has.
    :param boxed: offer a ``Box`` even with no reals. The env argument ``box_actions`` sets this.
    """

    reals: int = 0
    choices: tuple[int, ...] = ()
    boxed: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        counts = np.atleast_1d(self.choices).tolist()
        whole = all(isinstance(count, int | np.integer) for count in (self.reals, *counts))
        if not whole or self.reals < 0 or min(counts, default=1) < 1 or not self.reals + len(counts):
            raise ValueError(f"Actions(reals={self.reals}, choices={self.choices}) needs positive whole numbers")
        object.__setattr__(self, "choices", tuple(counts))

    @property
    def size(self) -> int:
        """The number of reals and choices together."""
        return self.reals + len(self.choices)

    @cached_property
    def is_box(self) -> bool:
        """Whether the env's space is a ``Box``."""
        return self.boxed or self.reals > 0

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The shape of one env's action."""
        return () if self.size == 1 and not self.is_box else (self.size,)

    def space(self) -> spaces.Space:
        """The action space of one env."""
        if self.is_box:
            return spaces.Box(-1, 1, self.shape, np.float32)
        return spaces.MultiDiscrete(list(self.choices)) if self.shape else spaces.Discrete(self.choices[0])

    def from_box(self, values: Array) -> Array:
        """The env's action for ``values`` in [-1, 1], of shape (..., size)."""
        if self.is_box:
            return values
        return self._binned(values) if self.shape else self._binned(values)[..., 0]

    def unpack(self, action: Array) -> Any:
        """The env's action as ``Task.decode`` receives it."""
        if not self.choices:
            return action
        if not self.is_box:
            return action if self.shape else action[..., None]
        chosen = self._binned(action[..., self.reals :])
        return (action[..., : self.reals], chosen) if self.reals else chosen

    def checked(self, action: Any, batch: tuple[int, ...] = ()) -> np.ndarray:
        """An agent's action as a new array, clipped to the box. Raises ``ValueError`` if it is none."""
        if type(action) is ndarray and action.dtype is _FLOAT32 and action.shape == self._few_reals and not batch:
            for value in action.tolist():  # the usual case, which NumPy's reductions would make five times slower
                if not -1.0 <= value <= 1.0:
                    break
            else:
                return action.astype(_FLOAT64)
        values, shape = np.asarray(action), batch + self.shape
        if values.shape != shape or values.dtype.kind not in "fiu":
            raise ValueError(f"Expected a real action of shape {shape}, got {values.dtype} of {values.shape}")
        if not self.is_box:
            if not ((values >= 0) & (values < self.choices) & (values == np.floor(values))).all():
                raise ValueError(f"Expected an action of whole numbers from 0 to below {self.choices}, got {values}")
            return values.astype(np.int64)
        values = values.astype(np.float64)
        entries = values.ravel()
        largest = max(entries[entries.argmax()], -entries[entries.argmin()])  # quicker than max(), and it finds a NaN
        if not math.isfinite(largest):
            raise ValueError("The action holds NaN or infinity")
        return values if largest <= 1 else values.clip(-1, 1)

    @cached_property
    def _few_reals(self) -> tuple[int, ...] | None:
        return self.shape if self.is_box and self.size <= FEW else None

    def _binned(self, values: Array) -> Array:
        xp, counts = namespace(values), like(np.array(self.choices), values)
        return xp.astype(xp.minimum(xp.floor((values + 1) / 2 * counts), counts - 1), xp.int64)
