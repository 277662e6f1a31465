"""Test episodes reach neither training nor a choice."""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest
from reports import reported
from stable_baselines3 import PPO

import sb3_ext

SHORT = {"horizon": 6}
FACTORY = """
seen = []
def make(env):
    seen.extend(env.reset(seed=seed)[0] for seed in range(20))
    return lambda observation: env.action_space.high
"""


@pytest.mark.parametrize("env_id", ["EHSR-v0", "Pendulum-v1"])
def test_a_factory_never_meets_a_scored_episode(env_id, tmp_path, monkeypatch):
    (tmp_path / "curious.py").write_text(FACTORY)
    monkeypatch.syspath_prepend(tmp_path)
    sb3_ext.evaluate("curious:make", env_id, episodes=1)
    scored = gym.make(env_id, **{"split": "test"} if env_id == "EHSR-v0" else {})
    firsts = {scored.reset(seed=seed)[0].tobytes() for seed in range(20)}
    seen = __import__("curious").seen
    assert len(seen) >= 20 and not firsts & {each.tobytes() for each in seen}


def test_a_run_on_a_plain_env_never_starts_a_scored_episode(tmp_path, monkeypatch):
    seeds, reset = [], gym.envs.classic_control.PendulumEnv.reset
    monkeypatch.setattr(
        gym.envs.classic_control.PendulumEnv,
        "reset",
        lambda env, seed=None, options=None: seeds.append(seed) or reset(env, seed=seed),
    )
    arguments = {"n_steps": 16, "batch_size": 16, "n_epochs": 1}
    sb3_ext.train("ppo", "Pendulum-v1", out=tmp_path, timesteps=16, validation_episodes=1, arguments=arguments)
    assert min(seed for seed in seeds if seed is not None) >= 1_000_000


def with_score(result, score):
    return dataclasses.replace(result, episodes=result.episodes.assign(earned=score * result.episodes["attainable"]))


def test_settings_are_chosen_on_validation_where_test_says_otherwise():
    results = []
    for gamma, scores in [(0.5, {"test": 0.9, "validation": 0.7}), (0.9, {"test": 0.8, "validation": 0.75})]:
        model = PPO("MlpPolicy", "EHSR-v0", gamma=gamma, seed=0)
        for split, score in scores.items():
            results.append(with_score(sb3_ext.evaluate(model, "EHSR-v0", SHORT, episodes=2, split=split), score))
    for table in ("scores", "scores-1"):
        rows = reported(results, table, ["score"]).query("setting == 'split=test'")
        assert rows["agent"].tolist() == ["PPO (gamma=0.9)", "PPO (gamma=0.5)"]
        assert rows["notes"].tolist() == ["chosen on validation", ""]
        assert rows["validation_score"].tolist() == pytest.approx([0.75, 0.7])
    unranked = reported(results[::2][::-1], "scores-1", ["score"])
    assert unranked["score"].tolist() == pytest.approx([0.8, 0.9]) and not unranked["notes"].any()


def test_runs_bring_their_own_validation_scores(tmp_path):
    brief = {"env_kwargs": SHORT, "timesteps": 1500, "checkpoints": 1, "validation_episodes": 3}
    runs = [
        sb3_ext.train("apg", "EHSR-v0", out=tmp_path / str(rate), arguments={"learning_rate": rate}, **brief)
        for rate in (1e-6, 1e-2)
    ]
    on_validation = [sb3_ext.evaluate(run, split="validation", episodes=3).summary["score"] for run in runs]
    table = reported(runs)
    assert table["validation_score"].tolist() == pytest.approx(np.sort(on_validation)[::-1])
    assert table["notes"].str.contains("chosen on validation").tolist() == [True, False]
