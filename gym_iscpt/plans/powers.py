"""Powers for beams whose directions are settled. A gain is the share of its best power that a device gets."""

import numpy as np

from gym_iscpt.beams import softmax
from gym_iscpt.plans import plan as plans
from gym_iscpt.plans.scene import Scene
from radio_gym.arrays import Array, like, namespace, to_numpy

_ERROR_HEADROOM = 4.0
"""The leak through the channel's error is at worst exponential, and so within this many means in 98% of slots."""
_INTERFERENCE_HEADROOM = 1.2
"""The SINR then holds even where all floors must be scaled down."""
_LEAST_GAIN = 0.02
"""A carrier's margin grows as the root of its gain falls, down to this gain."""
_LOGISTIC_AS_NORMAL = 1.7
"""The logistic function of 1.7·z is within 0.01 of the normal distribution function of z."""
_LEAST_SHAKE = 0.003
"""Even with perfect CSI, an amplitude is taken to be uncertain by this share."""
_SENSING_RISK = 200.0
"""A choice that lacks 1% of the sensing is rated e⁻² as likely to succeed."""
_MOST_OF_SPARE, _MOST_OF_FLOORS = 0.999, 0.25
"""What sensing may take. Further below their floors the devices would miss for certain, so nothing would be gained."""
SMALL = 1e-6
"""Keeps a division or a logarithm defined where its quantity is zero."""


class Wishes:
    """What a plan asks of a scene: ``shares`` of the power (..., K), and ``sensing`` with its margin (..., 1)."""

    def __init__(self, scene: Scene, plan: Array) -> None:
        plan = plans.bounded(plan)
        self.shares = softmax(plan[..., plans.POWER])
        self.sensing = scene.sensing_need * plans.sensing_margin(plan)
        self._scene, self._margins = scene, plans.MARGIN_STEP * plan[..., plans.HARVEST_MARGIN]

    def floors(self, gains: Array, interference: Array = 0.0) -> Array:
        """(..., K): the power that each beam needs for its device's harvest and SINR, if it delivers ``gains``."""
        xp, scene = namespace(gains), self._scene
        # The channel's error shakes a device's signal the more, the less of the beam is meant for it.
        margins = xp.exp(self._margins * (gains + _LEAST_GAIN) ** -0.5)
        unwanted = scene.noise + (_ERROR_HEADROOM - 1) * scene.error + interference * _INTERFERENCE_HEADROOM
        return xp.maximum(scene.harvest_need * margins - interference, scene.min_sinr * unwanted) / (gains + SMALL)

    def merit(
        self, powers: np.ndarray, gains: np.ndarray, sensing: np.ndarray, interference: Array = 0.0
    ) -> np.ndarray:
        """(...): the logarithm of the weighted rate times the chance that every threshold is met."""
        scene, signals = self._scene, powers * gains
        rate = (self.shares * np.log1p(signals / (scene.noise + interference + SMALL))).sum(-1)
        for_harvest = np.sqrt(signals + interference) - np.sqrt(scene.harvest_need)
        for_sinr = np.sqrt(signals) - np.sqrt(scene.min_sinr * (scene.noise + interference))
        shake = np.sqrt(scene.error * powers / 2) + _LEAST_SHAKE * np.sqrt(signals) + SMALL
        deviations = np.minimum(for_harvest, for_sinr) / shake
        sensed = ((powers * sensing).sum(-1) + SMALL) / (self.sensing[..., 0] + SMALL)
        risk = np.logaddexp(0, -_LOGISTIC_AS_NORMAL * deviations).sum(-1) + _SENSING_RISK * (1 - sensed).clip(0)
        return np.log(rate + SMALL) - risk


def echo_fit(direct: Array, slope: Array, powers: Array) -> Array:
    """(..., 1): the multiple of the beams' responses at a that comes nearest to those at ȧ, at these ``powers``."""
    weighted = powers * direct.conj()
    return ((weighted * slope).sum(-1) / ((weighted * direct).real.sum(-1) + SMALL))[..., None]


def information(direct: Array, slope: Array, powers: Array) -> Array:
    """(..., K): the sensing that a unit of each beam's power gives near ``powers``, from its responses at a and ȧ.

    Only the part of the ȧ echo that is orthogonal to the a echo tells the angle.
    """
    residual = slope - direct * echo_fit(direct, slope, powers)
    return (direct * direct.conj() + residual * residual.conj()).real


def shared_out(shares: Array, floors: Array, sensing: Array, wanted: Array) -> Array:
    """Powers (..., K) near ``shares`` and above ``floors``, whose products with ``sensing`` add up to ``wanted``.

    The beam that senses most first takes what the others have to spare. Then it takes from their floors, since a device
    may still meet its threshold by luck, and sensing cannot.
    """
    xp, floors = namespace(shares), plans.affordable(floors)
    powers = plans.lifted(shares, floors)
    taker = like(np.eye(shares.shape[-1])[to_numpy(sensing).argmax(-1)], shares)
    for goal, most in ((floors + (1 - floors.sum(-1))[..., None] * taker, _MOST_OF_SPARE), (taker, _MOST_OF_FLOORS)):
        missing = wanted[..., 0] - (powers * sensing).sum(-1)
        on_offer = xp.maximum(((goal - powers) * sensing).sum(-1), SMALL)
        powers = powers + (missing / on_offer).clip(0, most)[..., None] * (goal - powers)
    return powers
