"""Stable-Baselines3 extensions and the benchmark. Importing this package registers the envs."""

import gym_ehsr  # noqa: F401
import gym_iscpt  # noqa: F401
from sb3_ext.common.vec_env import BatchedVecEnv, make_batched_env
from sb3_ext.lamddpg.lamddpg import LAMDDPG
from sb3_ext.lamddpg.policies import LSTMPolicy, LSTMSEPolicy, PlainPolicy, SEPolicy

__all__ = [
    "LAMDDPG",
    "BatchedVecEnv",
    "LSTMPolicy",
    "LSTMSEPolicy",
    "PlainPolicy",
    "SEPolicy",
    "make_batched_env",
]

# Saved models name their policy class. Naming it here leaves internal modules free to move.
for _policy in (PlainPolicy, LSTMPolicy, SEPolicy, LSTMSEPolicy):
    _policy.__module__ = __name__
