"""Lets one copy of the physics run on floats, NumPy arrays and torch tensors."""

import math
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import array_api_compat
import numpy as np
from numpy import ndarray  # looked up in half the time of np.ndarray

from radio_gym import scalar

type Array = Any
"""A float, a NumPy array or a torch tensor."""

FEW = 32
"""Up to so many numbers, a loop in Python is quicker than NumPy's reductions."""

_NAMESPACES: dict[type, Any] = {float: scalar, int: scalar, np.float64: np, np.ndarray: np}


def namespace(x: Array) -> Any:
    """The array functions that suit ``x``: NumPy's, or torch's under the same names, as in ``xp.log(x)``."""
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
    if type(z) is ndarray:
        return np.ascontiguousarray(z).view(z.real.dtype)
    return namespace(z).view_as_real(z.resolve_conj()).flatten(-2)


def as_complex(x: Array, *shape: int) -> Array:
    """Pairs of reals on the last axis as complex numbers, in ``shape`` if given: the inverse of :func:`flat`."""
    if type(x) is ndarray:
        values = np.ascontiguousarray(x).view(np.promote_types(x.dtype, np.complex64))
    else:
        values = namespace(x).complex(x[..., 0::2], x[..., 1::2])
    return values.reshape(*x.shape[:-1], *shape) if shape else values


def flat(x: Array, axes: int) -> Array:
    """The last ``axes`` axes of ``x`` as one real axis. Complex entries become (real, imaginary) pairs.

    With ``axes=0``, one number an episode becomes an axis of length 1.
    """
    x = np.asarray(x) if isinstance(x, float) else x
    kept = x.shape[: x.ndim - axes]
    x = x.reshape(*kept, math.prod(x.shape[x.ndim - axes :])) if kept else x.ravel()
    return as_real(x) if (x.dtype.kind == "c" if type(x) is ndarray else x.is_complex()) else x


def columns(x: Array) -> Any:
    """The entries of the last axis, one by one: plain floats for one episode, else an array (episodes,) each."""
    if x.ndim == 1 and type(x) is ndarray:
        return x.tolist()
    return x.T if x.ndim == 2 else namespace(x).moveaxis(x, -1, 0)


def least(x: Array) -> Array:
    """The minimum over the last axis."""
    if type(x) is not ndarray:
        return x.amin(-1)
    return x[x.argmin()] if x.ndim == 1 else np.minimum.reduce(x, -1)  # argmin is the quicker by far


def zeros_like(x: Array) -> Array:
    """Zeros in the shape and library of ``x``."""
    return 0.0 if isinstance(x, float) else namespace(x).zeros_like(x)


def copied(x: Array) -> Array:
    """A copy of an array or a tensor, to write into."""
    return x.copy() if type(x) is ndarray else x.clone()


def to_numpy(x: Array) -> np.ndarray:
    """The values of ``x``, without any gradient."""
    return x.detach().cpu().resolve_conj().numpy() if array_api_compat.is_torch_array(x) else np.asarray(x)


def from_parts(real: Array, imag: Array) -> Array:
    """real + j·imag."""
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

        # torch cannot share read-only memory, which is what np.broadcast_to gives.
        return torch.as_tensor(batch if batch.flags.writeable else batch.copy(), device=self.device)


SINGLE = Backend(single=True)
BATCH = Backend()
