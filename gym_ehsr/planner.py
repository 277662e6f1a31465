"""The optimum of an episode whose channels are known in advance: a convex programme."""

import contextlib
import warnings
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from gym_ehsr import physics
from gym_ehsr.task import EHSREpisodes

_STEP_FRACTIONS = (0.99, 0.9, 0.7)
"""Clarabel now and then stalls on exponential cones; shorter steps get it through."""


@dataclass(frozen=True)
class Plan:
    """The best play of an episode, a value a slot."""

    mean_rate: float
    time_share: np.ndarray
    tx_power_w: np.ndarray
    battery_j: np.ndarray
    """At the end of each slot."""


def plan_episodes(episodes: EHSREpisodes) -> list[Plan]:
    return [plan(*arguments) for arguments in programmes(episodes)]


def programmes(episodes: EHSREpisodes) -> list[tuple[physics.Device, float, np.ndarray, np.ndarray]]:
    """The arguments of :func:`plan` for each episode."""
    task, links = episodes.task, episodes.links
    slots = np.arange(episodes.horizon) % len(links.harvest_w)
    columns = zip(links.sinr_per_w.T, links.harvest_w.T, strict=True)
    return [(task.device, task.initial_battery_j, sinr[slots], harvest[slots]) for sinr, harvest in columns]


def plan(device: physics.Device, battery_j: float, sinr_per_w: np.ndarray, harvest_w: np.ndarray) -> Plan:
    """Maximise the mean of β·ln(1 + g·e/(β·T)) over time shares β and consumed energies e."""
    slots = len(harvest_w)
    harvest_j = harvest_w * device.slot_s
    most_j = min(device.capacity_j, device.slot_s * device.max_power_w)
    # A typical slot's spending is the unit of energy, which keeps the solver's numbers near 1.
    unit_j = min(most_j, battery_j / slots + float(np.minimum(harvest_j, device.capacity_j).mean()))
    if unit_j == 0:
        return Plan(0.0, *np.zeros((3, slots)))
    rate, share, consumed, battery = _solve(
        unit_snr=sinr_per_w * unit_j / device.slot_s,
        harvest=harvest_j / unit_j,
        first=battery_j / unit_j,
        peak=device.slot_s * device.max_power_w / unit_j,
        capacity=min(device.capacity_j, battery_j + harvest_j.sum()) / unit_j,
    )
    share = share.clip(0, 1)
    power_w = (consumed * unit_j / (device.slot_s * share + physics.TINY)).clip(0, device.max_power_w)
    return Plan(rate, share, power_w, (battery * unit_j).clip(0, device.capacity_j))


def _solve(
    unit_snr: np.ndarray, harvest: np.ndarray, first: float, peak: float, capacity: float
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    share, consumed, battery = (cp.Variable(len(harvest), nonneg=True) for _ in range(3))
    before = cp.hstack([first, battery])[:-1]
    # ln(1 + SNR) is taken out of the relative entropy, whose arguments would span ten decades.
    mixture = cp.multiply(1 / (1 + unit_snr), share) + cp.multiply(unit_snr / (1 + unit_snr), consumed)
    rates = cp.multiply(np.log1p(unit_snr), share) - cp.rel_entr(share, mixture)
    problem = cp.Problem(
        cp.Maximize(cp.sum(rates)),
        [
            share <= 1,
            consumed <= before,
            consumed / peak <= share,
            battery <= before - consumed + cp.multiply(harvest, 1 - share),
            battery <= capacity,
        ],
    )
    for fraction in _STEP_FRACTIONS:
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(cp.SolverError):
            problem.solve(cp.CLARABEL, warm_start=False, max_step_fraction=fraction)
        if problem.status == cp.OPTIMAL:
            break
    if problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
        raise RuntimeError(f"The solver found no optimum for this episode (status: {problem.status})")
    return float(problem.solution.opt_val) / len(harvest), share.value, consumed.value, battery.value
