"""Stable-Baselines3 extensions and the benchmark. Importing this package registers the envs."""

import gym_ehsr  # noqa: F401
import gym_iscpt  # noqa: F401
from radio_bench.vec_env import BatchedVecEnv, make_batched_env
from sb3_ext.apg.apg import APG
from sb3_ext.apg.policies import APGMlpPolicy, GradientPolicy
from sb3_ext.apg.protocol import DifferentiableEnv, DifferentiableEpisodes
from sb3_ext.beamforming.policy import BeamPolicy
from sb3_ext.bench.api import evaluate, report, train
from sb3_ext.bench.leaderboard import leaderboard
from sb3_ext.bench.presets import preset, preset_names
from sb3_ext.bench.reproduction import reproduce
from sb3_ext.bench.results import Result
from sb3_ext.bench.rollout import AgentError
from sb3_ext.bench.runs import Run
from sb3_ext.bench.sweeps import sweep
from sb3_ext.lamddpg.lamddpg import LAMDDPG
from sb3_ext.lamddpg.policies import LSTMPolicy, LSTMSEPolicy, PlainPolicy, SEPolicy

__all__ = [
    "APG",
    "LAMDDPG",
    "APGMlpPolicy",
    "AgentError",
    "BatchedVecEnv",
    "BeamPolicy",
    "DifferentiableEnv",
    "DifferentiableEpisodes",
    "GradientPolicy",
    "LSTMPolicy",
    "LSTMSEPolicy",
    "PlainPolicy",
    "Result",
    "Run",
    "SEPolicy",
    "evaluate",
    "leaderboard",
    "make_batched_env",
    "preset",
    "preset_names",
    "report",
    "reproduce",
    "sweep",
    "train",
]

APG.policy_aliases["BeamPolicy"] = BeamPolicy

# Saved models name their policy class. Naming it here leaves internal modules free to move.
for _policy in (PlainPolicy, LSTMPolicy, SEPolicy, LSTMSEPolicy, APGMlpPolicy, BeamPolicy):
    _policy.__module__ = __name__
