"""A whole learner in one file, on gym.make_vec: REINFORCE with the batch's mean return as its baseline."""

import gymnasium as gym
import torch

import sb3_ext

torch.manual_seed(0)
envs = gym.make_vec("EHSRDeadline-v0", 256, autoreset_mode="SameStep")
net = torch.nn.Sequential(torch.nn.Linear(5, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1))
optimizer = torch.optim.Adam(net.parameters(), lr=0.01)
agent = torch.no_grad()(lambda observations: net(torch.as_tensor(observations)))

observations, _ = envs.reset(seed=0)
for _ in range(100):
    steps = []
    for _ in range(100):
        actions = torch.normal(agent(observations), 0.2)
        seen = torch.tensor(observations)
        observations, rewards, *_ = envs.step(actions.numpy())
        steps.append((seen, actions, torch.tensor(rewards)))
    seen, actions, rewards = map(torch.stack, zip(*steps, strict=True))
    returns = rewards.flip(0).cumsum(0).flip(0)
    log_probabilities = torch.distributions.Normal(net(seen), 0.2).log_prob(actions)[..., 0]
    optimizer.zero_grad()
    (-log_probabilities * (returns - returns.mean(1, keepdim=True))).mean().backward()
    optimizer.step()

print(sb3_ext.evaluate(agent, "EHSRDeadline-v0", batched=True, name="REINFORCE"))
