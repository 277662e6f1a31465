"""Keeps the presets of LAMDDPG and APG, and changes the env's arguments: they train on 20 drawn settings of ISCPT.

Usage: python benchmarks/iscpt_settings.py [tuning | fresh] [NUMBER ...]

The `tuning` settings are scored on validation channels, and may guide a change to a learner. The `fresh` ones are
scored on test channels, and are only for reporting. Setting k trains with seed k, and its final weights are scored.
Scores are kept in output/iscpt-settings, so a second call runs only what is missing. Once all 20 fresh settings are
there, it writes the table of docs/beams.md.
"""

import timing  # isort: skip

import json
import sys
from pathlib import Path

import numpy as np
from ehsr_settings import EPISODES, SETTINGS, SPLITS, log_uniform, one_of

import gym_iscpt
import sb3_ext
from gym_iscpt.config import ISCPTConfig
from radio_bench.training.presets import run_config
from radio_gym.phy.propagation import path_gain

ENV_IDS = ["ISCPT-v0", "ISCPTDigital-v0", "ISCPT-v0", "ISCPTDigital-v0", "ISCPTStructured-v0"]
"""The settings take these in turn."""
LEARNERS = ["lamddpg", "apg"]
FOLDER = Path("output/iscpt-settings")
STOCK = ISCPTConfig.parse({}).model_dump()


def path_gains(arguments):
    """That of a typical device, which is three quarters of the way out, and that of the target."""
    device_m = 0.25 * arguments["min_distance_m"] + 0.75 * arguments["max_distance_m"]
    distances = np.array([device_m, arguments["target_distance_m"]])
    return path_gain(distances, STOCK["reference_loss_db"], arguments["path_loss_exponent"])


def setting(group, number):
    """The thresholds are scaled to the system and its geometry, and then eased by up to a factor of 3 in power."""
    rng = np.random.default_rng([list(SPLITS).index(group), number])
    antennas, nearest_m = one_of(rng, 8, 16, 32, 64, 96), one_of(rng, 5, 10, 15)
    system = {
        "num_antennas": antennas,
        "num_devices": int(rng.integers(2, min(antennas // 3, 6) + 1)),
        "max_power_dbm": one_of(rng, 20, 25, 30, 35, 40),
    }
    others = {
        "min_distance_m": nearest_m,
        "max_distance_m": nearest_m * one_of(rng, 2, 3, 5),
        "target_distance_m": one_of(rng, 5, 10, 15),
        "path_loss_exponent": round(rng.uniform(2.2, 3.2), 1),
        "sector_deg": one_of(rng, 60, 90, 120),
        "rician_factor": one_of(rng, 0, 2.2, 10),
        "noise_dbm": one_of(rng, -90, -80, -70),
        "power_split": one_of(rng, 0.3, 0.5, 0.7),
        "csi_error_variance": one_of(rng, 0, 0.001, 0.01, 0.03),
        "target_angle_std_deg": one_of(rng, 0, 0, round(6 / antennas, 2)),
    } | one_of(rng, *[{"horizon": 20}] * 3, {"horizon": 4, "correlation": 0.9})
    device, target = path_gains(others) / path_gains(STOCK)
    scaled = gym_iscpt.scaled_thresholds(**system)
    harvest_w = scaled["min_harvest_w"] * device * (1 - others["power_split"]) / (1 - STOCK["power_split"])
    rmse_deg = scaled["max_angle_rmse_deg"] / target * 10 ** ((others["noise_dbm"] - STOCK["noise_dbm"]) / 20)
    thresholds = {
        "min_sinr_db": round(scaled["min_sinr_db"] - rng.uniform(0, 5)),
        "min_harvest_w": log_uniform(rng, harvest_w / 3, harvest_w),
        "max_angle_rmse_deg": log_uniform(rng, rmse_deg, rmse_deg * 3**0.5),
    }
    return ENV_IDS[number % len(ENV_IDS)], system | others | thresholds


def measure(group, number):
    """Each agent's score in percent. The structured action takes no plan."""
    env_id, env_kwargs = setting(group, number)
    configs = {name: run_config(name, env_id, env_kwargs=env_kwargs, seed=number) for name in LEARNERS}
    agents = {name: config.build().learn(config.timesteps) for name, config in configs.items()}
    agents |= {name: name for name in ["constant", *["zero_plan"] * ("Structured" not in env_id)]}
    return {
        name: 100 * sb3_ext.evaluate(agent, env_id, env_kwargs, episodes=EPISODES, split=SPLITS[group]).summary["score"]
        for name, agent in agents.items()
    }


def kept_scores(group, number):
    path = FOLDER / f"{group}-{number}.json"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure(group, number)), encoding="utf-8")
    scores = json.loads(path.read_text(encoding="utf-8"))
    print(number, {name: round(score, 1) for name, score in scores.items()}, *setting(group, number), flush=True)
    return scores


def rows(scores):
    """For each id and agent: the median, the least, and in how many settings a learner beats the two baselines."""
    for env_id in dict.fromkeys(ENV_IDS):
        own = [each for number, each in scores.items() if ENV_IDS[number % len(ENV_IDS)] == env_id]
        columns = {name: np.array([each[name] for each in own]) for name in own[0]} if own else {}
        for name, values in columns.items():
            wins = [
                f"{(values > columns[rival]).sum()} of {len(own)}" if name in LEARNERS and rival in columns else ""
                for rival in ("constant", "zero_plan")
            ]
            label = name.upper() if name in LEARNERS else f"`{name}`"
            yield f"`{env_id}`", label, f"{np.median(values):.1f}", f"{values.min():.1f}", *wins


def main(group="fresh", *numbers):
    scores = {number: kept_scores(group, number) for number in map(int, numbers or range(SETTINGS))}
    header = ["Env", "Agent", "Median (%)", "Least (%)", "Above `constant`", "Above `zero_plan`"]
    if group == "fresh" and not numbers:
        timing.publish("settings", header, rows(scores), "beams.md")
    else:
        timing.print_table(header, rows(scores))


if __name__ == "__main__":
    if not set(sys.argv[1:2]) <= set(SPLITS):
        sys.exit(__doc__)
    main(*sys.argv[1:])
