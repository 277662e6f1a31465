"""SBX (Stable-Baselines3 in JAX) on the batched env."""

import numpy as np
from sbx import DDPG
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecNormalize

import sb3_ext

envs = VecNormalize(sb3_ext.make_batched_env("EHSRDeadline-v0", 16), norm_obs=False)
noise = NormalActionNoise(np.zeros(1), np.full(1, 0.2))
model = DDPG("MlpPolicy", envs, action_noise=noise, tau=0.05, policy_kwargs={"net_arch": [64, 64]}, seed=0)
print(sb3_ext.evaluate(model.learn(30_000), "EHSRDeadline-v0"))
