"""The equations of one slot, on floats, NumPy arrays or torch tensors with any leading axes.

Symbols: E battery (J), T slot length (s), h harvested power (W), g SINR per watt, β time share,
p transmit power (W), S energy surplus (J). Numbers in brackets are the paper's equations.
"""

import math
from dataclasses import dataclass

import numpy as np

from radio_gym.arrays import Array, namespace

TINY = 1e-100
"""Added to denominators, so that the formulas and their gradients take their limits at zero."""

_LOG_SCALE = 3.5
_LOG_SPAN = math.expm1(2 * _LOG_SCALE)


@dataclass(frozen=True, slots=True)
class Device:
    """The limits of the secondary device."""

    slot_s: float
    max_power_w: float
    capacity_j: float


def sinr_per_watt(gain_sb: Array, gain_pb: Array, primary_power_w: float, noise_w: float) -> Array:
    """g: the secondary is decoded first, with the primary as noise."""
    return gain_sb / (noise_w + primary_power_w * gain_pb)


def primary_rate(gain_pb: np.ndarray, primary_power_w: float, noise_w: float) -> np.ndarray:
    """ln(1 + P·gain_pb/noise), in nats: the secondary has been decoded and cancelled."""
    return np.log1p(primary_power_w / noise_w * gain_pb)


def best_power(harvest_w: np.ndarray, sinr_per_w: np.ndarray) -> np.ndarray:
    """p* = (exp(1 + W₀((h·g − 1)/e)) − 1) / g: the best power when only the surplus is fixed.

    u = 1 + W₀(…) solves (u − 1)·eᵘ + 1 = h·g. Newton's method on that form keeps its precision near
    W₀'s branch point, and takes a tenth of the time of SciPy's complex Lambert W.
    """
    x = harvest_w * sinr_per_w
    clear = np.maximum(x, 1e-6)
    u, rest = np.log1p(np.sqrt(2 * clear) + clear / (3 + np.log1p(clear))), 1 - clear
    for _ in range(5):
        u -= 1 + (rest * np.exp(-u) - 1) / u
    return np.where(x < 1e-6, np.sqrt(2 * x) + x / 3, np.expm1(u)) / (sinr_per_w + TINY)


def spend_share(action: Array, log_scale: bool) -> Array:
    """1 − ε for an action in [-1, 1]. The log scale gives most of its range to ε near 1."""
    if log_scale:
        return namespace(action).expm1(_LOG_SCALE * (1 - action)) / _LOG_SPAN
    return (1 - action) / 2


def spend_action(share: np.ndarray, log_scale: bool) -> np.ndarray:
    """The inverse of :func:`spend_share`."""
    return 1 - np.log1p(share * _LOG_SPAN) / _LOG_SCALE if log_scale else 1 - 2 * share


def surplus_range(device: Device, battery_j: Array, harvest_w: Array) -> tuple[Array, Array]:
    """The most that the battery can lose and gain in the slot, both positive [25, 26]."""
    xp = namespace(battery_j)
    loss = xp.minimum(battery_j, device.slot_s * device.max_power_w)
    return loss, xp.minimum(device.capacity_j - battery_j, device.slot_s * harvest_w)


def allocate(
    device: Device, battery_j: Array, harvest_w: Array, power_w: Array, surplus_j: Array
) -> tuple[Array, Array]:
    """The β [19] and p [20] that give the highest rate for a surplus; ``power_w`` is min(p*, P_max)."""
    xp = namespace(battery_j)
    budget_w = harvest_w - surplus_j / device.slot_s
    floor_w = harvest_w + TINY
    # Energy harvested in this slot cannot be spent in it, which may force a longer, weaker burst.
    least = (budget_w - battery_j / device.slot_s) / floor_w
    share = xp.minimum(xp.maximum(xp.maximum(budget_w / (floor_w + power_w), least), 0.0), 1.0)
    power = (budget_w - share * harvest_w) / (share + TINY)
    return share, xp.minimum(xp.maximum(power, 0.0), device.max_power_w)


def affordable_share(device: Device, battery_j: Array, share: Array, power_w: Array) -> Array:
    """β cut so that β·T·p ≤ E."""
    return namespace(battery_j).minimum(share, (battery_j + TINY) / (device.slot_s * power_w + TINY))


def within_limits(device: Device, battery_j: Array, share: Array, power_w: Array) -> tuple[Array, Array]:
    """Any β and p, cut to 0 ≤ p ≤ P_max, 0 ≤ β ≤ 1 and β·T·p ≤ E. Either may be one number for all episodes."""
    xp, zero = namespace(battery_j), 0 * battery_j
    power_w = xp.minimum(xp.maximum(zero + power_w, 0.0), device.max_power_w)
    return affordable_share(device, battery_j, xp.minimum(xp.maximum(zero + share, 0.0), 1.0), power_w), power_w


def settle(
    device: Device, battery_j: Array, harvest_w: Array, sinr_per_w: Array, share: Array, power_w: Array
) -> tuple[Array, Array, Array, Array]:
    """The rate in nats [3], the energy harvested and consumed, and the next battery level [2]."""
    xp = namespace(battery_j)
    airtime_s = share * device.slot_s
    harvested_j = (device.slot_s - airtime_s) * harvest_w
    consumed_j = xp.minimum(airtime_s * power_w, battery_j)
    next_j = xp.minimum(battery_j - consumed_j + harvested_j, device.capacity_j)
    return share * xp.log1p(power_w * sinr_per_w), harvested_j, consumed_j, next_j
