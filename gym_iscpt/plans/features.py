"""What a plan is made from, a row a device.

Each is shifted and stretched to lie mostly within ±1. Saved weights expect exactly these numbers.
"""

from gym_iscpt.physics import echo_information
from gym_iscpt.plans.scene import Directions, Scene
from radio_gym.arrays import Array, namespace
from radio_gym.phy.precoding import energy, sinr

GEOMETRY_SIZE = 11
STANDING_SIZE = 5

_HARD_NULLS = 1e-5
"""The softness at which the geometry is judged: just enough for float32 to invert two equal channels."""
_NO_HARVEST_NEED = 0.02
"""Added to a device's need over its equal share, so that the logarithm of no need at all reads −2."""
_HARVEST_LOG_SPAN = 2
"""That need mostly lies between e⁻² and e²."""
_NOISE_LOG_SPAN = 5
"""The noise over an equal share mostly lies between e⁻¹⁰ and 1."""
_ERROR_GAIN = 10
"""The amplitude that leaks through the error is mostly below a tenth."""
_ECHO_GAIN = 3
"""A serving direction's echo is mostly below a third."""
_MOST_NEED = 2.0
"""Twice the budget is as hopeless as more."""
_USUAL_TOTAL_NEED = 0.5
"""Devices and target together mostly need between half the budget and one and a half."""

_NO_NEED = 1e-4
"""Stands in for the need of a constraint that is switched off."""
_SINR_ROOT, _POWER_ROOT = 0.1, 0.25
"""SINR and power range over many decades, where harvest and sensing matter only near their thresholds."""
_ROOT_FLOOR, _LOG_FLOOR = 1e-6, 0.01
"""Roots and logarithms have no finite gradient at zero."""
_SHARPNESS = 3
"""A ratio of 1.4 to its threshold already reads 0.8."""


def geometry(scene: Scene) -> Array:
    """(..., K, GEOMETRY_SIZE): what each device needs and how it lies, and the same for the target."""
    directions = Directions(scene, _HARD_NULLS)
    xp, count, kept = namespace(scene.noise), scene.num_devices, directions.kept
    harvest_need, sinr_need = scene.harvest_need / kept, scene.min_sinr * scene.noise / kept
    devices_need = xp.minimum(xp.maximum(harvest_need, sinr_need), _MOST_NEED).sum(-1)[..., None]
    total_need = xp.minimum(devices_need + scene.sensing_need, _MOST_NEED)
    own = [
        xp.log(count * harvest_need + _NO_HARVEST_NEED) / _HARVEST_LOG_SPAN,
        xp.tanh(count * sinr_need),
        xp.log(count * scene.noise) / _NOISE_LOG_SPAN + 1,
        _ERROR_GAIN * (count * scene.error) ** 0.5,
        _centred(kept),
    ]
    sensing_kept = scene.echoes(directions.sensing).diagonal(0, -2, -1).real
    shared = _centred(xp.concat([scene.sensing_need, total_need - _USUAL_TOTAL_NEED, sensing_kept], axis=-1))
    for_each_device = shared[..., None, :] + 0 * kept[..., None]
    return xp.concat([xp.stack(own, axis=-1), _ECHO_GAIN * abs(directions.echoes), for_each_device], axis=-1)


def standing(scene: Scene, beams: Array) -> Array:
    """(..., K, STANDING_SIZE): how ``beams`` of total power 1 stand to each threshold, and to equal shares."""
    xp, count = namespace(scene.noise), scene.num_devices
    heard = scene.channels @ beams.conj().mT
    received = energy(heard)
    ratios = [
        received / (scene.harvest_need + _NO_NEED),
        echo_information(scene.echoes(beams).mT)[..., None] / (scene.sensing_need + _NO_NEED) + 0 * received,
        (sinr(heard, scene.noise) / (scene.min_sinr + _NO_NEED) + _ROOT_FLOOR) ** _SINR_ROOT,
        (count * received + _ROOT_FLOOR) ** _POWER_ROOT,
        (count * energy(beams) + _ROOT_FLOOR) ** _POWER_ROOT,
    ]
    return xp.tanh(_SHARPNESS * xp.log(xp.stack(ratios, axis=-1) + _LOG_FLOOR))


def _centred(shares: Array) -> Array:
    """From [0, 1] to [−1, 1]."""
    return 2 * shares - 1
