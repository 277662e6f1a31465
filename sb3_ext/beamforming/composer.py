"""From a scene and a plan of six numbers a device to beams, on NumPy arrays or torch tensors.

Each device gets a regularised zero-forcing direction. On top come the parts of a and ȧ that no device
hears, in phase with the echo that is there already, with just the power that meets the sensing threshold.
Two small networks, shared across devices, make the plan: the first from the geometry, and the second revises
it from how the first one's beams stand to the thresholds.
"""

from collections.abc import Callable

from gym_iscpt import beams as beam_math
from gym_iscpt.physics import echo_information
from radio_gym.arrays import Array, namespace
from radio_gym.phy.precoding import energy, with_powers
from sb3_ext.beamforming import features
from sb3_ext.beamforming.scene import Directions, Scene

Network = Callable[[Array], Array]
"""From (batch, devices, features) to a plan: (batch, devices, PLAN_SIZE)."""

PLAN_SIZE = 6
# A plan of zeros gives equal powers that just meet the thresholds.
_POWER, _HARVEST_MARGIN, _SENSING_MARGIN, _DIRECT, _SLOPE, _SOFTNESS = range(PLAN_SIZE)
FIRST_FEATURES = features.GEOMETRY_SIZE
SECOND_FEATURES = features.GEOMETRY_SIZE + features.STANDING_SIZE + PLAN_SIZE

_PLAN_LIMIT = 4
"""A plan's entries are logarithms, and are kept within this, so that no factor vanishes or overflows."""
_MARGIN_STEP = 0.2
"""A margin of 1 in the plan raises its threshold by e^0.2, or 22%. Useful margins are a few percent."""
_HARD_NULLS = 1e-5
"""The softness at which the geometry is judged: just enough for float32 to invert two equal channels."""
_LOG_SOFTNESS_MIDDLE, _LOG_SOFTNESS_SPAN = -5, 7
"""The plan's softness runs from e⁻¹², a perfect null, to e², nearly none."""
_LEAST_SERVING_POWER = 0.1
"""The first guess leaves the devices at least this share, however much sensing needs."""
_MODULUS_ROUNDS = 7
"""Rounds of the projection onto constant modulus. Each costs time in every step and every gradient."""
_LEAST_EULER_SHARE = 1e-3
"""Of an equal share. The Euler action's logits reach no further down."""
_MOST_FOR_FLOORS = 0.999
"""Floors that together exceed the budget are scaled to this, which leaves the plan's powers a gradient."""
_LOWEST_SINE, _HIGHEST_SINE = -0.9999, 0.98
"""The arcsine's gradient is infinite at ±1, and near the top much more power adds hardly any information."""
# Each of these keeps a division, a root or a phase defined where its quantity is zero.
_LEAST_ECHO, _LEAST_CROSS_TERM, _LEAST_SHARE, _LEAST_POWER, _LEAST_COSINE_SQUARED = 1e-5, 1e-6, 1e-8, 1e-20, 1e-4


def act(scene: Scene, first: Network, second: Network, action_mode: str) -> Array:
    """The ``"digital"`` or ``"euler"`` action, (..., size), for the plan that the two networks make."""
    xp = namespace(scene.noise)
    geometry = features.geometry(scene, Directions(scene, _HARD_NULLS))
    plan = first(geometry)
    # Interference costs rate, but letting some through spares power, and it can be harvested.
    softness = xp.exp(_LOG_SOFTNESS_SPAN * xp.tanh(plan[..., _SOFTNESS] / 2) + _LOG_SOFTNESS_MIDDLE)
    directions = Directions(scene, softness)
    beams, serving_power = compose(scene, directions, plan, xp.maximum(1 - scene.sensing_need, _LEAST_SERVING_POWER))

    def revision(tried: Array) -> Array:
        return second(xp.concat([geometry, features.standing(scene, tried), plan], axis=-1))

    if action_mode == "digital":
        return beam_math.digital_action(compose(scene, directions, plan + revision(beams), serving_power)[0])
    entries = beam_math.constant_modulus(beams, scene.channels, scene.target, _MODULUS_ROUNDS)
    powers = energy(beams)
    logits = xp.log(scene.num_devices * powers + _LEAST_EULER_SHARE)
    logits = logits + revision(with_powers(entries, powers))[..., _POWER]
    return beam_math.euler_action(entries, _bounded(logits, beam_math.LOGIT_SCALE))


def compose(scene: Scene, directions: Directions, plan: Array, serving_power: Array) -> tuple[Array, Array]:
    """Beams (..., K, Nt) of total power 1, and the share (..., 1) of it that serves the devices.

    :param plan: (..., K, PLAN_SIZE).
    :param serving_power: a guess at that share, on which the devices' floors depend.
    """
    xp, plan = namespace(plan), _bounded(plan, _PLAN_LIMIT)
    floors = scene.harvest_need * xp.exp(_MARGIN_STEP * plan[..., _HARVEST_MARGIN]) / (directions.kept * serving_power)
    amplitudes = _lifted(beam_math.softmax(plan[..., _POWER]), floors)[..., None] ** 0.5
    echoes = amplitudes * directions.echoes
    # Only the part of the ȧ echo that is orthogonal to the a echo tells the angle.
    direct, slope = echoes[..., 0] + _LEAST_ECHO, echoes[..., 1]
    residual = slope - direct * ((direct.conj() * slope).sum(-1) / energy(direct))[..., None]
    weights = xp.stack([direct, residual], axis=-1) * xp.exp(plan[..., _DIRECT : _SLOPE + 1])
    sensing = _total_one(weights @ directions.sensing)
    wanted = scene.sensing_need[..., 0] * xp.exp(_MARGIN_STEP / scene.num_devices * plan[..., _SENSING_MARGIN].sum(-1))
    turn = _least_turn(echoes, scene.echoes(sensing), wanted)[..., None, None]
    cosine = xp.cos(turn)
    beams = _total_one(cosine * amplitudes * directions.serving + xp.sin(turn) * sensing)
    return beams, cosine[..., 0] ** 2 + _LEAST_COSINE_SQUARED


def _bounded(values: Array, limit: float) -> Array:
    return limit * namespace(values).tanh(values / limit)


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


def _lifted(shares: Array, floors: Array) -> Array:
    """Shares raised to their floors, at the cost of those that have some to spare."""
    xp = namespace(shares)
    floors = floors / xp.maximum(floors.sum(-1)[..., None] / _MOST_FOR_FLOORS, 1.0)
    spare = xp.maximum(shares - floors, 0.0)
    return floors + spare * ((1 - floors.sum(-1)) / spare.sum(-1))[..., None] + _LEAST_SHARE
