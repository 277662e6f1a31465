"""How far each beam of constant modulus leans to the target.

A beam has the phases of (its serving direction) + ``leans``·(the parts of a and ȧ that no device hears).
"""

import numpy as np

from gym_iscpt.plans import plan as plans
from gym_iscpt.plans.carrier import choose_carrier
from gym_iscpt.plans.powers import SMALL, echo_fit, information
from gym_iscpt.plans.scene import Directions, Scene
from radio_gym.arrays import Array, like, namespace, to_numpy
from radio_gym.phy.precoding import TINY, energy, phases_of

_LEAN, _LEAN_STEP = 1.2, 0.25
"""A beam's response at the target is cheap to raise by so many times itself. A plan of 1 makes that e^0.25 more."""
_LEAST_WORTH = 1 / 3
"""A carrier that senses less than this for its power sets no useful price."""
_LEAST_COST = 0.02
"""A beam that senses more than its power is worth would otherwise turn away from its device."""


def first_leans(scene: Scene, plan: Array, directions: Directions) -> tuple[Array, Array]:
    """The carrier (batch, K), and leans (batch, K, 2): its turn to a, and for the others what the plan says."""
    xp = namespace(plan)
    leans = _LEAN * xp.exp(_LEAN_STEP * plans.bounded(plan[..., plans.DIRECT : plans.SLOPE + 1])) * directions.echoes
    aim = phases_of(directions.echoes) * like(np.array([1.0, 0.0]), plan)
    aim = aim * ((energy(directions.sensing[..., :1, :]) + TINY) ** -0.5)[..., None]
    own, aimed = directions.serving + leans @ directions.sensing, aim @ directions.sensing
    # The choice is the best one, so a gradient through it would add little.
    choice = choose_carrier(scene.with_each(to_numpy), *map(to_numpy, (own, directions.serving, aimed, plan)))
    carrier, turn = (like(each, plan) for each in choice)
    return carrier, xp.where(carrier[..., None] > 0, xp.tan(turn)[..., None] * aim, leans)


def balanced_leans(
    leans: np.ndarray,
    carrier: np.ndarray,
    powers: np.ndarray,
    gains: np.ndarray,
    echoes: np.ndarray,
    serving_echoes: np.ndarray,
) -> np.ndarray:
    """New leans (batch, K, 2), at which all beams pay what the carrier does for sensing.

    If a unit of power is worth μ units of sensing, the best beam has the most gain g for its net cost μ − s, where s is
    its sensing. That holds whatever its device's rate is worth. Such a beam has the phases of (μ − s)/g·∇g + ∇s.

    :param leans: (batch, K, 2), those of the present beams.
    :param carrier: (batch, K), 1 among zeros.
    :param powers: (batch, K).
    :param gains: (batch, K), of the present beams, over those of their serving directions.
    :param echoes: (batch, K, 2), the present beams' responses at a and ȧ.
    :param serving_echoes: the same for their serving directions.
    """
    direct, slope = echoes[..., 0], echoes[..., 1]
    fit, sensing = echo_fit(direct, slope, powers), information(direct, slope, powers)
    residual = slope - fit * direct
    # ∇s is these multiples of a and ȧ. A part of it lies along the serving direction.
    pulls = np.stack([direct - fit.conj() * residual, residual], axis=-1)
    along = np.vecdot(serving_echoes, pulls).real
    amplitudes = np.sqrt(gains + SMALL)
    costs = (np.sqrt(energy(pulls) / (energy(leans) + SMALL)) - along).clip(0) * amplitudes
    worth = (carrier * (costs + sensing)).sum(-1, keepdims=True).clip(_LEAST_WORTH)
    return pulls / ((worth - sensing).clip(_LEAST_COST) / amplitudes + along.clip(0))[..., None]
