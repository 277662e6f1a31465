"""APG on RIS-v0 beside random phases and ``search``, on test channels. It needs ``pip install ./examples/ris``."""

import timing  # isort: skip

import statistics
import time

import gymnasium as gym

import sb3_ext

ENV_ID, EPISODES, SEEDS = "gym_ris:RIS-v0", 200, range(3)
TIMESTEPS = 500_000


def row(name, agents, seconds=""):
    summaries = [sb3_ext.evaluate(agent, ENV_ID, episodes=EPISODES).summary for agent in agents]
    rates, scores = ([summary[key] for summary in summaries] for key in ("rate", "score"))
    spread = f" ({min(scores):.1%} to {max(scores):.1%})" if len(agents) > 1 else ""
    return name, f"{statistics.mean(rates):.3f}", f"{statistics.mean(scores):.1%}{spread}", seconds


def rows():
    yield row("`search`", ["search"])
    yield row("Random phases with WMMSE", ["random_phases"])
    models = [sb3_ext.APG(env=gym.make(ENV_ID), seed=seed, **sb3_ext.preset("apg-RIS-v0")) for seed in SEEDS]
    yield row("APG, untrained", models)
    start = time.process_time()
    for model in models:
        model.learn(TIMESTEPS)
    yield row(f"APG, {TIMESTEPS:,} steps", models, f"{(time.process_time() - start) / len(models):.0f}")


timing.publish("ris", ["Agent", "Nats", "Share of `search`", "Seconds of training"], rows(), "new-task.md")
