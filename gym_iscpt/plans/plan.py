"""What a plan's six numbers a device mean. Each is a logarithm, and zeros give equal powers and little margin."""

from radio_gym.arrays import Array, namespace

PLAN_SIZE = 6
POWER, HARVEST_MARGIN, SENSING_MARGIN, DIRECT, SLOPE, SOFTNESS = range(PLAN_SIZE)

PLAN_LIMIT = 4
"""A plan's entries are kept within this, so that no factor vanishes or overflows."""
MARGIN_STEP = 0.2
"""A margin of 1 in the plan raises its threshold by e^0.2, or 22%. Useful margins are a few percent."""
_MARGIN_SHARPNESS = 4.0
"""A sensing margin below zero would miss for certain, so the plan's is a softplus of this sharpness."""
_LOG_SOFTNESS_MIDDLE, _LOG_SOFTNESS_SPAN = -5, 7
"""The plan's softness runs from e⁻¹², a perfect null, to e², nearly none."""
_MOST_FOR_FLOORS = 0.999
"""Floors that together exceed the budget are scaled to this, which leaves the plan's powers a gradient."""
_LEAST_SHARE = 1e-8
"""Keeps the root of a share differentiable."""


def bounded(values: Array, limit: float = PLAN_LIMIT) -> Array:
    """``values`` squashed smoothly into ±``limit``."""
    return limit * namespace(values).tanh(values / limit)


def softness(plan: Array) -> Array:
    """(..., K): the regularisation of each null. Interference costs rate, but it spares power and can be harvested."""
    xp = namespace(plan)
    return xp.exp(_LOG_SOFTNESS_SPAN * xp.tanh(plan[..., SOFTNESS] / 2) + _LOG_SOFTNESS_MIDDLE)


def sensing_margin(plan: Array) -> Array:
    """(..., 1): the factor, above 1, by which a bounded plan raises the need for sensing."""
    xp = namespace(plan)
    margin = xp.log1p(xp.exp(_MARGIN_SHARPNESS * plan[..., SENSING_MARGIN].mean(-1))) / _MARGIN_SHARPNESS
    return xp.exp(MARGIN_STEP * margin)[..., None]


def affordable(floors: Array) -> Array:
    """Least shares of the power (..., K), scaled down if they exceed the budget."""
    return floors / namespace(floors).maximum(floors.sum(-1)[..., None] / _MOST_FOR_FLOORS, 1.0)


def lifted(shares: Array, floors: Array) -> Array:
    """Shares (..., K) raised to their floors, at the cost of those that have some to spare."""
    floors = affordable(floors)
    spare = namespace(shares).maximum(shares - floors, 0.0)
    return floors + spare * ((1 - floors.sum(-1)) / spare.sum(-1))[..., None] + _LEAST_SHARE
