"""What results, runs, studies and ``inspect`` make of a user's files."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from matlab_files import save_v5
from typer.testing import CliRunner

import gym_iscpt
import sb3_ext
from radio_bench.cli import app
from radio_bench.problem import Problem
from radio_bench.sweeps.study import Study, cells_of
from radio_bench.training.config import RunConfig
from radio_gym.references import reference_for

STORED = Path(__file__).parents[1] / "stored" / "runs-on-files-1"


def noise(*shape):
    return 1e-4 * np.random.default_rng(0).normal(size=(*shape, 2)) @ [1, 1j]


@pytest.mark.parametrize(
    ("name", "score", "rate", "files"),
    [
        ("pool", 0.178621, 7.727116, {"channels": "pool.mat"}),
        ("trace", 0.442129, 0.816028, {"channels": "trace.csv", "harvester": "curve.csv"}),
    ],
)
def test_a_run_of_format_1_keeps_its_axes_band_and_units(name, score, rate, files, tmp_path):
    """The figures are those that 0.1.0 printed. Today's readers would ask about each of these files."""
    home = shutil.copytree(STORED, tmp_path / "home")
    moved = {argument: str(home / file) for argument, file in files.items()}
    results = [sb3_ext.evaluate(home / name, env_kwargs=moved, episodes=3)]
    stored = json.loads((home / name / "run.json").read_text())
    stored["config"]["env_kwargs"] |= moved
    (home / name / "run.json").write_text(json.dumps(stored))
    for result in [*results, sb3_ext.evaluate(home / name, episodes=3)]:
        assert [result.summary["score"], result.summary["reference_rate"]] == pytest.approx([score, rate], rel=1e-3)
    with pytest.raises(ValueError, match=r"channel_variable|carrier_hz"):
        gym.make(stored["config"]["env"], **stored["config"]["env_kwargs"])


def test_results_and_runs_record_the_reading_and_it_counts(tmp_path):
    save_v5(tmp_path / "h.mat", {"s": {"H": noise(3, 8, 20)}})
    arguments = {"channels": str(tmp_path / "h.mat"), "num_antennas": 8, "horizon": 1}
    reading = {"variable": "s.H", "axes": "devices,antennas,samples"}
    expected = {"channels": reading | {"sizes": {"samples": 20, "devices": 3, "antennas": 8}}}
    arguments |= {"min_harvest_w": None, "max_angle_rmse_deg": None}
    sb3_ext.evaluate("maximum_ratio", "ISCPT-v0", arguments, episodes=1).save(tmp_path / "result.json")
    result = sb3_ext.Result.load(tmp_path / "result.json")
    sb3_ext.Run.create(tmp_path, RunConfig(algorithm="td3", env="ISCPT-v0", env_kwargs=arguments))
    assert result.readings == sb3_ext.Run.open(tmp_path).readings == expected
    assert result.problem.key == Problem("ISCPT-v0", arguments, "test").record.key
    other = replace(result.problem, readings={"channels": reading | {"axes": "samples,antennas,devices"}})
    assert other.draws != result.problem.draws and other.model != result.problem.model


def test_a_study_scales_thresholds_to_the_sizes_in_the_data(tmp_path):
    np.save(tmp_path / "pool.npy", noise(100, 24))
    data = {"channels": "pool.npy", "channel_scale": "path_loss"}
    study = {"env": "ISCPTDigital-v0", "agents": ["sdr"], "scale_thresholds": True, "env_kwargs": data}
    [cell] = cells_of(Study.parse(study), tmp_path)
    assert cell.env_kwargs.items() >= gym_iscpt.scaled_thresholds(num_antennas=24).items()
    assert [cell.env_kwargs["min_harvest_w"], cell.env_kwargs["max_angle_rmse_deg"]] == pytest.approx(
        [1.5e-7, 1.779], 1e-3
    )
    unscaled = sb3_ext.evaluate("sdr", "ISCPTDigital-v0", {"channels": noise(100, 8), "horizon": 1}, episodes=1)
    assert "max_angle_rmse_deg" in str(unscaled) and "thresholds_from_data" in str(unscaled)


