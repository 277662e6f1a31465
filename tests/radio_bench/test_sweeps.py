import shutil
import time

import numpy as np
import pytest
from helpers import running
from reports import reported

import sb3_ext

STUDY = """
env = "EHSR-v0"
seeds = [0, 1]
episodes = 3
checkpoints = 4
validation_episodes = 2
agents = [
    "greedy",
    { agent = "lamddpg", name = "Ours", timesteps = 640, arguments = { learning_starts = 64, batch_size = 16 } },
]
env_kwargs = { horizon = 10, harvester = "curve.csv" }
grid = { num_primaries = [2, 3] }
"""
ONE_RUN = """
env = "EHSR-v0"
episodes = 3
timesteps = 1
validation_episodes = 1
agents = ["apg"]
env_kwargs = { horizon = 2, harvester = "curve.csv" }
"""
AGENTS = """
import os
def raising(): return lambda observation: 1 / 0
def crashing(): os._exit(9)
def fine(): return lambda observation: [0.9]
"""


def write_study(folder, text=STUDY):
    (folder / "curve.csv").write_text("input_dbm,efficiency_percent\n-20,10\n0,50\n")
    (folder / "study.toml").write_text(text)
    return folder / "study.toml"


def table(folder):
    return reported(folder).to_csv()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    outcome = sb3_ext.sweep(write_study(folder), folder / "out", workers=1)
    assert (outcome.ran, outcome.skipped, outcome.failures) == (6, 0, {})
    return table(folder / "out")


@pytest.mark.parametrize("on_dask", [False, True])
def test_a_killed_sweep_gives_the_same_table(on_dask, unbroken, tmp_path, request):
    study, out = write_study(tmp_path), tmp_path / "out"
    scheduler = request.getfixturevalue("cluster") if on_dask else None
    with running(
        "radio_bench", "sweep", study, "--out", out, *(["--scheduler", scheduler] if on_dask else [])
    ) as process:
        deadline = time.monotonic() + 180
        while not list(out.glob("cells/*/result.json")):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.01)
    outcome = sb3_ext.sweep(study, out, scheduler=scheduler)
    assert outcome.ran and outcome.skipped and not outcome.failures
    assert table(out) == unbroken
    run = next(out.glob("cells/*/run"))
    assert sb3_ext.evaluate(run, episodes=3).episodes.equals(sb3_ext.Result.load(run.parent / "result.json").episodes)


