"""The equations of one slot, on floats, NumPy arrays or torch tensors with any leading axes.

Symbols: E battery (J), T slot length (s), h harvested power (W), g SINR per watt, β time share,
p transmit power (W), P_c circuit power (W), S energy surplus (J), P the primary's power (W), ξ the share of the
secondary's signal that its cancellation leaves. Numbers in brackets are the paper's equations.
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
    circuit_power_w: float = 0.0


@dataclass(slots=True)
class Links:
    """All that follows from the channel alone."""

    gain_sb: Array
    gain_pb: Array
    gain_ps: Array
    primary_rate: Array
    """While the secondary is silent."""
    sinr_per_w: Array
    harvest_w: Array
    power_cap_w: Array
    """P_max, or less where the primary's floor asks for it."""
    share_cap: Array
    """1, or 0 where no power is allowed, so that the circuit stays off."""
    best_power_w: Array
    """The best p when time spent sending is time not spent harvesting."""
    thrifty_power_w: Array
    """The best p when only the battery limits the burst: the most nats a joule."""


def sinr_per_watt(gain_sb: Array, gain_pb: Array, primary_power_w: float, noise_w: float) -> Array:
    """g: the secondary is decoded first, with the primary as noise."""
    return gain_sb / (noise_w + primary_power_w * gain_pb)


def primary_sinr(gain_pb: Array, leak_w: Array, primary_power_w: float, noise_w: float) -> Array:
    """P·gain_pb/(noise + leak), where ``leak_w`` = ξ·p·gain_sb is what is left of the secondary's signal."""
    return primary_power_w * gain_pb / (noise_w + leak_w)


def protecting_power(snr: np.ndarray, leak_per_w: np.ndarray, min_sinr: float, noise_w: float) -> np.ndarray:
    """The highest p at which a primary with this ``snr`` keeps ``min_sinr``, or 0 if it misses that anyway."""
    return np.maximum(snr / min_sinr - 1, 0) * noise_w / (leak_per_w + TINY)


def best_power(harvest_w: np.ndarray | float, sinr_per_w: np.ndarray) -> np.ndarray:
    """p* = (exp(1 + W₀((h·g − 1)/e)) − 1) / g: the best power when only the surplus is fixed.

    It maximises ln(1 + p·g)/(p + h), so ``harvest_w`` stands for all that sending costs besides p.
    u = 1 + W₀(…) solves (u − 1)·eᵘ + 1 = h·g. Newton's method on that form keeps its precision near
    W₀'s branch point, and takes a tenth of the time of SciPy's complex Lambert W.
    """
    x = harvest_w * sinr_per_w
    clear = np.maximum(x, 1e-6)
    u, rest = np.log1p(np.sqrt(2 * clear) + clear / (3 + np.log1p(clear))), 1 - clear
    for _ in range(5):
        u -= 1 + (rest * np.exp(-u) - 1) / u
    return np.where(x < 1e-6, np.sqrt(2 * x) + x / 3, np.expm1(u)) / (sinr_per_w + TINY)


def powers(
    device: Device, harvest_w: np.ndarray, sinr_per_w: np.ndarray, allowed_w: np.ndarray | float
) -> list[np.ndarray]:
    """The last four fields of :class:`Links`, where the primary allows the power ``allowed_w``."""
    circuit_w, cap_w = device.circuit_power_w, np.minimum(allowed_w, np.full_like(harvest_w, device.max_power_w))
    best_w = best_power(harvest_w + circuit_w, sinr_per_w)
    thrifty_w = best_power(circuit_w, sinr_per_w) if circuit_w else 0.0
    return [cap_w, np.sign(cap_w), np.minimum(best_w, cap_w), np.minimum(thrifty_w, cap_w)]


def spend_share(action: Array, log_scale: bool) -> Array:
    """1 − ε for an action in [-1, 1]. The log scale gives most of its range to ε near 1."""
    if log_scale:
        return namespace(action).expm1(_LOG_SCALE * (1 - action)) / _LOG_SPAN
    return (1 - action) / 2


