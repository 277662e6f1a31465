"""A result knows its problem, its agent and its reference. All grouping and pairing follow from that."""

import dataclasses
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from reports import reported
from stable_baselines3 import PPO

import sb3_ext
from radio_gym.registry import make_config
from sb3_ext import evaluate

SHORT = {"horizon": 6}


def steady(_):
    return [0.9]


def write_trace(path, seed):
    np.save(path, np.random.default_rng(seed).exponential([1e-3, 1e-9, 1e-6], (300, 3)))
    return str(path)


def record(env_id, arguments):
    from radio_bench.problem import Problem

    return Problem(env_id, arguments, "test").record


def numeric_arguments(env_id):
    config = make_config(env_id)
    return [name for name in type(config).model_fields if type(getattr(config, name)) in (int, float, bool)]


CHANGES = st.sampled_from(["EHSR-v0", "EHSRBlind-v0", "ISCPT-v0"]).flatmap(
    lambda env_id: st.tuples(st.just(env_id), st.sampled_from(numeric_arguments(env_id)), st.floats(0.5, 0.999))
)


def changed(env_id, name, factor):
    value = getattr(make_config(env_id), name)
    return {bool: not value, int: value + 1, float: (value or 1) * factor}[type(value)]


@given(CHANGES)
def test_changing_any_argument_is_another_problem(change):
    env_id, name, _ = change
    try:
        other = record(env_id, {name: changed(*change)})
    except ValueError:
        assume(False)
    assert other.key != record(env_id, {}).key
    assert list(other.differences(record(env_id, {}))) == [name]


@given(st.data())
def test_spelling_out_defaults_in_any_order_and_type_is_the_same_problem(data):
    env_id = data.draw(st.sampled_from(["EHSR-v0", "EHSRBlind-v0", "ISCPT-v0"]))
    config, arguments = make_config(env_id), {}
    for name in data.draw(st.lists(st.sampled_from(numeric_arguments(env_id)), unique=True)):
        value = getattr(config, name)
        forms = [value, np.array(value)[()]] + [int(value)] * (type(value) is float and value.is_integer())
        arguments[name] = data.draw(st.sampled_from(forms))
    assert record(env_id, arguments).key == record(env_id, {}).key


@settings(max_examples=15)
@given(CHANGES.filter(lambda change: "EHSR" in change[0]))
def test_a_report_keeps_apart_what_an_argument_changes_and_together_what_nothing_does(change):
    env_id, name, _ = change
    try:
        settings = [SHORT, SHORT, SHORT | {name: changed(*change)}]
        results = [evaluate("random", env_id, each, episodes=2, name="A", seed=i) for i, each in enumerate(settings)]
    except ValueError:
        assume(False)
    table = reported(results)
    assert table["seeds"].tolist() == [2, 1] and table["setting"].str.startswith(f"{name}=").all()


@settings(max_examples=20)
@given(st.integers(0, 299), st.integers(0, 2), st.from_regex(r"[a-z][a-z ]{0,8}[a-z]", fullmatch=True))
def test_a_file_counts_by_its_contents_and_not_by_its_place(tmp_path_factory, row, column, name):
    first = write_trace(tmp_path_factory.mktemp("data") / "trace.npy", 0)
    moved = shutil.copy(first, tmp_path_factory.mktemp("data") / f"{name}.npy")
    key = record("EHSR-v0", SHORT | {"channels": first}).key
    assert record("EHSR-v0", SHORT | {"channels": moved}).key == key
    gains = np.load(first)
    gains[row, column] *= 1.001
    np.save(first, gains)
    assert record("EHSR-v0", SHORT | {"channels": first}).key != key


@dataclasses.dataclass
class Rectifier:
    share: float

    def __call__(self, received_w):
        return self.share * received_w


def test_a_passed_object_counts_by_its_code_and_its_values():
    def key(harvester):
        return record("EHSR-v0", {"harvester": harvester}).key

    def closure(share):
        return lambda received_w: share * received_w

    for make in (Rectifier, closure):
        assert key(make(0.5)) == key(make(0.5)) != key(make(0.6))
    assert key(lambda x: 0.5 * x) == key(lambda y: 0.5 * y) != key(lambda x: 0.5 * x * x)


def test_three_report_losses_are_three_points():
    def agent(observation):
        return np.tanh(observation[:2])

    results = [evaluate(agent, "EHSRBlind-v0", {"report_loss": loss}, episodes=3) for loss in (0.1, 0.5, 0.9)]
    table = reported(results, "sweep-report_loss-1", ["score"])
    assert table["report_loss"].tolist() == [0.1, 0.5, 0.9] and table["seeds"].tolist() == [1, 1, 1]
    assert table["score"].tolist() == pytest.approx([result.summary["score"] for result in results])


