"""A learner of the user's own trains, resumes, loads and sweeps as ours do."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import run_python

import sb3_ext
from radio_bench import names

BRIEF = {"env_kwargs": {"horizon": 5}, "timesteps": 40, "checkpoints": 2, "validation_episodes": 2}
PARTS = """
import numpy as np
import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.td3.policies import TD3Policy

import sb3_ext

class Policy(TD3Policy): pass

class Widen(BaseFeaturesExtractor):
    def __init__(self, space, width=3):
        super().__init__(space, width)
        self.layer = torch.nn.Linear(space.shape[0], width)

    def forward(self, observations):
        return self.layer(observations)

@sb3_ext.learner
def forgetful(env, seed, timesteps):
    level = np.zeros(1)
    for step in range(timesteps + 1):
        yield step, lambda seen: np.tile(level, (len(seen), 1)), {"other": np.zeros(1)}
        level += 0.02
"""


@pytest.fixture
def home(tmp_path, monkeypatch, repository):
    shutil.copytree(repository / "examples/learners", tmp_path, dirs_exist_ok=True)
    (tmp_path / "my_parts.py").write_text(PARTS)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


@pytest.mark.parametrize("on_dask", [False, True])
def test_the_example_study_gives_seeds_curves_and_one_report(on_dask, home, request):
    text = (home / "study.toml").read_text().replace("checkpoints = 8", "checkpoints = 2")
    brief = "80\nepisodes = 2\nvalidation_episodes = 2\nenv_kwargs.horizon = 5"
    (home / "study.toml").write_text(
        text.replace("40_000", brief).replace("n_steps = 100, batch_size = 400", "n_steps = 5, batch_size = 40")
    )
    scheduler = request.getfixturevalue("cluster") if on_dask else None
    outcome = sb3_ext.sweep(home / "study.toml", home / "out", scheduler=scheduler)
    assert (outcome.ran, outcome.failures) == (16, {})
    sb3_ext.report(home / "out", home / "report", ["score"])
    scores, curves = (pd.read_csv(home / f"report/{name}.csv") for name in ("scores", "curves-1"))
    assert scores["seeds"].tolist() == [3, 3, 3, 3, 3, 1] and set(curves["agent"]) == set(scores["agent"])
    assert (scores["score_high"] > scores["score"])[:3].all()  # the seeds differ
    assert sb3_ext.sweep(home / "study.toml", home / "out", scheduler=scheduler).skipped == 16


@pytest.mark.parametrize("learner", ["my_learners:EagerTD3", "my_learners:reinforce"])
def test_a_run_repeats_with_its_seed_and_loads_as_it_was(learner, home):
    runs = [
        sb3_ext.train(learner, "EHSR-v0", out=home / str(i), seed=seed, **BRIEF) for i, seed in enumerate([0, 0, 1])
    ]
    scores = [run.curve["score"].tolist() for run in runs]
    assert scores[0] == scores[1] != scores[2]
    assert runs[0].evaluate(split="validation", episodes=2).summary["score"] == pytest.approx(max(scores[0]))


def test_policy_and_extractor_classes_are_named_as_learners_are(home, monkeypatch):
    extractor = {"features_extractor_class": "my_parts:Widen", "features_extractor_kwargs": {"width": 7}}
    arguments = {"policy": "my_parts:Policy", "policy_kwargs": extractor | {"net_arch": [4]}}
    sb3_ext.train("td3", "EHSR-v0", out=home / "run", arguments=arguments, **BRIEF)
    monkeypatch.setattr(names, "_given", set())  # as in a new process
    with pytest.raises(ValueError, match=r"trust=\['my_parts'\]"):
        sb3_ext.Run.open(home / "run").load()
    policy = sb3_ext.Run.open(home / "run", trust="my_parts").load().policy
    assert type(policy).__name__ == "Policy" and policy.actor.features_extractor.layer.out_features == 7


def test_a_strangers_run_folder_imports_nothing_until_it_is_trusted(home):
    sb3_ext.train("my_learners:reinforce", "EHSR-v0", out=home / "run", **BRIEF)
    with (home / "my_learners.py").open("a") as file:
        file.write("\nopen('imported', 'w').close()\n")
    with pytest.raises(AssertionError, match="--trust my_learners"):
        run_python("-m", "radio_bench", "evaluate", "run", cwd=home)
    assert not (home / "imported").exists()
    assert "reinforce on EHSR-v0" in run_python(
        "-m", "radio_bench", "evaluate", "run", "--trust", "my_learners", cwd=home
    )


def test_a_learner_that_acts_by_something_it_does_not_store_is_refused(home):
    with pytest.raises(ValueError, match="built again from its weights"):
        sb3_ext.train("my_parts:forgetful", "EHSR-v0", out=home / "run", **BRIEF)


def test_a_run_has_one_thread_and_gives_the_others_back(tmp_path, monkeypatch):
    seen, learn = [], sb3_ext.APG.learn

    def noting(model, *arguments, **options):
        seen.append(torch.__config__.parallel_info())
        return learn(model, *arguments, **options)

    monkeypatch.setattr(sb3_ext.APG, "learn", noting)
    torch.set_num_threads(2)
    try:
        sb3_ext.train("apg", "EHSR-v0", out=tmp_path, **BRIEF)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)
    assert np.unique([line.split()[-1] for line in seen[0].splitlines() if "get_max_threads" in line]) == ["1"]
