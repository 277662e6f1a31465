"""The optimum of an episode whose channels are known in advance: a convex programme.

:func:`plan` formulates it, solves it, recovers a schedule through the env's physics, and verifies that schedule's
rate against the programme's value. The symbols are those of ``physics``, and e is the energy that a slot consumes.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from gym_ehsr import physics
from gym_ehsr.task import EHSRTask
from radio_gym import Episodes, convex

_LOW_RATE = 0.1
"""In nats. Where no slot can earn more, an exponential cone cannot tell ln(1 + x) from 0 well enough."""
_QUADRATURE_NODES = 3
"""Enough for ln(1 + x) to 8 digits at such rates."""
_FASTEST_REFILL = 1e6
"""A harvest of more batteries a slot than this counts as this many. That costs a millionth of the slot."""
_ACCURATE, _ACCEPTABLE = 1e-6, 1e-3
"""How far a schedule's rate may be from the programme's value: to stop trying, and to be returned at all."""


class Forecast(NamedTuple):
    """All that the planner knows of an episode. The arrays have a value a slot."""

    device: physics.Device
    battery_j: float
    """At the start."""
    sinr_per_w: np.ndarray
    harvest_w: np.ndarray


@dataclass(frozen=True)
class Plan:
    """The best play of an episode, a value a slot."""

    mean_rate: float
    """What the env's physics gives for it, in nats per channel use."""
    time_share: np.ndarray
    tx_power_w: np.ndarray
    battery_j: np.ndarray
    """At the end of each slot."""


def forecasts(episodes: Episodes) -> list[Forecast]:
    """The forecast of each episode of a batch."""
    task: Any = episodes.task
    if changes := sorted(task.changes_from(EHSRTask) - {"channel_model", "action_map"}):
        raise ValueError(f"The planner was written for EHSRTask as it stands, and this changes {', '.join(changes)}")
    links = task.schedule(episodes)
    slots = np.arange(episodes.horizon) % len(links.harvest_w)
    columns = zip(links.sinr_per_w.T, links.harvest_w.T, strict=True)
    return [Forecast(task.device, task.initial_battery_j, sinr[slots], harvest[slots]) for sinr, harvest in columns]


def plan_episodes(episodes: Episodes) -> list[Plan]:
    """The best play of each episode of a batch, from its first slot."""
    return [plan(forecast) for forecast in forecasts(episodes)]


def plan(forecast: Forecast) -> Plan:
    """Maximise the mean of β·ln(1 + g·e/(β·T)) over the time shares β and the consumed energies e."""
    units = _units(forecast)
    if units.rate == 0:
        return _recover(forecast, np.zeros(len(forecast.harvest_w)))
    problem, battery = _formulate(forecast, units)
    tried = []
    for value in convex.attempts(problem):
        found = _recover(forecast, battery.value * units.battery_j[1:])
        error = abs(found.mean_rate * len(forecast.harvest_w) / (value * units.rate) - 1)
        if error < _ACCURATE:
            return found
        if error < _ACCEPTABLE:
            tried.append(found)
    if not tried:
        raise RuntimeError(f"The solver found no optimum that the physics confirms (status: {problem.status})")
    return max(tried, key=lambda each: each.mean_rate)


class _Units(NamedTuple):
    """The most that each quantity can be. In these units the solver's numbers are near 1, at any scale."""

    battery_j: np.ndarray
    """The charge that can be of use: before each slot, and after the last."""
    consumed_j: np.ndarray
    rate: float
    """Of the best slot."""


def _units(forecast: Forecast) -> _Units:
    device, first_j, sinr_per_w, harvest_w = forecast
    peak_j = device.slot_s * device.max_power_w
    gathered_j = first_j + device.slot_s * np.concatenate([[0], harvest_w.cumsum()])
    battery_j = gathered_j.clip(max=min(device.capacity_j, len(harvest_w) * peak_j))
    consumed_j = battery_j[:-1].clip(max=peak_j)
    return _Units(battery_j, consumed_j, math.log1p((sinr_per_w * consumed_j).max() / device.slot_s))


def _formulate(forecast: Forecast, units: _Units) -> tuple[cp.Problem, cp.Variable]:
    """The programme for the total rate, and its variable for the battery at the end of each slot."""
    device = forecast.device
    share, consumed, battery = (cp.Variable(len(forecast.harvest_w), nonneg=True) for _ in range(3))
    before_j, after_j = units.battery_j[:-1] + physics.TINY, units.battery_j[1:] + physics.TINY
    left = cp.hstack([1, battery])[:-1] - cp.multiply(units.consumed_j / before_j, consumed)
    refill = (device.slot_s * forecast.harvest_w / after_j).clip(max=_FASTEST_REFILL)
    snr = forecast.sinr_per_w * units.consumed_j / device.slot_s
    rates, cones = (_low_rates if units.rate < _LOW_RATE else _rates)(snr, share, consumed, units.rate)
    constraints = [
        share <= 1,
        cp.multiply(units.consumed_j / (device.slot_s * device.max_power_w), consumed) <= share,
        left >= 0,
        battery <= cp.multiply(before_j / after_j, left) + cp.multiply(refill, 1 - share),
        battery <= 1,
    ]
    return cp.Problem(cp.Maximize(cp.sum(rates)), constraints + cones), battery


def _rates(snr: np.ndarray, share: cp.Variable, consumed: cp.Variable, unit: float) -> tuple[cp.Expression, list]:
    """β·ln(1 + snr·e/β)/unit. ln(1 + snr) is taken out of the relative entropy, which would span ten decades."""
    mixture = cp.multiply(1 / (1 + snr), share) + cp.multiply(snr / (1 + snr), consumed)
    return (cp.multiply(np.log1p(snr), share) - cp.rel_entr(share, mixture)) / unit, []


def _low_rates(snr: np.ndarray, share: cp.Variable, consumed: cp.Variable, unit: float) -> tuple[cp.Expression, list]:
    """The same by Gauss's quadrature of ln(1 + x) = x − ∫₀¹ t·x²/(1 + t·x) dt, with the cones that it needs."""
    nodes, weights = np.polynomial.legendre.leggauss(_QUADRATURE_NODES)
    useful, cones = consumed, []
    for node, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
        # loss·room ≥ t·snr·e², as a rotated cone.
        loss, room = cp.Variable(len(snr)), share + cp.multiply(node * snr, consumed)
        cones.append(cp.SOC(loss + room, cp.vstack([cp.multiply(2 * np.sqrt(node * snr), consumed), loss - room])))
        useful = useful - weight * loss
    return cp.multiply(snr / unit, useful), cones


def _recover(forecast: Forecast, targets_j: np.ndarray) -> Plan:
    """Steer the battery to each target with the env's own allocation, which is exact where the solver is not."""
    device, battery_j, sinr_per_w, harvest_w = forecast
    best_power_w = physics.best_power(harvest_w, sinr_per_w).clip(max=device.max_power_w)
    slots = []
    for sinr, harvest, best, target_j in np.transpose([sinr_per_w, harvest_w, best_power_w, targets_j]).tolist():
        loss_j, gain_j = physics.surplus_range(device, battery_j, harvest)
        surplus_j = min(max(target_j - battery_j, -loss_j), gain_j)
        share, power_w = physics.allocate(device, battery_j, harvest, best, surplus_j)
        rate, _, _, battery_j = physics.settle(device, battery_j, harvest, sinr, share, power_w)
        slots.append((rate, share, power_w, battery_j))
    rates, *schedule = np.transpose(slots)
    return Plan(float(rates.mean()), *schedule)