def test_thresholds_from_data_come_from_training_rows_and_give_the_share():
    pool = noise(60, 8) * np.geomspace(0.1, 1, 60)[:, None]
    data = {"channels": pool, "num_devices": 2, "csi_error_variance": 0, "max_angle_rmse_deg": None}
    found = gym_iscpt.thresholds_from_data(0.75, draws=8, **data)
    task = gym_iscpt.ISCPTTask(**data, **found, horizon=1)
    assert set(found) == {"min_sinr_db", "min_harvest_w"}
    assert (reference_for(task).play(task, range(8))[0, :, 1] > 0).mean() == 0.75
    pool[task.channel_model.data.channels.splits["test"]] *= 100
    assert gym_iscpt.thresholds_from_data(0.75, draws=8, **data) == found
    with pytest.raises(ValueError, match="ease min_sinr_db=90"):
        gym_iscpt.thresholds_from_data(draws=2, min_sinr_db=90, **data)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[arguments]\ngamma = "0.9"', "gamma='0.9'.* must be float. Write a number without quotes"),
        ("[arguments]\nbatch_size = 64.5", "batch_size=64.5.* must be int"),
        ("[arguments]\ntau = true", "tau=True"),
        ('[arguments]\nlearning_rate = ["1e-3", 0]', "learning_rate"),
        ('[arguments]\naction_noise = "0.1"', "action_noise"),
        ('[arguments.policy_kwargs]\nnet_arch = "64,64"', "net_arch"),
        ("[arguments]\ngama = 0.9", "Did you mean 'gamma'"),
        ("[arguments.policy_kwargs]\nnet_arc = [8]", "Did you mean 'net_arch'"),
        ("timestep = 5", "Did you mean 'timesteps'"),
        ('timesteps = "many"', "timesteps='many'"),
        ("[env_kwargs]\nhorizn = 5", "Did you mean 'horizon'"),
        ("arguments = 3", "arguments=3"),
    ],
)
def test_a_wrong_setting_is_named_before_any_folder_is_made(text, message, tmp_path):
    (tmp_path / "run.toml").write_text(f'agent = "td3"\nenv = "EHSR-v0"\n{text}')
    with pytest.raises(ValueError, match=message):
        sb3_ext.train(tmp_path / "run.toml", out=tmp_path / "out")
    entry = text.replace("[a", "[agents.a").replace("[env", "[agents.env")
    (tmp_path / "study.toml").write_text(f'env = "EHSR-v0"\n[[agents]]\nagent = "td3"\n{entry}')
    with pytest.raises(ValueError, match=message):
        sb3_ext.sweep(tmp_path / "study.toml", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def write(path):
    if path.name == "users.mat":
        save_v5(path, {"sim": [{"user": [{"h": each} for each in noise(30, 1, 16, 4)]}]})
    elif path.name == "parts.npy":
        parts = np.ones((10, 8, 2))
        parts[3] = 0
        np.save(path, parts)
    elif path.name == "trace.csv":
        path.write_text("rssi_sb_dbm,rssi_pb_dbm,rssi_ps_dbm\n" + "-21,-68,-26\n" * 9)
    else:
        path.write_text(
            "freq_mhz,load_ohm,pin_dbm,eff_percent\n880,1,0,131\n"
            + "5800,1,-9,4\n5800,1,0,22\n5800,2,-9,7\n5800,2,0,31\n"
        )


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("users.mat", ["'sim{1}.user{j}.h' (30, 1, 16, 4)", "(30 users, 16 antennas)", "a guess", "gain: -77."]),
        ("parts.npy", ["'users,antennas,re_im'", "gain: 3.0 dB", "users 3, counted from 0"]),
        ("trace.csv", ["-68.0 to -21.0 dBm", "sent_power_dbm=..."]),
        ("curve.csv", ["880 MHz: cannot be used", "line 2", "5800 MHz, load_ohm=2: 2 levels", "at best 31%"]),
    ],
)
def test_inspect_describes_a_file_and_its_arguments_work(name, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path(name))
    printed = CliRunner().invoke(app, ["inspect", name], catch_exceptions=False).output
    assert [each for each in said if each not in printed] == []
    assert Path(f"{name}.png").stat().st_size > 5000
    assert eval(printed.splitlines()[-1].replace("...", "20")).reset(seed=0)[0].size
