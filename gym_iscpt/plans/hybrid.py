"""Hybrid beams from a plan.

The phase shifters come from a factorisation of the plan's digital beams. The composer then runs again on what the
chains can reach, which restores the nulls and the thresholds. With no chain to spare for that, the phases are those of
the Euler action.

A gradient passes only through the digital stage, so rounded phases do not stop it.
"""

import numpy as np

from gym_iscpt import hybrid
from gym_iscpt.beams import decode_euler
from gym_iscpt.plans import composer
from gym_iscpt.plans.scene import Scene
from radio_gym.arrays import Array, as_complex, like, to_numpy

_FACTORING_ROUNDS = 6
_LOADING = 1e-5
"""Keeps the digital stage finite where rounding makes two chains alike."""


def action(
    scene: Scene, plan: Array, chains: int, bits: int | None, revise: composer.Revision | None, version: int
) -> Array:
    """The hybrid action (batch, size)."""
    if chains == scene.num_devices:
        return _one_chain_each(scene, plan, bits, version)
    analog = _analog(scene.with_each(to_numpy), to_numpy(plan), chains, bits, version)
    # The rows of mixing @ analog are an orthonormal basis of what the chains reach.
    gram = analog @ analog.conj().mT.astype(complex) + _LOADING * analog.shape[-1] * np.eye(chains)
    mixing = np.linalg.inv(np.linalg.cholesky(gram))
    analog, mixing, basis = (like(each, scene.channels) for each in (analog, mixing, mixing @ analog))
    adjoint = basis.conj().mT
    reached = scene._replace(channels=scene.channels @ adjoint, target=scene.target @ adjoint)
    beams = composer.action(reached, plan, "digital", revise and (lambda tried: revise(tried @ basis)), version)
    return hybrid.hybrid_action(analog, as_complex(beams, scene.num_devices, chains) @ mixing)


def _analog(scene: Scene, plan: np.ndarray, chains: int, bits: int | None, version: int) -> np.ndarray:
    wanted = as_complex(composer.action(scene, plan, "digital", version=version), scene.num_devices, -1)
    if chains > scene.num_devices + 1:
        return hybrid.factor(wanted, chains, bits, _FACTORING_ROUNDS)
    # A lone spare chain is best spent on the steering vector, which has constant modulus.
    steering = scene.target[..., :1, :]
    rest = hybrid.factor(wanted - scene.echoes(wanted)[..., :1] * steering, chains - 1, bits, _FACTORING_ROUNDS)
    return np.concatenate([rest, hybrid.nearest_shifters(steering, bits)], axis=-2, dtype=rest.dtype)


def _one_chain_each(scene: Scene, plan: Array, bits: int | None, version: int) -> Array:
    """The digital stage lets each device hear what it did before any rounding."""
    beams = decode_euler(composer.action(scene, plan, "euler", version=version), scene.num_devices, 1.0)
    analog, channels = hybrid.nearest_shifters(to_numpy(beams), bits), to_numpy(scene.channels)
    inverse = np.linalg.inv(analog @ channels.conj().mT + _LOADING * np.eye(scene.num_devices))
    restoring = like(channels.conj().mT @ inverse, beams)
    return hybrid.hybrid_action(like(analog, beams), beams @ restoring)
