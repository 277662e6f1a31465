"""Stable-Baselines3 extensions and the benchmark. Importing this package registers every installed suite's envs."""

from radio_bench.api import evaluate, report, train
from radio_bench.leaderboard import leaderboard
from radio_bench.reporting.plots.canvas import save_figure
from radio_bench.reporting.plots.distributions import plot_actions, plot_cdf, plot_outage
from radio_bench.reporting.plots.episodes import plot_beams, plot_episode
from radio_bench.reporting.plots.learning import plot_curves
from radio_bench.reporting.plots.ranking import plot_scores
from radio_bench.reporting.plots.sweeps import plot_sweep, plot_tradeoff
from radio_bench.results import Result
from radio_bench.scoring.achievable import OutOfReach
from radio_bench.scoring.rollout import AgentError
from radio_bench.sweeps.reproduction import reproduce
from radio_bench.sweeps.running import sweep
from radio_bench.training.learners import learner
from radio_bench.training.presets import preset, preset_names
from radio_bench.training.runs import Run
from radio_bench.tuning.running import tune
from radio_bench.vec_env import BatchedVecEnv, make_batched_env
from radio_gym.registry import installed_suites
from sb3_ext.apg.apg import APG
from sb3_ext.apg.policies import APGMlpPolicy, GradientPolicy
from sb3_ext.apg.protocol import DifferentiableEnv, DifferentiableEpisodes
from sb3_ext.apg.recurrent import APGLstmPolicy
from sb3_ext.beamforming.policy import BeamPolicy
from sb3_ext.beamforming.recurrent import LSTMSEBeamPolicy
from sb3_ext.beamforming.structured import DevicePolicy
from sb3_ext.lamddpg.buffer import SequenceBuffer
from sb3_ext.lamddpg.lamddpg import LAMDDPG
from sb3_ext.lamddpg.policies import LSTMPolicy, LSTMSEPolicy, PlainPolicy, SEPolicy

__all__ = [
    "APG",
    "LAMDDPG",
    "APGLstmPolicy",
    "APGMlpPolicy",
    "AgentError",
    "BatchedVecEnv",
    "BeamPolicy",
    "DevicePolicy",
    "DifferentiableEnv",
    "DifferentiableEpisodes",
    "GradientPolicy",
    "LSTMPolicy",
    "LSTMSEBeamPolicy",
    "LSTMSEPolicy",
    "OutOfReach",
    "PlainPolicy",
    "Result",
    "Run",
    "SEPolicy",
    "SequenceBuffer",
    "evaluate",
    "leaderboard",
    "learner",
    "make_batched_env",
    "plot_actions",
    "plot_beams",
    "plot_cdf",
    "plot_curves",
    "plot_episode",
    "plot_outage",
    "plot_scores",
    "plot_sweep",
    "plot_tradeoff",
    "preset",
    "preset_names",
    "report",
    "reproduce",
    "save_figure",
    "sweep",
    "train",
    "tune",
]

installed_suites()
APG.policy_aliases |= {"BeamPolicy": BeamPolicy, "DevicePolicy": DevicePolicy}
LAMDDPG.policy_aliases["BeamPolicy"] = LSTMSEBeamPolicy

# Saved models and replay buffers name their class. Naming it here leaves internal modules free to move.
for _saved in (
    PlainPolicy,
    LSTMPolicy,
    SEPolicy,
    LSTMSEPolicy,
    APGMlpPolicy,
    APGLstmPolicy,
    BeamPolicy,
    DevicePolicy,
    LSTMSEBeamPolicy,
    SequenceBuffer,
):
    _saved.__module__ = __name__