def test_only_changed_and_failed_cells_run_again(tmp_path, monkeypatch):
    (tmp_path / "my_agents.py").write_text(AGENTS)
    monkeypatch.syspath_prepend(tmp_path)
    text = 'env = "EHSR-v0"\nepisodes = 2\nenv_kwargs.harvester = "curve.csv"\n'
    text += 'agents = ["my_agents:raising", "my_agents:crashing", "my_agents:fine", "greedy"]'
    study, out = write_study(tmp_path, text), tmp_path / "out"
    outcome = sb3_ext.sweep(study, out)
    assert outcome.ran == 2 and "episode 0, step 0" in outcome.failures["my_agents:raising on EHSR-v0"]
    assert "exit code 9" in outcome.failures["my_agents:crashing on EHSR-v0"]
    assert "- my_agents:crashing" in sb3_ext.report(out, tmp_path / "report").read_text()
    assert sb3_ext.sweep(study, out).skipped == 2
    (tmp_path / "my_agents.py").write_text(AGENTS.replace("0.9", "0.75"))
    assert sb3_ext.sweep(study, out).skipped == 1
    (tmp_path / "curve.csv").write_text("input_dbm,efficiency_percent\n-20,10\n0,60\n")
    assert sb3_ext.sweep(study, out).skipped == 0


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("seeds", "seed"),
        ("num_primaries", "num_primary"),
        ("learning_starts", "learning_start"),
        ("timesteps", "timestep"),
        ("greedy", "gready"),
    ],
)
def test_a_mistyped_key_is_refused_before_anything_runs(right, wrong, tmp_path):
    with pytest.raises(ValueError, match=f"'{wrong}'. Did you mean '{right}'"):
        sb3_ext.sweep(write_study(tmp_path, STUDY.replace(right, wrong)), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_thresholds_scale_with_the_swept_power(tmp_path):
    text = 'env = "ISCPT-v0"\nepisodes = 1\nagents = ["zero_forcing"]\n'
    text += "scale_thresholds = true\ngrid.max_power_dbm = [10, 20]"
    sb3_ext.sweep(write_study(tmp_path, text), tmp_path / "out")
    floors = [
        sb3_ext.Result.load(path).env_kwargs["min_harvest_w"] for path in tmp_path.glob("out/cells/*/result.json")
    ]
    np.testing.assert_allclose(sorted(floors), [4e-9, 4e-8])
    assert "thresholds are scaled" in sb3_ext.report(tmp_path / "out", tmp_path / "report").read_text()


def test_a_factory_is_scored_again_when_its_weights_change(tmp_path, monkeypatch):
    weights = tmp_path / "weights.npy"
    (tmp_path / "loading.py").write_text(
        f"import numpy\ndef make(): return lambda _, a=numpy.load({str(weights)!r}): a"
    )
    monkeypatch.syspath_prepend(tmp_path)
    study = write_study(tmp_path, 'env = "EHSR-v0"\nepisodes = 2\nagents = ["loading:make"]')
    for action, ran in [(0.5, 1), (0.5, 0), (0.9, 1)]:
        np.save(weights, [action])
        assert sb3_ext.sweep(study, tmp_path / "out").ran == ran
        expected = sb3_ext.evaluate(lambda _, a=action: [a], "EHSR-v0", episodes=2).summary["score"]
        assert reported(tmp_path / "out")["score"].item() == pytest.approx(expected)


def test_more_episodes_redo_only_the_scoring(tmp_path):
    sb3_ext.sweep(write_study(tmp_path, ONE_RUN), tmp_path / "out")
    [weights] = tmp_path.glob("out/cells/*/run/final.safetensors")
    written = weights.stat().st_mtime_ns
    sb3_ext.sweep(write_study(tmp_path, ONE_RUN.replace("episodes = 3", "episodes = 5")), tmp_path / "out")
    assert [path.stat().st_mtime_ns for path in tmp_path.glob("out/cells/*/run/final.safetensors")] == [written]
    assert reported(tmp_path / "out")["episodes"].item() == 5
    assert sb3_ext.sweep(write_study(tmp_path, ONE_RUN), tmp_path / "out").skipped == 1
    assert reported(tmp_path / "out")["episodes"].item() == 3


def test_an_interrupted_study_goes_on_in_a_renamed_folder(tmp_path):
    (before := tmp_path / "before").mkdir()
    sb3_ext.sweep(write_study(before, ONE_RUN), before / "out")
    expected = table(before / "out")
    after = shutil.move(before, tmp_path / "after")
    assert sb3_ext.sweep(after / "study.toml", after / "out").skipped == 1
    for pattern in ("result.json", "run/final.safetensors"):
        next(after.glob(f"out/cells/*/{pattern}")).unlink()
    outcome = sb3_ext.sweep(after / "study.toml", after / "out")
    assert (outcome.ran, outcome.failures) == (1, {}) and table(after / "out") == expected


def test_a_point_out_of_reach_is_recorded_and_the_sweep_goes_on(tmp_path):
    text = ONE_RUN.replace("EHSR-v0", "ISCPTDigital-v0").replace('harvester = "curve.csv"', "max_angle_rmse_deg = 90")
    text += "grid = { min_harvest_w = [1e-9, 1.0], num_antennas = [4], num_devices = [2] }"
    outcome = sb3_ext.sweep(write_study(tmp_path, text), tmp_path / "out")
    [why] = outcome.out_of_reach.values()
    assert (outcome.ran, outcome.failures) == (1, {}) and "min_harvest_w=1 is out of reach" in why
    assert len(list(tmp_path.glob("out/cells/*/run"))) == 1
    assert "=1 is out of reach" in sb3_ext.report(tmp_path / "out", tmp_path / "report", []).read_text()


def test_a_worker_with_another_release_is_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("radio_bench.sweeps.cluster.versions", lambda: {"radio-gym": "0.0.1"})
    [error] = sb3_ext.sweep(write_study(tmp_path, ONE_RUN), tmp_path / "out", scheduler=cluster).failures.values()
    assert "the study 0.0.1" in error and not list(tmp_path.glob("out/cells/*/result.json"))
    assert sb3_ext.evaluate("greedy", "EHSR-v0", episodes=1).versions["numpy"] == np.__version__


def test_an_agent_is_trained_once_and_scored_along_the_grid(cluster, tmp_path):
    text = ONE_RUN.replace('["apg"]', '[{ agent = "apg", trained_at.num_primaries = 3 }]')
    study, out = write_study(tmp_path, text + "grid.num_primaries = [2, 5]"), tmp_path / "out"
    assert [sb3_ext.sweep(study, out, scheduler=cluster).ran for _ in range(2)] == [3, 0]
    [trained] = out.glob("cells/*/run/tensorboard")
    run = sb3_ext.Run.open(trained.parent)
    expected = [sb3_ext.evaluate(run, env_kwargs={"num_primaries": n}, episodes=3).summary["score"] for n in (2, 5)]
    scores = reported(out)
    assert run.config.env_kwargs["num_primaries"] == 3 and scores["score"].tolist() == pytest.approx(expected)
    assert set(scores["agent"]) == {"apg, trained at num_primaries=3"}


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ('agent = "greedy", trained_at.observe_time = true', "does not train"),
        ('agent = "apg", trained_at.slot_s = 2', "trained_at names slot_s"),
        ('agent = "apg", trained_at.observe_time = true', "other sizes"),
    ],
)
def test_training_elsewhere_is_checked_before_anything_runs(agent, message, tmp_path):
    text = ONE_RUN.replace('["apg"]', f"[{{ {agent} }}]") + "grid.observe_time = [false, true]"
    with pytest.raises(ValueError, match=message):
        sb3_ext.sweep(write_study(tmp_path, text), tmp_path / "out")
    assert not (tmp_path / "out").exists()
