import json
import pickle
from types import SimpleNamespace

import cloudpickle
import pytest
import torch
from helpers import ENV_IDS, run_python
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import sb3_ext
from radio_bench.training import sb3_training
from radio_bench.training.learners import installed_learners, load_learner
from radio_bench.training.presets import run_config

BRIEF = {
    "env_kwargs": {"horizon": 7},
    "timesteps": 240,
    "num_envs": 2,
    "checkpoints": 4,
    "validation_episodes": 2,
}
OFF_POLICY = {"learning_starts": 20, "batch_size": 16, "train_freq": 8}
ARGUMENTS = {"apg": {"batch_size": 4}, "ppo": {"n_steps": 10, "batch_size": 20, "n_epochs": 2}}
ARGUMENTS["apg-EHSRBlind-v0"] = ARGUMENTS["apg"]  # with memory
ARGUMENTS["lamddpg"] = OFF_POLICY | {"noise_memory": 0.5}


def train(algorithm, out, **changes):
    return sb3_ext.train(
        algorithm, "EHSR-v0", out=out, arguments=ARGUMENTS.get(algorithm, OFF_POLICY), **BRIEF | changes
    )


@pytest.mark.parametrize("algorithm", [*sorted(installed_learners()), "apg-EHSRBlind-v0"])
def test_a_run_killed_while_saving_ends_with_the_same_weights(algorithm, tmp_path, monkeypatch):
    whole = train(algorithm, tmp_path / "whole")
    saves, dump = [], cloudpickle.dump

    def die_in_the_third_save(data, file):
        saves.append(1)
        if len(saves) == 3:
            file.write(b"half a checkpoint")
            raise KeyboardInterrupt
        dump(data, file)

    monkeypatch.setattr(sb3_training, "cloudpickle", SimpleNamespace(load=pickle.load, dump=die_in_the_third_save))
    with pytest.raises(KeyboardInterrupt):
        train(algorithm, tmp_path / "broken")
    broken = train(algorithm, tmp_path / "broken")
    assert len(saves) == 4  # it went on, and did not start again
    for name in ("best.safetensors", "final.safetensors"):
        torch.testing.assert_close(load_file(broken.folder / name), load_file(whole.folder / name), rtol=0, atol=0)
    assert broken.curve.drop(columns="seconds").equals(whole.curve.drop(columns="seconds"))

    monkeypatch.setattr(pickle, "load", None)
    monkeypatch.setattr(torch, "load", None)
    best = sb3_ext.evaluate(str(broken.folder), split="validation", episodes=2)
    assert best.summary["score"] == pytest.approx(whole.curve["score"].max(), rel=1e-12) and best.seed == 0


def test_a_folder_tells_all_and_is_never_overwritten(tmp_path):
    run = train("lamddpg", tmp_path / "run")
    stored = json.loads((run.folder / "run.json").read_text())
    assert stored["config"]["arguments"]["gamma"] == 1 and stored["versions"]["torch"] in torch.__version__
    tags = EventAccumulator(str(run.folder / "tensorboard")).Reload().Tags()["scalars"]
    assert {"validation/score", "rollout/rate", "rollout/consumed_j", "train/critic_loss"} <= set(tags)
    before = {path: path.read_bytes() for path in run.folder.glob("[!.]*.*")}
    assert sorted(path.name for path in before) == [
        "best.safetensors",
        "curve.csv",
        "final.safetensors",
        "run.json",
    ]
    for out, changes, message in [
        (run.folder, {}, "finished"),
        (run.folder, {"seed": 1}, "other settings"),
        (tmp_path, {}, "not empty"),
    ]:
        with pytest.raises(FileExistsError, match=message):
            train("lamddpg", out, **changes)
    assert all(path.read_bytes() == contents for path, contents in before.items())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env": "absent_module:Absent-v0"}, "--trust absent_module"),
        ({"algorithm": "absent_module:Learner"}, "--trust absent_module"),
        ({"arguments": {"policy": "absent_module:Policy"}}, "--trust absent_module"),
        ({"env_kwargs": {"harvester": {"object": "absent_module:curve"}}}, "--trust absent_module"),
        ({"arguments": {"tensorboard_log": "x"}}, "Unknown argument"),
    ],
)
def test_a_strangers_config_cannot_import_or_write(tmp_path, changes, message):
    path = train("apg", tmp_path).folder / "run.json"
    stored = json.loads(path.read_text())
    path.write_text(json.dumps(stored | {"config": stored["config"] | changes}))
    with pytest.raises(ValueError, match=message):
        sb3_ext.evaluate(tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"timestep": 5}, "Did you mean 'timesteps'"),
        ({"arguments": {"gama": 1}}, "Did you mean 'gamma'"),
        ({"env_kwargs": {"horizn": 1}}, "Did you mean 'horizon'"),
        ({"arguments": {"policy_kwargs": {"net_arc": [4]}}}, "Did you mean 'net_arch'"),
        ({"env_kwargs": {"split": "test"}}, "split"),
    ],
)
def test_mistakes_are_refused_before_a_folder_is_made(changes, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        sb3_ext.train("lamddpg", "EHSR-v0", out=tmp_path / "run", **changes)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", sb3_ext.preset_names())
def test_every_preset_is_constructor_arguments(name):
    config = run_config(name)
    env = sb3_ext.make_batched_env(config.env, config.num_envs)
    model = load_learner(config.algorithm)(env=env, **sb3_ext.preset(name))
    assert model.predict(env.reset())[0][0] in env.action_space


def test_our_agents_have_a_preset_for_every_id():
    assert {f"{agent}-{env_id}" for agent in ("lamddpg", "apg") for env_id in ENV_IDS} <= set(sb3_ext.preset_names())


def test_the_papers_iscpt_ddpg_is_as_printed():
    config = run_config("iscpt-ddpg-paper")
    model = config.build().learn(40)
    critic = model.critic.q_networks[0]
    for layers in (model.actor.head[1:], critic.rest):
        assert [type(layer).__name__ for layer in layers] == ["ReLU", "Linear"] * 3
        assert [layer.in_features for layer in layers[1::2]] == [512] * 3
    group = model.critic.optimizer.param_groups[0]
    assert (group["lr"], group["weight_decay"], model.tau, model.gamma, model.batch_size) == (
        1e-4,
        1e-5,
        1e-4,
        0.95,
        32,
    )
    assert model.replay_buffer.buffer_size == config.timesteps == 100_000
    assert model.get_env().get_attr("config")[0].channel_pool == 1000


def test_the_command_line_from_a_toml_file_to_a_report(tmp_path):
    (tmp_path / "mine.toml").write_text(
        'agent = "apg"\nenv = "EHSR-v0"\nvalidation_episodes = 2\n[arguments]\nbatch_size = 4\n'
    )

    def command(line):
        return run_python("-m", "radio_bench", *line.split(), cwd=tmp_path)

    assert "Saved in run" in command("train mine.toml --out run --timesteps 40 --set horizon=5 --set harvester=linear")
    assert "APG on EHSR-v0" in command("evaluate run --episodes 3 --out apg.json")
    assert "| APG |" in command("report apg.json --out report")
    with pytest.raises(AssertionError, match=r"^Error: Unknown agent 'gredy'"):
        command("evaluate gredy --env EHSR-v0")
