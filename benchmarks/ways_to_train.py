"""Scores our learners when they train on one-slot episodes, on very long ones, and in many short calls.

Usage: python benchmarks/ways_to_train.py CASE [SEED ...]
"""

import timing  # noqa: F401  # isort: skip

import sys

import gymnasium as gym

import sb3_ext

# Small enough for a flat network to learn beams from raw channels.
SMALL = {"num_antennas": 4, "num_devices": 2, "min_sinr_db": 0, "min_harvest_w": 1e-8, "max_angle_rmse_deg": None}


def score(agent, env_id, episodes=100, **env_kwargs):
    return 100 * sb3_ext.evaluate(agent, env_id, env_kwargs, episodes=episodes).summary["score"]


def one_slot(seed):
    env = gym.make("ISCPTDigital-v0", horizon=1, **SMALL)
    model = sb3_ext.APG("MlpPolicy", env, learning_rate=3e-3, batch_size=256, seed=seed).learn(300_000)
    return {f"horizon {slots}": score(model, "ISCPTDigital-v0", horizon=slots, **SMALL) for slots in (1, 10, 100)}


def many_calls(seed):
    def after(calls):
        model = sb3_ext.LAMDDPG("MlpPolicy", gym.make("EHSR-v0"), seed=seed)
        for _ in range(calls):
            model.learn(8000 // calls, reset_num_timesteps=False)
        return score(model, "EHSR-v0")

    return {"1 call": after(1), "20 calls": after(20), "constant": score("constant", "EHSR-v0")}


def long_episodes(seed):
    row = {}
    for horizon in (1000, 10_000):
        model = sb3_ext.APG(env=gym.make("EHSR-v0", horizon=horizon), seed=seed, **sb3_ext.preset("apg-EHSR-v0"))
        for name, agent in (("APG", model.learn(500_000)), ("constant", "constant")):
            row[f"{name}, horizon {horizon}"] = score(agent, "EHSR-v0", episodes=10, horizon=horizon)
    return row


CASES = {"one-slot": one_slot, "many-calls": many_calls, "long-episodes": long_episodes}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in CASES:
        sys.exit(f"{__doc__}\nCases: {', '.join(CASES)}")
    for seed in sys.argv[2:] or range(3):
        scores = CASES[sys.argv[1]](int(seed))
        print(f"seed {seed}:", "; ".join(f"{name} {value:.1f}%" for name, value in scores.items()), flush=True)
