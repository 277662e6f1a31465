"""Digital beams from a plan.

Each device gets a regularised zero-forcing direction. On top come the parts of a and ȧ that no device
hears, in phase with the echo that is there already, with just the power that meets the sensing threshold.
"""

from gym_iscpt.beams import softmax
from gym_iscpt.physics import echo_information
from gym_iscpt.plans.plan import (
    DIRECT,
    HARVEST_MARGIN,
    MARGIN_STEP,
    POWER,
    SENSING_MARGIN,
    SLOPE,
    bounded,
    lifted,
    sensing_margin,
)
from gym_iscpt.plans.scene import Directions, Scene
from radio_gym.arrays import Array, namespace
from radio_gym.phy.precoding import energy

_LEAST_SERVING_POWER = 0.1
"""The first guess leaves the devices at least this share, however much sensing needs."""
_LOWEST_SINE, _HIGHEST_SINE = -0.9999, 0.98
"""The arcsine's gradient is infinite at ±1, and near the top much more power adds hardly any information."""
# Each of these keeps a division, a root or a phase defined where its quantity is zero.
_LEAST_ECHO, _LEAST_CROSS_TERM, _LEAST_POWER, _LEAST_COSINE_SQUARED = 1e-5, 1e-6, 1e-20, 1e-4


def compose(
    scene: Scene, directions: Directions, plan: Array, serving_power: Array = None, exact: bool = True
) -> tuple[Array, Array]:
    """Beams (..., K, Nt) of total power 1, and the share (..., 1) of it that serves the devices.

    :param plan: (..., K, PLAN_SIZE).
    :param serving_power: a guess at that share, on which the devices' floors depend. By default, what sensing leaves.
    :param exact: never aim below the sensing threshold, and correct the aim by what the beams achieve. The composer's
        first two versions did neither.
    """
    xp, plan = namespace(plan), bounded(plan)
    if serving_power is None:
        serving_power = xp.maximum(1 - scene.sensing_need, _LEAST_SERVING_POWER)
    floors = scene.harvest_need * xp.exp(MARGIN_STEP * plan[..., HARVEST_MARGIN]) / (directions.kept * serving_power)
    amplitudes = lifted(softmax(plan[..., POWER]), floors)[..., None] ** 0.5
    echoes = amplitudes * directions.echoes
    # Only the part of the ȧ echo that is orthogonal to the a echo tells the angle.
    direct, slope = echoes[..., 0] + _LEAST_ECHO, echoes[..., 1]
    residual = slope - direct * ((direct.conj() * slope).sum(-1) / energy(direct))[..., None]
    weights = xp.stack([direct, residual], axis=-1) * xp.exp(plan[..., DIRECT : SLOPE + 1])
    sensing = _total_one(weights @ directions.sensing)

    def turned(aim: Array) -> tuple[Array, Array]:
        turn = _least_turn(echoes, scene.echoes(sensing), aim)[..., None, None]
        cosine = xp.cos(turn)
        return _total_one(cosine * amplitudes * directions.serving + xp.sin(turn) * sensing), cosine

    margin = sensing_margin(plan)[..., 0] if exact else xp.exp(MARGIN_STEP * plan[..., SENSING_MARGIN].mean(-1))
    wanted = scene.sensing_need[..., 0] * margin
    beams, cosine = turned(wanted)
    if exact:
        beams, cosine = turned(2 * wanted - echo_information(scene.echoes(beams).mT))
    return beams, cosine[..., 0] ** 2 + _LEAST_COSINE_SQUARED


def _total_one(beams: Array) -> Array:
    return beams * ((energy(beams).sum(-1) + _LEAST_POWER) ** -0.5)[..., None, None]


def _least_turn(serving: Array, sensing: Array, wanted: Array) -> Array:
    """The least t at which the echoes cos t·serving + sin t·sensing hold the wanted information.

    The information is close to a quadratic form in (cos t, sin t), which three values determine.
    """
    xp = namespace(wanted)
    alone, aimed, both = echo_information(xp.stack([serving, sensing, serving + sensing]).mT)
    middle, half = (aimed + alone) / 2, (aimed - alone) / 2
    cross = xp.maximum(both / 2 - middle, _LEAST_CROSS_TERM)
    sine = xp.minimum(xp.maximum((wanted - middle) / (cross**2 + half**2) ** 0.5, _LOWEST_SINE), _HIGHEST_SINE)
    return xp.maximum((xp.asin(sine) + xp.atan2(half, cross)) / 2, 0.0)
