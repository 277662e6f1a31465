"""Any registered Gymnasium env is trained on, scored by its return, and reported."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from helpers import run_python
from reports import reported
from stable_baselines3 import PPO
from typer.testing import CliRunner

import sb3_ext
from radio_bench.cli import app


def command(line):
    done = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


@pytest.mark.parametrize("env_id", ["Pendulum-v1", "CartPole-v1", "Blackjack-v1", "FrozenLake-v1"])
def test_the_score_is_the_return_of_a_loop_written_by_hand(env_id):
    env, returns = gym.make(env_id), []
    action = np.array([0.5], dtype=np.float32) if env_id == "Pendulum-v1" else 1
    for seed in range(4):
        env.reset(seed=seed)
        steps = [env.step(action)]
        while not any(steps[-1][2:4]):
            steps.append(env.step(action))
        returns.append(sum(step[1] for step in steps))
    result = sb3_ext.evaluate(lambda _: action, env_id, episodes=4)
    assert result.episodes["mean_return"].tolist() == pytest.approx(returns)
    assert result.summary["score"] == pytest.approx(np.mean(returns)) and "no reference" in str(result)


def test_a_model_plays_episodes_of_different_lengths_together_as_it_does_alone():
    model = PPO("MlpPolicy", "CartPole-v1", seed=3)
    together = sb3_ext.evaluate(model, "CartPole-v1", episodes=6).episodes
    alone = sb3_ext.evaluate(lambda seen: model.predict(seen, deterministic=True)[0], "CartPole-v1", episodes=6)
    assert together["length"].nunique() > 1 and together.equals(alone.episodes)


def test_the_arguments_of_any_env_set_its_problem():
    results = [sb3_ext.evaluate("random", "Pendulum-v1", given, episodes=1) for given in ({}, {"g": 10}, {"g": 2.0})]
    assert reported(results)["setting"].tolist() == ["g=10", "g=2"]
    with pytest.raises(ValueError, match="gravity"):
        sb3_ext.evaluate("random", "Pendulum-v1", {"gravity": 2})


@pytest.mark.parametrize(("env_id", "learner"), [("Pendulum-v1", "sac"), ("CartPole-v1", "stable_baselines3:DQN")])
def test_from_the_command_line(env_id, learner, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run.toml").write_text(f'agent = "{learner}"\nvalidation_episodes = 2\ncheckpoints = 2')
    assert "validation return" in command(f"train run.toml --env {env_id} --timesteps 110 --out run")
    assert "return" in command(f"evaluate random --env {env_id} --out random.json")
    assert "| Return |" in command("report run random.json --out report")
    assert set(pd.read_csv("report/curves-1.csv")["agent"]) == {learner.rpartition(":")[2].upper(), "random"}


def test_a_learner_that_cannot_take_the_actions_is_refused(tmp_path):
    with pytest.raises(ValueError, match="sac cannot train on CartPole-v1"):
        sb3_ext.train("sac", "CartPole-v1", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_scoring_a_function_and_reporting_load_no_torch(tmp_path):
    (tmp_path / "mine.py").write_text("def make(): return lambda observation: [0.9]")
    lines = ["evaluate mine:make --env EHSR-v0 --episodes 2 --out mine.json", "report mine.json --out report"]
    code = (
        f"import sys; from radio_bench.cli import app; [app(each.split(), standalone_mode=False) for each in {lines}]"
    )
    assert run_python("-c", f"{code}; print('torch' in sys.modules)", cwd=tmp_path).endswith("False\n")
