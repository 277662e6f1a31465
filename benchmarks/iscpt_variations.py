"""The figures of docs/iscpt-extensions.md, on test channels.

Usage: python benchmarks/iscpt_variations.py split | bound | angle

`split` compares the reference at a chosen power split with that at an even one. `bound` tries to beat `ergodic_bound`
on 200 drawn settings. `angle` estimates the target's angle from simulated echoes, in both systems.
"""

import timing  # isort: skip

import sys

import gymnasium as gym
import numpy as np
from iscpt_settings import setting

import sb3_ext
from gym_iscpt import solvers
from gym_iscpt.physics import System
from radio_gym.phy.propagation import path_gain

PAGE = "iscpt-extensions.md"
RIVALS = [solvers.sdr, lambda problem: solvers.sdr(problem, robust=False), solvers.zero_forcing, solvers.wmmse]
SETTINGS, SLOTS = 200, 400
DRAWS, ECHOES = 40, 25


def split_rows():
    for env_id in ("ISCPTDigital-v0", "ISCPTSmall-v0"):
        for changes in ({}, {"csi_error_variance": 0}):
            even, chosen = (
                sb3_ext.evaluate(name, env_id, changes | {"power_split": split}).episodes
                for name, split in (("sdr", 0.5), ("joint_search", "action"))
            )
            solved = even["solved"] > 0
            gains = (chosen["earned"] / even["earned"] - 1)[solved]
            counts = f"{solved.sum()} and {(chosen['solved'] > 0).sum()}"
            percents = (f"{100 * gain:.2f}" for gain in (gains.mean(), gains.min()))
            yield f"`{env_id}`", "Perfect" if changes else "Default", counts, *percents


def split():
    header = ["Env", "CSI", "Draws solved, at 0.5 and with a choice", "Mean gain (%)", "Least gain (%)"]
    timing.publish("split", header, split_rows(), PAGE)


def leads_over_the_bound(number):
    """For each rival whose beams are feasible on the known channel, its lead in standard errors and as a share."""
    variance = 10 ** np.random.default_rng(number).uniform(-3.5, -1)
    changes = {"csi_error_variance": variance, "horizon": SLOTS, "correlation": 1, "target_angle_std_deg": 0}
    env = gym.make("ISCPTDigital-v0", split="test", **setting("tuning", number)[1] | changes)
    env.reset(seed=number)
    problem = env.unwrapped.problem
    limit = np.nan_to_num(solvers.ergodic_bound(problem).mean_rate)
    for found in (rival(problem) for rival in RIVALS):
        if found.status == "solved":
            env.reset(seed=number)
            action = env.unwrapped.encode(found.beams)
            rates = np.array([env.step(action)[4]["mean_rate"] for _ in range(SLOTS)])
            yield (rates.mean() - limit) / (rates.std() / SLOTS**0.5), rates.mean() / limit


def bound():
    errors, shares = np.transpose([lead for number in range(SETTINGS) for lead in leads_over_the_bound(number)])
    print(
        f"Of {len(shares)} feasible answers, {(errors > 2).sum()} are over two standard errors above the bound. The "
        f"highest is {errors.max():+.1f} standard errors from it, and the median reaches {np.median(shares):.1%} of it"
    )


def estimated_angle(echo, sent):
    """By maximum likelihood, with the reflection unknown: over all of ±90°, and then on finer and finer grids."""
    matched, covariance = echo @ sent.conj().T, sent @ sent.conj().T
    angle = 0.0
    for reach in np.pi / 2 * 0.003 ** np.arange(3):
        angles = angle + np.linspace(-reach, reach, 2001)
        steering = np.exp(1j * np.pi * np.outer(np.sin(angles), np.arange(len(sent))))
        fit, power = (np.vecdot(steering, steering @ matrix.T) for matrix in (matched, covariance))
        angle = angles[(abs(fit) ** 2 / power.real).argmax()]
    return angle


def errors_over_the_crb(env_id, seed):
    """Each estimate's error over √CRB, under `sdr`'s beams."""
    env, rng = gym.make(env_id, split="test"), np.random.default_rng(seed)
    env.reset(seed=seed)
    problem, config = env.unwrapped.problem, env.unwrapped.config
    if (found := solvers.sdr(problem)).status != "solved":
        return
    root_crb = np.radians(problem.measure(found.beams).angle_rmse_deg)
    steering = np.exp(1j * np.pi * np.sin(problem.target_angle) * np.arange(config.num_antennas))
    sent = found.beams.T @ np.exp(0.5j * np.pi * rng.integers(4, size=(config.num_devices, config.snapshots)))
    gain = config.reflection * path_gain(config.target_distance_m, config.reference_loss_db, config.path_loss_exponent)
    echo = gain * np.exp(2j * np.pi * rng.random()) * np.outer(steering, steering.conj() @ sent)
    for _ in range(ECHOES):
        noise = (System.of(config).noise_w / 2) ** 0.5 * rng.standard_normal((*echo.shape, 2)).view(complex)[..., 0]
        yield (estimated_angle(echo + noise, sent) - problem.target_angle) / root_crb


def angle():
    for env_id in ("ISCPTSmall-v0", "ISCPTDigital-v0"):
        errors = np.array([error for seed in range(DRAWS) for error in errors_over_the_crb(env_id, seed)])
        print(f"{env_id}: over {len(errors)} echoes, the RMS error is {np.sqrt(np.mean(errors**2)):.2f} times √CRB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (split, bound, angle)}
    if sys.argv[1:] not in [[name] for name in parts]:
        sys.exit(__doc__)
    parts[sys.argv[1]]()
