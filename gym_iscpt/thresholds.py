"""Thresholds that suit a user's channels, whatever their sizes and gains."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gym_iscpt import physics
from gym_iscpt.config import ISCPTConfig
from gym_iscpt.task import ISCPTTask
from radio_gym import Reference, phy, streams
from radio_gym.references import baselines_for, reference_for

MAX_DRAWS = 10_000
_FIRST_DEMAND = 0.5
"""The default thresholds ask for about this much of what each constraint could reach alone."""
_DEMANDS = 1e-6, 8.0
_PRECISION = 1.02
"""The search ends when a demand that is met and one that is missed are within this factor."""


def thresholds_from_data(share: float = 0.9, draws: int = 100, **env_kwargs: Any) -> dict[str, float | None]:
    """The hardest thresholds at which the reference solves ``share`` of the draws from the training rows.

    Each asks for the same fraction of what its constraint could reach alone, and the SINR for at most its default.
    ``min_harvest_w`` is None if the harvester gives nothing at such a power.

    :param draws: how many episodes of the training split are solved.
    :param env_kwargs: the env's arguments, such as ``channels``. A threshold among them is kept as it is.
    :return: the other thresholds, as arguments for ``gym.make``.
    """
    if not 0 < share <= 1 or not isinstance(draws, int) or not 1 <= draws <= MAX_DRAWS:
        raise ValueError(f"share={share} must be above 0 and at most 1, and draws={draws} from 1 to {MAX_DRAWS:,}")
    task = ISCPTTask(ISCPTConfig.parse(env_kwargs | {"split": "train", "horizon": 1}))
    at_demand = _thresholds_by_demand(task, share, draws)
    # A draw that is solved at one demand is solved at any lower one, so each step solves only those in doubt.
    solved_up_to, fails_from = np.zeros(draws), np.full(draws, np.inf)

    def free(demand: float) -> dict[str, float | None]:
        return {name: value for name, value in at_demand(demand).items() if name not in env_kwargs}

    def is_met(demand: float) -> bool:
        trial = task.changed(**free(demand))
        solver = _quickest_solver(trial)
        for seed in np.flatnonzero((solved_up_to < demand) & (demand < fails_from)).tolist():
            if np.mean(demand < fails_from) < share:
                break  # failures are slow, and there are enough
            (solved_up_to if solver.play(trial, [seed])[0, 0, 1] > 0 else fails_from)[seed] = demand
        return bool(np.mean(solved_up_to >= demand) >= share)

    met, missed, demand = 0.0, math.inf, _FIRST_DEMAND
    while missed > _PRECISION * met and _DEMANDS[0] <= demand <= _DEMANDS[1]:
        met, missed = (demand, missed) if is_met(demand) else (met, demand)
        demand = missed / 4 if not met else 2 * met if missed == math.inf else math.sqrt(met * missed)
    if not met:
        given = [f"{name}={env_kwargs[name]}" for name in at_demand(1) if env_kwargs.get(name) is not None]
        raise ValueError(
            f"However easy the other thresholds are, fewer than {share:.0%} of the draws can be solved. "
            f"Ask for a lower share{' or ease ' * bool(given)}{', '.join(given)}"
        )
    return free(met)


def _quickest_solver(task: ISCPTTask) -> Reference:
    """``sdr`` begins with the local search, and spends most of its time on proving that the other draws fail."""
    reference = reference_for(task)
    assert reference
    if reference.name.startswith("sdr"):
        return Reference.from_baseline("local_search", baselines_for(task)["local_search"])
    return reference


def _thresholds_by_demand(task: ISCPTTask, share: float, draws: int) -> Callable[[float], dict[str, float | None]]:
    """From a demand to thresholds. A demand of 1 is what textbook beams reach for one constraint in a poor draw."""
    system, scene = task.system, task.start(streams.as_keys(range(draws))).scene
    noise_w = system.decoding_noise_w + task.config.csi_error_variance * scene.path_gains * system.max_power_w
    beams = phy.regularized_zf(scene.channels, noise_w, system.max_power_w)
    alone = (
        phy.sinr(phy.responses(scene.channels, beams), noise_w).min(-1),
        system.max_power_w / (1 / phy.energy(scene.channels)).sum(-1),  # maximum ratio, all receiving the same
        physics.best_fisher(system, scene.target),
    )
    sinr, received_w, fisher = np.quantile(alone, 1 - share, axis=1).tolist()

    def thresholds(demand: float) -> dict[str, float | None]:
        values = {
            "min_sinr_db": min(phy.to_db(demand * sinr), ISCPTConfig.model_fields["min_sinr_db"].default),
            "min_harvest_w": float(physics.harvested_w(system, np.array([demand * received_w]))[0]) or None,
            "max_angle_rmse_deg": math.degrees((demand * fisher) ** -0.5),
        }
        return {name: value and float(f"{value:.4g}") for name, value in values.items()}

    return thresholds
