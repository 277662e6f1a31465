"""A search finds good settings on validation alone, and loses nothing when it is killed."""

import json
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from reports import reported
from toy_learners import BEST

import sb3_ext
from radio_bench.cli import app
from radio_bench.sweeps import running
from radio_bench.sweeps.cells import run_cell
from radio_bench.training.presets import run_config
from radio_bench.tuning.search import read_trials
from radio_bench.tuning.space import space_for

GOAL = {"arguments": {"goal": {"low": -1.0, "high": 1.0}}}
BRIEF = {"timesteps": 4, "checkpoints": 4, "validation_episodes": 1}


class Peak(gym.Env):
    """One step, which pays most at BEST."""

    observation_space = action_space = gym.spaces.Box(-1, 1)

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), -abs(float(action[0]) - BEST), True, False, {}


@pytest.fixture
def ran(monkeypatch):
    """The cells that have run, all in this process."""
    ids = []

    def run_here(cells, root, workers):
        for cell in cells:
            run_cell(cell, root / cell.id)
            ids.append(cell.id)
            yield cell

    monkeypatch.setitem(gym.registry, "Peak-v0", gym.envs.registration.EnvSpec("Peak-v0", Peak))
    monkeypatch.setattr(running, "run_locally", run_here)
    return ids


def tune(out, space=GOAL, **options):
    return sb3_ext.tune("toy_learners:approach", "Peak-v0", out=out, space=space, **BRIEF | options)


def test_it_closes_in_on_the_best_setting_and_prunes_poor_ones(ran, tmp_path):
    tuned = tune(tmp_path, trials=20, finalists=1, seeds=1)
    table = tuned.trials
    misses = (table["arguments.goal"] - BEST).abs()
    assert abs(tuned.settings["arguments.goal"] - BEST) < 0.1
    assert misses[12:].median() < 0.4  # half of all random draws miss by over 0.5
    pruned = table.index[table["status"] == "pruned"]
    assert len(pruned) and table["score"][pruned].max() < tuned.score
    assert {sb3_ext.Run.open(tmp_path / f"cells/trial-{n}/run").curve["timesteps"].max() for n in pruned} == {2}
    assert {json.loads(path.read_text())["problem"]["split"] for path in tmp_path.rglob("result.json")} == {
        "validation"
    }


def test_fresh_seeds_overrule_a_lucky_trial(ran, tmp_path):
    space = {"arguments": {"luck": [0.0, 1.0], "goal": [-0.5, 0.2]}}
    tuned = tune(tmp_path, space, trials=12, finalists=4, seeds=1, sampler="random", prune=False, try_preset=False)
    assert tuned.trials["score"].max() == pytest.approx(0) and tuned.score == pytest.approx(-0.1)
    assert tuned.settings["arguments.goal"] == 0.2


def test_a_killed_search_goes_on_as_if_it_had_not_been(ran, tmp_path, monkeypatch):
    options = {"trials": 10, "finalists": 1, "seeds": 1}
    unbroken, cells, run_here = tune(tmp_path / "unbroken", **options), list(ran), running.run_locally

    def killed_at_the_sixth(*arguments):
        for cell in run_here(*arguments):
            if len(ran) == 6:
                raise KeyboardInterrupt
            yield cell

    ran.clear()
    monkeypatch.setattr(running, "run_locally", killed_at_the_sixth)
    with pytest.raises(KeyboardInterrupt):
        tune(tmp_path / "killed", **options)
    resumed = tune(tmp_path / "killed", **options)
    assert ran == cells and resumed.file.read_text() == unbroken.file.read_text()
    pd.testing.assert_frame_equal(*(each.trials.drop(columns="seconds") for each in (resumed, unbroken)))
    with pytest.raises(FileExistsError, match="other settings"):
        tune(tmp_path / "killed", timesteps=5)


