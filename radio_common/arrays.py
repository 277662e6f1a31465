"""Lets one copy of the physics run on floats, NumPy arrays and torch tensors."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import array_api_compat
import numpy as np

from radio_common import scalar

Array: TypeAlias = Any
"""A float, a NumPy array or a torch tensor."""

_NAMESPACES: dict[type, Any] = {float: scalar, int: scalar, np.float64: scalar, np.ndarray: np}


def namespace(x: Array) -> Any:
    """The array functions that suit ``x``."""
    try:
        return _NAMESPACES[type(x)]
    except KeyError:
        return _NAMESPACES.setdefault(type(x), array_api_compat.array_namespace(x))


def like(values: np.ndarray, other: Array) -> Array:
    """``values`` in the library, precision and device of the real array ``other``."""
    xp = namespace(other)
    return values if xp is scalar else xp.asarray(values, dtype=other.dtype, device=other.device)


@dataclass(frozen=True)
class Backend:
    """Where episodes are played: alone, as a NumPy batch, or as a torch batch on ``device``."""

    single: bool = False
    device: str | None = None

    def load(self, batch: np.ndarray) -> Array:
        """Convert a NumPy array that has one episode a row."""
        if self.single:
            return batch[0]
        if self.device is None:
            return batch
        import torch

        return torch.as_tensor(batch, device=self.device)


SINGLE = Backend(single=True)
BATCH = Backend()
