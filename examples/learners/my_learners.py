"""Two learners of your own, for study.toml: a subclass of an SB3 algorithm, and a loop in plain PyTorch."""

import numpy as np
import torch
from stable_baselines3 import TD3

import sb3_ext


class EagerTD3(TD3):
    """TD3 that makes more updates while the run is young."""

    def __init__(self, *arguments, eagerness=2.0, **options):
        self.eagerness = eagerness
        super().__init__(*arguments, **options)

    def train(self, gradient_steps, batch_size):
        extra = (self.eagerness - 1) * self._current_progress_remaining
        super().train(round(gradient_steps * (1 + extra)), batch_size)


@sb3_ext.learner
def reinforce(env, seed, timesteps, learning_rate=0.02, noise=0.3, episodes_an_update=4):
    """Gaussian REINFORCE. The mean return from each slot on, over the last few episodes, is the baseline."""
    sizes = env.observation_space.shape[0], env.action_space.shape[0]
    net = torch.nn.Sequential(torch.nn.Linear(sizes[0], 16), torch.nn.Tanh(), torch.nn.Linear(16, sizes[1]))
    optimizer, steps = torch.optim.Adam(net.parameters(), learning_rate), 0

    @torch.no_grad()
    def agent(observations):
        return net(torch.as_tensor(observations)).tanh().numpy()

    @torch.no_grad()
    def play():
        observation, done, slots = env.reset()[0], False, []
        while not done:
            tried = net(torch.as_tensor(observation)) + noise * torch.randn(sizes[1])
            following, reward, terminated, truncated, _ = env.step(tried.tanh().numpy())
            slots.append((observation, tried.numpy(), reward))
            observation, done = following, terminated or truncated
        return [np.array(column) for column in zip(*slots, strict=True)]

    while True:
        yield steps, agent, net.state_dict()
        played = [play() for _ in range(episodes_an_update)]
        observations, tried, rewards = (torch.as_tensor(np.array(each)) for each in zip(*played, strict=True))
        returns = rewards.flip(1).cumsum(1).flip(1)
        advantages = (returns - returns.mean(0)) / (returns.std(0) + 1e-8)
        optimizer.zero_grad()
        (advantages * (net(observations) - tried).square().sum(-1)).mean().backward()
        optimizer.step()
        steps += rewards.numel()