def test_a_failed_trial_is_recorded_and_a_failed_start_is_explained(ran, tmp_path):
    table = tune(tmp_path / "some", {"arguments": {"goal": [1.0]}}, trials=2, finalists=0).trials
    assert table["status"].tolist() == ["finished", "failed"] and table["error"][1].endswith("It diverged")
    with pytest.raises(RuntimeError, match=r"(?s)first round failed.*It diverged"):
        tune(tmp_path / "all", {"arguments": {"goal": [1.0]}}, trials=1, try_preset=False)


def test_train_and_studies_take_the_file_and_tables_state_the_trials(ran, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("space.toml").write_text("arguments.goal = [0.5]")
    Path("run.toml").write_text('agent = "toy_learners:approach"\nvalidation_episodes = 1\ncheckpoints = 1')
    line = "tune run.toml --env EHSR-v0 --set horizon=2 --set action_scale=log --space space.toml --timesteps 4"
    app([*line.split(), "--trials", "2", "--finalists", "0", "--out", "search"], standalone_mode=False)
    result = sb3_ext.evaluate(sb3_ext.train(Path("search/best.json"), out="run", seed=3), episodes=1)
    assert (result.trials, result.seed, result.env_kwargs["horizon"]) == (2, 3, 2)
    Path("paper").mkdir()
    Path("paper/study.toml").write_text('env = "EHSR-v0"\nepisodes = 1\nagents = ["../search/best.json"]')
    assert sb3_ext.sweep("paper/study.toml", "sweep").ran == 1
    assert reported("sweep")[["trials", "notes"]].values.tolist() == [[2, "tuned in 2 trials; action_scale=log"]]


def test_on_dask(cluster, tmp_path):
    brief = {"timesteps": 1, "validation_episodes": 1, "env_kwargs": {"horizon": 2}, "finalists": 0}
    tuned = sb3_ext.tune("apg", "EHSR-v0", out=tmp_path, trials=2, scheduler=cluster, **brief)
    on_validation = sb3_ext.evaluate(tmp_path / "cells/trial-1/run", split="validation", episodes=1)
    assert tuned.trials["score"][1] == pytest.approx(on_validation.summary["score"])


@pytest.mark.parametrize("learner", ["lamddpg", "apg", "ddpg", "td3", "sac", "ppo", "sb3_contrib:RecurrentPPO"])
def test_a_shipped_space_fits_its_learner(learner):
    base = run_config(learner, "EHSR-v0")
    space, points = space_for(base, None), {}
    for point in space.extremes():
        points |= point
    run_config(learner, "EHSR-v0", **space.changes(points)).build(for_training=False)
    assert "arguments.gamma" not in space_for(base.model_copy(update={"env": "ISCPT-v0"}), None).dimensions


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": {"arguments": {"gaol": [0.1]}}}, "Did you mean 'goal'"),
        ({"space": {"arguments": {"goal": ["0.1"]}}}, "must be float"),
        ({"space": {"arguments": {"goal": 0.1}}}, "expected a list of choices"),
        ({"space": {"arguments": {"goal": {"low": 0, "high": 1, "log": True}}}}, "above 0 with log"),
        ({"space": {"arguments": {"goal": {"low": 0, "hihg": 1}}}}, "Did you mean 'high'"),
        ({"space": {"env_kwargs": {"horizon": [1, 2]}}}, "Unknown key of a search space"),
        ({"space": {}}, "nothing to vary"),
        ({"space": None}, "No search space ships"),
        ({"trials": 0}, "trials=0"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(ran, options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        tune(tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_without_optuna_the_error_says_what_to_install(ran, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[tune\]"'):
        tune(tmp_path)


def test_a_stored_search_opens(repository, tmp_path):
    folder = shutil.copytree(repository / "tests/stored/search-1", tmp_path / "search")
    stored = json.loads((folder / "best.json").read_text())["settings"]
    config = run_config(str(folder / "best.json"))
    assert (config.trials, config.arguments["learning_rate"]) == (3, stored["arguments"]["learning_rate"])
    index = json.loads((folder / "tune.json").read_text())
    assert [trial.status for trial in read_trials(index, "trials")] == ["finished"] * 3