def spend_action(share: np.ndarray, log_scale: bool) -> np.ndarray:
    """The inverse of :func:`spend_share`."""
    return 1 - np.log1p(share * _LOG_SPAN) / _LOG_SCALE if log_scale else 1 - 2 * share


def surplus_range(device: Device, links: Links, battery_j: Array) -> tuple[Array, Array]:
    """The most that the battery can lose and gain in the slot, both positive [25, 26]."""
    xp = namespace(battery_j)
    loss = xp.minimum(battery_j, device.slot_s * (links.power_cap_w + device.circuit_power_w))
    return loss, xp.minimum(device.capacity_j - battery_j, device.slot_s * links.harvest_w)


def allocate(device: Device, links: Links, battery_j: Array, surplus_j: Array, power_w: Array) -> tuple[Array, Array]:
    """The β [19] and p [20] with the highest rate for a surplus of at least S, if ``power_w`` is ``best_power_w``.

    Two budgets limit the burst: β·(p + P_c + h) ≤ h − S/T for the surplus, and β·(p + P_c) ≤ E/T for the battery.
    The rate is concave, so the best β is that of one budget alone, or the one at which both are used up.
    """
    xp, harvest_w, circuit_w = namespace(battery_j), links.harvest_w, device.circuit_power_w
    budget_w, stored_w = harvest_w - surplus_j / device.slot_s, battery_j / device.slot_s
    # Energy harvested in this slot cannot be spent in it, which may force a longer, weaker burst.
    using_both = (budget_w - stored_w) / (harvest_w + TINY)
    share = xp.maximum(budget_w / (harvest_w + power_w + (circuit_w + TINY)), using_both)
    share = xp.minimum(xp.maximum(share, 0.0), links.share_cap)
    if circuit_w:
        # A still weaker burst would lose more in the circuit than it gains, so the surplus is left above S.
        share = affordable_share(device, battery_j, share, xp.minimum(links.thrifty_power_w, power_w))
        radiated_w = xp.minimum(budget_w - share * harvest_w, stored_w) - share * circuit_w
    else:
        radiated_w = budget_w - share * harvest_w
    return share, xp.minimum(xp.maximum(radiated_w / (share + TINY), 0.0), links.power_cap_w)


def affordable_share(device: Device, battery_j: Array, share: Array, power_w: Array) -> Array:
    """β cut so that β·T·(p + P_c) ≤ E."""
    whole_slot_j = device.slot_s * (power_w + device.circuit_power_w)
    return namespace(battery_j).minimum(share, (battery_j + TINY) / (whole_slot_j + TINY))


def within_limits(device: Device, battery_j: Array, share: Array, power_w: Array) -> tuple[Array, Array]:
    """Any β and p, cut to 0 ≤ p ≤ P_max, 0 ≤ β ≤ 1 and what the battery affords. Either may be a plain number."""
    xp, zero = namespace(battery_j), 0 * battery_j
    power_w = xp.minimum(xp.maximum(zero + power_w, 0.0), device.max_power_w)
    return affordable_share(device, battery_j, xp.minimum(xp.maximum(zero + share, 0.0), 1.0), power_w), power_w


def settle(
    device: Device, links: Links, battery_j: Array, share: Array, power_w: Array
) -> tuple[Array, Array, Array, Array]:
    """The rate in nats [3], the energy harvested and consumed, and the next battery level [2]."""
    xp = namespace(battery_j)
    airtime_s = share * device.slot_s
    harvested_j = (device.slot_s - airtime_s) * links.harvest_w
    consumed_j = xp.minimum(airtime_s * (power_w + device.circuit_power_w), battery_j)
    next_j = xp.minimum(battery_j - consumed_j + harvested_j, device.capacity_j)
    return share * xp.log1p(power_w * links.sinr_per_w), harvested_j, consumed_j, next_j