def test_an_agent_with_better_reports_stands_apart_from_the_leaderboard():
    result = evaluate(lambda _: [0, 0], "EHSRBlind-v0", {"report_loss": 0, "report_delay": 0}, episodes=3, name="Mine")
    settings = reported(result, leaderboard=True).set_index("agent")["setting"]
    assert settings["Mine"] not in set(settings.drop("Mine"))
    assert "Mine" not in reported(result, "comparisons", leaderboard=True)[["agent", "against"]].to_numpy()


def test_three_presets_of_one_algorithm_are_three_agents(tmp_path):
    presets, brief = ["lamddpg-paper", "lmddpg-paper", "ddpg-paper"], {"timesteps": 6, "validation_episodes": 1}
    runs = [
        sb3_ext.train(name, out=tmp_path / name, seed=i, env_kwargs=SHORT, **brief) for i, name in enumerate(presets)
    ]
    assert reported([run.folder for run in runs])["agent"].tolist() == presets
    models = [evaluate(run.load(), "EHSR-v0", SHORT, episodes=2, seed=i) for i, run in enumerate(runs)]
    assert reported(models)["agent"].str.startswith("LAMDDPG (policy=").tolist() == [True] * 3


def test_models_are_repeats_only_if_their_settings_agree():
    settings = [(0, 0.9), (1, 0.9), (2, 0.5)]
    models = [PPO("MlpPolicy", "EHSR-v0", gamma=gamma, seed=seed) for seed, gamma in settings]
    table = reported([evaluate(model, "EHSR-v0", SHORT, episodes=2) for model in models])
    assert dict(zip(table["agent"], table["seeds"], strict=True)) == {"PPO (gamma=0.9)": 2, "PPO (gamma=0.5)": 1}


def test_unnamed_functions_are_never_merged():
    agents = [lambda _: [0.9], lambda _: [0.5], *(lambda _, a=a: [a] for a in (0.1, 0.2))]
    results = [evaluate(agent, "EHSR-v0", SHORT, episodes=2) for agent in agents]
    table = reported(results)
    assert table["agent"].is_unique
    assert table["score"].tolist() == pytest.approx([result.summary["score"] for result in results])


def test_results_on_a_replaced_file_are_not_compared(tmp_path):
    results = [
        evaluate(
            steady, "EHSR-v0", SHORT | {"channels": write_trace(tmp_path / "trace.npy", seed)}, episodes=3, name=name
        )
        for seed, name in enumerate(["Before", "After"])
    ]
    assert reported(results, "comparisons") is None and reported(results)["setting"].is_unique


def test_results_from_before_an_edit_to_a_shipped_model_are_not_compared():
    now = evaluate(steady, "EHSR-v0", SHORT, episodes=3, name="Now")
    before = dataclasses.replace(now, agent="Before", episodes=now.episodes.assign(reference_rate=1.0))
    assert reported([before, now], "comparisons") is None


def test_validation_and_test_results_are_neither_pooled_nor_joined_by_a_line():
    results = [
        evaluate(steady, "EHSR-v0", {"horizon": horizon}, episodes=2, split=split)
        for horizon, split in [(5, "test"), (6, "validation")]
    ]
    assert reported(results, show=["score"])["setting"].tolist() == ["split=test", "split=validation"]


def test_a_result_with_a_function_as_its_harvester_is_reported(tmp_path):
    result = evaluate(steady, "EHSR-v0", SHORT | {"harvester": lambda watts: 0.5 * watts}, episodes=2)
    result.save(tmp_path / "result.json")
    assert reported(tmp_path / "result.json")["score"].item() == pytest.approx(result.summary["score"])


def test_a_numpy_seed_is_saved(tmp_path):
    evaluate(steady, "EHSR-v0", SHORT, episodes=np.int64(1), seed=np.int64(1)).save(tmp_path / "result.json")
    assert sb3_ext.Result.load(tmp_path / "result.json").seed == 1


def test_a_killed_run_reports_the_steps_that_it_made(tmp_path, monkeypatch):
    learn_step = sb3_ext.APG.dump_logs

    def die_after_a_checkpoint(model):
        if (tmp_path / "checkpoint.pkl").exists():
            raise KeyboardInterrupt
        learn_step(model)

    monkeypatch.setattr(sb3_ext.APG, "dump_logs", die_after_a_checkpoint)
    with pytest.raises(KeyboardInterrupt):
        sb3_ext.train("apg", "EHSR-v0", out=tmp_path, env_kwargs=SHORT, checkpoints=200, validation_episodes=1)
    steps = pd.read_csv(tmp_path / "curve.csv")["timesteps"].max()
    [row] = reported(tmp_path).itertuples()
    assert row.timesteps == steps < 50_000 and f"unfinished, at {steps:,} steps" in row.notes
