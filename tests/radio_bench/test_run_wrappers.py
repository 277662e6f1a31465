"""A run trains and is scored under the wrappers that its config names, and tables say what they use."""

import json

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import gym_iscpt
import sb3_ext
from gym_iscpt.wrappers import BeamPlan
from radio_bench import names
from radio_bench.sweeps.study import Study, cells_of

SIZES = {"num_antennas": 8, "num_devices": 2}
SMALL = SIZES | gym_iscpt.scaled_thresholds(**SIZES) | {"horizon": 3}
ENV = "ISCPTDigital-v0"


def zeros(observations):
    return np.zeros((len(observations), 12))


def test_a_run_brings_its_wrappers_and_only_a_suites_own_need_no_trust(tmp_path, monkeypatch):
    settings = {"timesteps": 16, "num_envs": 2, "checkpoints": 1, "validation_episodes": 2, "env_kwargs": SMALL}
    arguments = {"n_steps": 8, "batch_size": 16, "n_epochs": 1}
    run = sb3_ext.train("ppo", ENV, out=tmp_path, wrappers=[BeamPlan], arguments=arguments, **settings)
    assert run.config.key() != run.config.model_copy(update={"wrappers": []}).key()
    monkeypatch.setattr(names, "_given", set())
    result = sb3_ext.evaluate(tmp_path, episodes=2)
    by_hand = sb3_ext.evaluate(run.load(), ENV, SMALL, [BeamPlan], episodes=2)
    assert result.uses == by_hand.uses == "beam structure" and result.validation_score is not None
    pd.testing.assert_frame_equal(result.episodes, by_hand.episodes)
    stored = json.loads((tmp_path / "run.json").read_text())
    stored["config"]["wrappers"] = ["gymnasium.wrappers:ClipAction"]
    (tmp_path / "run.json").write_text(json.dumps(stored))
    with pytest.raises(ValueError, match="trust"):
        sb3_ext.evaluate(tmp_path)


def test_a_studys_agent_takes_wrappers(tmp_path):
    def cells(wrappers):
        return cells_of(Study.parse({"env": ENV, "agents": [{"agent": "ppo", "wrappers": wrappers}]}), tmp_path)

    [cell] = cells(["gym_iscpt.wrappers:BeamPlan"])
    assert cell.run.build(for_training=False).action_space.shape == (24,)
    with pytest.raises(ValueError, match="module:name"):
        cells(["BeamPlan"])


def test_a_wrapped_batch_scores_as_wrapped_single_envs_and_as_the_baseline():
    batch, singles = (
        sb3_ext.evaluate(zeros, ENV, SMALL, [wrapper], episodes=3, batched=True)
        for wrapper in (BeamPlan, lambda env: BeamPlan(env))
    )
    for other in (singles, sb3_ext.evaluate("zero_plan", ENV, SMALL, episodes=3)):
        assert other.uses == batch.uses == "beam structure"
        np.testing.assert_allclose(other.episodes["reward"], batch.episodes["reward"], rtol=1e-4)


def test_a_wrapper_of_batches_may_not_change_the_problem():
    class Reseeding(gym.vector.VectorWrapper):
        def reset(self, *, seed=None, options=None):
            return self.env.reset(seed=seed + 1)

    def reseeded(env):
        return Reseeding(env) if isinstance(env, gym.vector.VectorEnv) else env

    reseeded.takes_batches = True
    with pytest.raises(ValueError, match="changes the env's state or its seeds"):
        sb3_ext.evaluate(zeros, ENV, SMALL, [reseeded, BeamPlan], episodes=2, batched=True)
