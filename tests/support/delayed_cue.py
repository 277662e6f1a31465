"""A task that only memory solves. Run as a script, it trains LAMDDPG's defaults on it with each of 20 seeds."""

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.evaluation import evaluate_policy

from sb3_ext import LAMDDPG

LEARNT = 0.9
"""The best return is 1, and the best without memory is 0."""


class DelayedCue(gym.Env):
    """A sign is shown at first, and must be repeated four steps later."""

    observation_space = gym.spaces.Box(-1, 1, (2,))
    action_space = gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.time = self.np_random.choice([-1, 1]), 0
        return np.float32([self.cue, 0]), {}

    def step(self, action):
        self.time += 1
        done = self.time == 5
        return np.float32([0, self.time == 4]), float(done * self.cue * action[0]), done, False, {}


def return_after_training(policy, seed):
    model = LAMDDPG(policy, DelayedCue(), seed=seed).learn(10_000)
    return evaluate_policy(model, model.get_env(), 200)[0]


if __name__ == "__main__":
    torch.set_num_threads(1)
    returns = np.array([return_after_training("MlpPolicy", seed) for seed in range(20)])
    print(f"{(returns > LEARNT).sum()} of {len(returns)} seeds learnt it. Their returns: {returns.round(3)}")
