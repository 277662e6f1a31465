"""Hybrid beams from a plan.

The phase shifters come from a factorisation of the plan's digital beams. The composer then runs again on what the
chains can reach, which restores the nulls and the thresholds. A gradient passes only through that second run, so
rounded phases do not stop it.
"""

import numpy as np

from gym_iscpt import hybrid
from gym_iscpt.plans import composer
from gym_iscpt.plans.scene import Scene
from radio_gym.arrays import Array, as_complex, like, to_numpy

_FACTORING_ROUNDS = 8
_LOADING = 1e-5
"""Keeps the digital stage finite where rounding makes two chains alike."""


def action(
    scene: Scene, plan: Array, chains: int, bits: int | None, revise: composer.Revision | None, version: int
) -> Array:
    """The hybrid action (batch, size)."""
    devices, antennas = scene.channels.shape[-2:]
    wanted = composer.action(scene.with_each(to_numpy), to_numpy(plan), "digital", version=version)
    analog = hybrid.factor(as_complex(wanted, devices, antennas), chains, bits, _FACTORING_ROUNDS)
    # The rows of mixing @ analog are an orthonormal basis of what the chains reach.
    gram = analog @ analog.conj().mT.astype(complex) + _LOADING * antennas * np.eye(chains)
    mixing = np.linalg.inv(np.linalg.cholesky(gram))
    analog, mixing, basis = (like(each, scene.channels) for each in (analog, mixing, mixing @ analog))
    adjoint = basis.conj().mT
    reached = scene._replace(channels=scene.channels @ adjoint, target=scene.target @ adjoint)
    beams = composer.action(reached, plan, "digital", revise and (lambda tried: revise(tried @ basis)), version)
    return hybrid.hybrid_action(analog, as_complex(beams, devices, chains) @ mixing)
