"""Scores an agent that is written in plain PyTorch: here, one that imitates the optimum."""

import gymnasium as gym
import torch

import sb3_ext
from gym_ehsr.baselines import Optimum

torch.manual_seed(0)
envs, teacher, lessons = gym.make_vec("EHSRDeadline-v0", 32), Optimum(), []
observations, _ = envs.reset(seed=0)
for _ in range(100):
    actions = teacher.act(envs.episodes)
    lessons.append((torch.tensor(observations), torch.tensor(actions, dtype=torch.float32)))
    observations, *_ = envs.step(actions)
inputs, targets = map(torch.cat, zip(*lessons, strict=True))

net = torch.nn.Sequential(torch.nn.Linear(5, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1))
optimizer = torch.optim.Adam(net.parameters(), lr=0.01)
for _ in range(1000):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(net(inputs), targets).backward()
    optimizer.step()

# The glue: a function from observations to actions.
agent = torch.no_grad()(lambda observations: net(torch.tensor(observations)).numpy())
print(sb3_ext.evaluate(agent, "EHSRDeadline-v0", batched=True, name="Imitation"))
