"""The optimum of an episode whose channels are known in advance: a convex programme.

:func:`plan` formulates it, solves it, recovers a schedule through the env's physics, and verifies that schedule's
rate against the programme's value. The symbols are those of ``physics``, and e is the energy that a slot radiates.
"""

import math
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from gym_ehsr import physics
from gym_ehsr.task import EHSRTask
from radio_gym import Episodes, convex

_LOW_RATE = 0.1
"""In nats. Where no burst can earn more, an exponential cone cannot tell ln(1 + x) from 0 well enough."""
_QUADRATURE_NODES = 3
"""Enough for ln(1 + x) to 8 digits at such rates."""
_FASTEST_REFILL = 1e6
"""A harvest of more batteries a slot than this counts as this many. That costs a millionth of the slot."""
_ACCURATE, _ACCEPTABLE = 1e-6, 1e-3
"""How far a schedule's rate may be from the programme's value: to stop trying, and to be returned at all."""

type _Rates = tuple[cp.Expression, list[cp.Constraint]]
"""The rate of each slot, and the cones that it needs."""


class Forecast(NamedTuple):
    """All that the planner knows of an episode. Its links have a value a slot."""

    device: physics.Device
    battery_j: float
    """At the start."""
    links: physics.Links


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
    table = np.array(astuple(task.schedule(episodes)))
    table = table[:, np.arange(episodes.horizon) % table.shape[1]]
    return [Forecast(task.device, task.initial_battery_j, physics.Links(*each)) for each in np.moveaxis(table, -1, 0)]


def plan_episodes(episodes: Episodes) -> list[Plan]:
    """The best play of each episode of a batch, from its first slot."""
    return [plan(forecast) for forecast in forecasts(episodes)]


def plan(forecast: Forecast) -> Plan:
    """Maximise the mean of β·ln(1 + g·e/(β·T)) over the time shares β and the radiated energies e."""
    units, slots = _units(forecast), len(forecast.links.harvest_w)
    if units.rate == 0:
        return _recover(forecast, np.zeros(slots))
    problem, battery = _formulate(forecast, units)
    tried = []
    for value in convex.attempts(problem):
        found = _recover(forecast, battery.value * units.battery_j[1:])
        error = abs(found.mean_rate * slots / (value * units.rate) - 1)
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
    share: np.ndarray
    radiated_j: np.ndarray
    snr: np.ndarray
    """Of a burst with that share and that energy."""

    @property
    def rate(self) -> float:
        """Of the best slot."""
        return float((self.share * np.log1p(self.snr)).max())


def _units(forecast: Forecast) -> _Units:
    device, first_j, links = forecast
    peak_j = device.slot_s * (links.power_cap_w.max() + device.circuit_power_w)
    gathered_j = first_j + device.slot_s * np.concatenate([[0], links.harvest_w.cumsum()])
    battery_j = gathered_j.clip(max=min(device.capacity_j, len(links.harvest_w) * peak_j))
    share = physics.affordable_share(device, battery_j[:-1], links.share_cap, links.thrifty_power_w)
    radiated_j = battery_j[:-1].clip(max=device.slot_s * links.power_cap_w * share)
    return _Units(battery_j, share, radiated_j, links.sinr_per_w * radiated_j / (device.slot_s * share + physics.TINY))


def _formulate(forecast: Forecast, units: _Units) -> tuple[cp.Problem, cp.Variable]:
    """The programme for the total rate, and its variable for the battery at the end of each slot."""
    device, _, links = forecast
    share, radiated, battery = (cp.Variable(len(links.harvest_w), nonneg=True) for _ in range(3))
    before_j, after_j = units.battery_j[:-1] + physics.TINY, units.battery_j[1:] + physics.TINY
    airtime_s = device.slot_s * units.share
    left = cp.hstack([1, battery])[:-1] - cp.multiply(units.radiated_j / before_j, radiated)
    if device.circuit_power_w:
        left -= cp.multiply(airtime_s * device.circuit_power_w / before_j, share)
    refill = (device.slot_s * links.harvest_w / after_j).clip(max=_FASTEST_REFILL)
    formula = _low_rates if math.log1p(units.snr.max()) < _LOW_RATE else _rates
    rates, cones = formula(units.snr, share, radiated, units.share / units.rate)
    constraints = [
        share <= 1,
        cp.multiply(units.radiated_j / (airtime_s * links.power_cap_w + physics.TINY), radiated) <= share,
        left >= 0,
        battery <= cp.multiply(before_j / after_j, left) + refill - cp.multiply(refill * units.share, share),
        battery <= 1,
    ]
    return cp.Problem(cp.Maximize(cp.sum(rates)), constraints + cones), battery


def _rates(snr: np.ndarray, share: cp.Variable, radiated: cp.Variable, weight: np.ndarray) -> _Rates:
    """weight·β·ln(1 + snr·e/β). ln(1 + snr) is taken out of the relative entropy, which would span ten decades."""
    mixture = cp.multiply(1 / (1 + snr), share) + cp.multiply(snr / (1 + snr), radiated)
    return cp.multiply(weight, cp.multiply(np.log1p(snr), share) - cp.rel_entr(share, mixture)), []


def _low_rates(snr: np.ndarray, share: cp.Variable, radiated: cp.Variable, weight: np.ndarray) -> _Rates:
    """The same by Gauss's quadrature of ln(1 + x) = x − ∫₀¹ t·x²/(1 + t·x) dt."""
    nodes, widths = np.polynomial.legendre.leggauss(_QUADRATURE_NODES)
    useful, cones = radiated, []
    for node, width in zip((nodes + 1) / 2, widths / 2, strict=True):
        # loss·room ≥ t·snr·e², as a rotated cone.
        loss, room = cp.Variable(len(snr)), share + cp.multiply(node * snr, radiated)
        cones.append(cp.SOC(loss + room, cp.vstack([cp.multiply(2 * np.sqrt(node * snr), radiated), loss - room])))
        useful = useful - width * loss
    return cp.multiply(weight * snr, useful), cones


def _recover(forecast: Forecast, targets_j: np.ndarray) -> Plan:
    """Steer the battery to each target with the env's own allocation, which is exact where the solver is not."""
    device, battery_j, all_links = forecast
    slots = []
    for target_j, *values in np.transpose([targets_j, *astuple(all_links)]).tolist():
        links = physics.Links(*values)
        loss_j, gain_j = physics.surplus_range(device, links, battery_j)
        surplus_j = min(max(target_j - battery_j, -loss_j), gain_j)
        share, power_w = physics.allocate(device, links, battery_j, surplus_j, links.best_power_w)
        rate, _, _, battery_j = physics.settle(device, links, battery_j, share, power_w)
        slots.append((rate, share, power_w, battery_j))
    rates, *schedule = np.transpose(slots)
    return Plan(float(rates.mean()), *schedule)
