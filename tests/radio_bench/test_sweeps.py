import contextlib
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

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
    return (sb3_ext.report(folder, folder.with_name("report")).parent / "scores.csv").read_text()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    outcome = sb3_ext.sweep(write_study(folder), folder / "out", workers=1)
    assert (outcome.ran, outcome.skipped, outcome.failures) == (6, 0, {})
    return table(folder / "out")


@contextlib.contextmanager
def running(*arguments, **options):
    process = subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stderr=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler and two workers, each with a folder and a cache of its own."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    with contextlib.ExitStack() as stack:
        stack.enter_context(running("distributed.cli.dask_scheduler", "--port", port, *local))
        for _ in range(2):
            home = tmp_path_factory.mktemp("worker")
            options = {"cwd": home, "env": os.environ | {"RADIO_GYM_CACHE": str(home)}}
            stack.enter_context(
                running("distributed.cli.dask_worker", address, "--no-nanny", "--nthreads", 2, *local, **options)
            )
        yield address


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
