"""What the composer must know of a task, as plain data that a policy saves, or the reason why it cannot serve."""

import math
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np

from gym_iscpt.actions import stock_map
from gym_iscpt.config import HALF_WAVELENGTH_LINE, ISCPTConfig
from gym_iscpt.observation import FullObservation
from gym_iscpt.physics import System, constraints
from gym_iscpt.task import ISCPTTask
from radio_gym import AtLeast
from radio_gym.phy.antennas import AntennaArray

STRUCTURE = "beam structure"
"""What tables say that an agent uses, if its beams come from a plan."""
_ARGUMENTS = (
    "num_antennas",
    "num_devices",
    "action_mode",
    "max_power_dbm",
    "noise_dbm",
    "power_split",
    "csi_error_variance",
    "min_sinr_db",
    "max_angle_rmse_deg",
    "reflection",
    "snapshots",
    "target_distance_m",
    "reference_loss_db",
    "path_loss_exponent",
)
_FURTHER_ARGUMENTS = ("num_rf_chains", "phase_bits", "observe_beams")
"""These are given only where they are not at their defaults, so that older models still fit their envs."""
_POWER_ARGUMENTS = ("amplifier_efficiency", "circuit_power_w")
_UNREACHABLE_W = 1e10
"""Stands for the infinite input that a harvester needs to pass its saturation."""


def describe(task: Any, who: str) -> dict[str, Any]:
    """The ``system`` and the ``antenna_positions`` of a task. A ``ValueError`` says why ``who`` cannot serve it.

    Another channel, objective or measurement, and a further constraint, reach the policy through the reward.
    """
    _check_interface(task, who)
    config, system = task.config, task.system
    further = [name for name in _FURTHER_ARGUMENTS if getattr(config, name) != ISCPTConfig.model_fields[name].default]
    arguments = config.described([*_ARGUMENTS, *further])
    if config.chooses_power:
        arguments |= config.described(_POWER_ARGUMENTS) | {"power_control": True}
    sinr, harvest_w, fisher = _thresholds(task, who)
    if not np.array_equal(sinr, system.min_sinr):
        arguments["min_sinr_db"] = _as_argument(sinr, lambda ratio: 10 * math.log10(ratio))
    if fisher != system.min_fisher:
        arguments["max_angle_rmse_deg"] = math.degrees(fisher**-0.5) if fisher else None
    # Any harvester's threshold is that of an ideal one which needs the same input.
    least_received_w = replace(system, min_harvest_w=harvest_w).least_received_w()
    least_input_w = np.minimum((1 - system.power_split) * (least_received_w + system.noise_w), _UNREACHABLE_W)
    harvesting = {"efficiency": 1.0, "min_harvest_w": _as_argument(least_input_w * (harvest_w > 0), float)}
    positions = _positions(config.array, config.num_antennas, who)
    return {"system": arguments | harvesting, "antenna_positions": positions}


def _as_argument(floors: Any, convert: Callable[[float], float]) -> Any:
    """A floor, or an array with one a device, as JSON data. None stands for 0."""
    if np.ndim(floors):
        return [_as_argument(each, convert) for each in floors]
    return convert(floors) if floors else None


def _same(first: System, second: System) -> bool:
    return all(np.array_equal(getattr(first, each.name), getattr(second, each.name)) for each in fields(System))


def _check_interface(task: Any, who: str) -> None:
    if not isinstance(task, ISCPTTask):
        raise ValueError(f"{who} is for the ISCPT envs, not {type(task).__name__}")
    if task.config.action_mode == "structured":
        raise ValueError(f"{who} makes beams itself: use ISCPT-v0 or ISCPTDigital-v0")
    changed = {
        "action_map": task.action_map != stock_map(task.config),
        "system": not _same(task.system, System.of(task.config)),
        "decode()": type(task).decode is not ISCPTTask.decode,
        "observe()": type(task).observe is not ISCPTTask.observe or type(task.view) is not FullObservation,
    }
    for name in filter(changed.get, changed):
        raise ValueError(f"{who} would misread this task, which has its own {name}. Use MlpPolicy")


def _thresholds(task: ISCPTTask, who: str) -> list[Any]:
    """The least SINR, harvested watts and Fisher information, after any replacement; 0 where there is none."""
    in_force, thresholds = {each.name: each for each in task.constraints}, []
    for stock in constraints(task.system, task.config):
        limit = in_force.get(stock.name)
        if limit is None or limit.threshold is None:
            thresholds.append(0.0)
        elif isinstance(limit, AtLeast) and limit.key == stock.key:
            thresholds.append(np.maximum(limit.threshold, 0.0))
        else:
            raise ValueError(
                f"{who} plans for a floor on {stock.key}, and the constraint {stock.name!r} is now {limit}. "
                "Give yours another name=, and training will heed it"
            )
    return thresholds


def _positions(array: AntennaArray, num_antennas: int, who: str) -> list[list[float]] | None:
    if type(array) is type(HALF_WAVELENGTH_LINE) and array == HALF_WAVELENGTH_LINE:
        return None
    for name in ("steering", "phase_slopes"):
        if getattr(type(array), name) is not getattr(AntennaArray, name):
            raise ValueError(f"{who} knows an array by its positions, and {type(array).__name__} changes {name}()")
    return np.asarray(array.positions(num_antennas), float).tolist()
