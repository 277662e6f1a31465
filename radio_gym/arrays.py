"""Lets one copy of the physics run on floats, NumPy arrays and torch tensors."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, TypeAlias

import array_api_compat
import numpy as np

from radio_gym import scalar

Array: TypeAlias = Any
"""A float, a NumPy array or a torch tensor."""

_NAMESPACES: dict[type, Any] = {float: scalar, int: scalar, np.float64: scalar, np.ndarray: np}


def namespace(x: Array) -> Any:
    """The array functions that suit ``x``."""
    try:
        return _NAMESPACES[type(x)]
    except KeyError:
        xp: Any = array_api_compat.array_namespace(x)
        if array_api_compat.is_torch_array(x):
            # These take a number as it is, and their gradients need far fewer operations.
            xp = SimpleNamespace(**vars(xp) | {"minimum": xp.clamp_max, "maximum": xp.clamp_min})
        return _NAMESPACES.setdefault(type(x), xp)


def like(values: np.ndarray, other: Array) -> Array:
    """``values`` in the library, precision and device of the real array ``other``."""
    xp = namespace(other)
    return values if xp is scalar else xp.asarray(values, dtype=other.dtype, device=other.device)


def as_real(z: Array) -> Array:
    """Real and imaginary parts interleaved along the last axis."""
    if type(z) is np.ndarray:
        return np.ascontiguousarray(z).view(z.dtype.char.lower())
    return namespace(z).view_as_real(z.resolve_conj()).flatten(-2)


def as_complex(x: Array) -> Array:
    """The inverse of :func:`as_real`."""
    xp = namespace(x)
    if xp is np:
        return np.ascontiguousarray(x).view(np.result_type(x, np.complex64))
    return xp.complex(x[..., 0::2], x[..., 1::2])


def from_parts(real: Array, imag: Array) -> Array:
    xp = namespace(real)
    if xp is not np:
        return xp.complex(real, imag)
    values = np.empty(real.shape, complex)
    values.real, values.imag = real, imag
    return values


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

    def copy(self, array: Array) -> Array:
        return array.copy() if self.device is None else array.clone()


SINGLE = Backend(single=True)
BATCH = Backend()
