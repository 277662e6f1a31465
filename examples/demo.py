"""Trains LAMDDPG on EHSR-v0, and scores it on unseen channels beside the baselines and the optimum."""

import argparse

import gymnasium as gym
import torch

import sb3_ext

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--timesteps", type=int, default=30_000)
timesteps = parser.parse_args().timesteps

torch.set_num_threads(1)  # more threads only slow networks this small
model = sb3_ext.LAMDDPG("MlpPolicy", gym.make("EHSR-v0"), seed=0).learn(timesteps, progress_bar=True)

results = [sb3_ext.evaluate(agent, "EHSR-v0") for agent in ("optimum", model, "constant", "random", "greedy")]
folder = sb3_ext.report(results, "output/demo").parent
print((folder / "scores.md").read_text(encoding="utf-8"))
print(f"The plot is {folder / 'scores-1.png'}")
