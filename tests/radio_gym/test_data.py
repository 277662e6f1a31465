"""Users' own harvester curves and channels."""

import pickle
import tracemalloc
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import scipy.io
import torch
from helpers import differ, play, trajectory
from matlab_files import save_v73

import gym_ehsr
import sb3_ext
from gym_ehsr.baselines import Optimum
from gym_iscpt import solvers

MEASURED = Path(__file__).parents[3] / "shared" / "data"
needs_measured_data = pytest.mark.skipif(not MEASURED.exists(), reason="the measured data is not here")

CURVE = "input_dbm,efficiency_percent\n-20,2.5\n-10,30\n0,55.5\n"
SAME_CURVE = [
    CURVE,
    "\ufeffOur rectenna;\r\n\r\nInput (dBm);EFFICIENCY (%)\r\n-20;2,5\r\n;\r\n-10;30\r\n0;55,5\r\n",
    "# measured at 25 °C, twice\nPout [µW]\tPin [mW]\n555\t1\n0.25\t1e-2\n30\t0.1\n30\t0.1\n",
    'Level dBm,RF-DC efficiency,,\n"−20","2,5 %",,\n-10,30%,,\n0,"55,5%",,\n',
    "freq_ghz,rf power (dbw),eta_fraction\n2.4,-50,0.9\n0.9,-50,0.025\n0.9,-40,0.3\n0.9,-30,0.555\n2.4,-40,0.9\n",
    "frequency_mhz,level_dbm,efficiency,buffer_voltage_mv\n915,-30,-0.1,1\n915,-20.000001,-0.1,1\n"
    "915,-20,2.5,2\n915,-10,30,3\n915,0,55.5,4\n",
]
BAD_CURVES = {
    "input,efficiency_percent\n-20,2.5\n0,5\n": "must name one unit: w, mw",
    "input_dbm,efficiency\n-20,0.2\n0,0.5\n": "must name one unit: %, percent",
    "input_dbm,efficiency_percent\n-20,2,5\n0,5\n": "line 2: 3 cells under 2 headings",
    "input_dbm;efficiency_percent\n-20;2,5\n0;5.5\n": "line 3.*decimal comma",
    "input_uw;output_uw\n1,200;500\n900;300\n": "thousands separator",
    "input_uw;output_uw\n1.200;1\n900;300\n": "'1.200'.*thousands separator",
    "input_dbm,efficiency_percent\n-20,\n0,5\n": "line 2.*not a plain number",
    "input_dbm,efficiency_percent\n-20,1\n0,150\n": "line 3.*check the units",
    "input_dbm,efficiency_percent\n0,10\n0,20\n": "another output",
    "input_dbm,efficiency_percent\n0,10\n": "at least two",
    "input_dbm,efficiency a (%),efficiency b (%)\n0,10,11\n": "several curves",
    "-20,2.5\n0,5\n": "no header",
    "": "no header",
}


@pytest.fixture
def saved(tmp_path):
    def save(contents, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(contents.encode()) if isinstance(contents, str) else np.save(path, contents)
        return str(path)

    return save


def scenes(*shape):
    return 1e-4 * np.random.default_rng(0).normal(size=(*shape, 2)) @ [1, 1j]


def drawn(count=200, **arguments):
    envs = gym.make_vec("ISCPTDigital-v0", count, **arguments)
    envs.reset(seed=0)
    return np.array([envs.task.problem(envs.episodes, row).channels for row in range(count)])


@pytest.mark.parametrize("text", SAME_CURVE)
def test_a_curve_reads_the_same_however_it_is_saved(text, saved):
    harvest = gym.make("EHSR-v0", harvester=saved(text)).config.harvest
    inputs, outputs = (
        [0, 0.99e-5, 1.000001e-5, 1e-4, 5.5e-4, 1e-3, 7],
        [0, 0, 2.5e-7, 3e-5, 2.925e-4, 5.55e-4, 5.55e-4],
    )
    assert harvest(np.array(inputs)) == pytest.approx(outputs, rel=1e-4)
    assert harvest(torch.tensor(inputs, dtype=torch.float64)).tolist() == pytest.approx(outputs, rel=1e-4)


@pytest.mark.parametrize("text", BAD_CURVES)
def test_a_doubtful_curve_is_refused_with_its_cause(text, saved):
    with pytest.raises(ValueError, match=BAD_CURVES[text]):
        gym.make("EHSR-v0", harvester=saved(text))


def test_the_carrier_picks_the_curve(saved):
    harvest = gym.make("EHSR-v0", harvester=saved(SAME_CURVE[4]), carrier_hz=2.45e9).config.harvest
    assert harvest(np.array([1e-4])) == pytest.approx(9e-5)


def test_the_optimum_stays_exact_on_a_curve(saved):
    env = gym.make("EHSR-v0", harvester=saved(CURVE), fading="slot", initial_charge=0, num_primaries=3)
    info = play(env, Optimum().act)
    assert info["rate"].mean() == pytest.approx(gym_ehsr.optimum(env).mean_rate, rel=1e-4)
    assert (info["harvested_j"][1::3] == 0).all()


@pytest.mark.parametrize("threshold_w", [1e-8, 4e-7])
def test_sdr_inverts_a_curve_or_says_why_not(saved, threshold_w):
    rising = "input_nw,output_nw\n500,100\n600,450\n5000,2000\n"
    env = gym.make("ISCPTDigital-v0", harvester=saved(rising), csi_error_variance=0, min_harvest_w=threshold_w)
    env.reset(seed=0)
    solution = solvers.sdr(env.problem)
    assert solution.status == "solved" and env.step(env.encode(solution.beams))[4]["feasible"]
    env = gym.make("ISCPTDigital-v0", harvester=saved(rising + "9000,1\n", "falling.csv"), min_harvest_w=threshold_w)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="falls below"):
        solvers.sdr(env.problem)


WRITERS = {
    "h.npz": lambda path, **arrays: np.savez(path, note=np.array({}), **arrays),
    "v5.mat": lambda path, **arrays: scipy.io.savemat(path, arrays | {"note": "text", "fc": 3e9}),
    "v73.MAT": lambda path, **arrays: save_v73(path, arrays | {"note": "text"}),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_loads_alike_and_lists_its_choices(name, tmp_path, saved):
    data, path = scenes(10, 3, 8), tmp_path / name
    WRITERS[name](path, H=data)
    for source in (path, saved(np.asfortranarray(data), "h.npy")):
        assert not differ(drawn(channels=source, num_antennas=8, num_devices=3), drawn(channels=data))
    WRITERS[name](path, H=data, G=data.T)
    with pytest.raises(ValueError, match=r"'G' \(8, 3, 10\)"):
        gym.make("ISCPT-v0", channels=path)
    assert not differ(
        drawn(channels=path, channel_variable="G", channel_axes="antennas,devices,samples"),
        drawn(channels=data),
    )


@pytest.mark.parametrize("name", ["h.npy", "h.npz", "h.mat"])
@pytest.mark.parametrize("contents", [b"", b"junk" * 99, pickle.dumps([1])])
def test_damaged_files_are_named(name, contents, tmp_path):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(ValueError, match=f"{name} is not a readable"):
        gym.make("ISCPT-v0", channels=tmp_path / name)


def test_an_array_of_objects_is_not_unpickled(saved):
    with pytest.raises(ValueError, match="Python objects"):
        gym.make("ISCPT-v0", channels=saved(np.array([{}]), "h.npy"))


@pytest.mark.parametrize("shape", [(20, 3, 8), (40, 8)])
def test_splits_share_no_row_and_cover_the_data(shape):
    data = scenes(*shape)
    parts = [drawn(channels=data, split=split) for split in ("train", "validation", "test")]
    rows = [set(part[..., 0].round(12).ravel()) for part in parts]
    assert sum(map(len, rows)) == data[..., 0].size and set.union(*rows) == set(data[..., 0].round(12).ravel())
    assert all(len(set(episode[:, 0])) == len(episode) for episode in parts[2])


def test_bad_rows_are_named_and_dropped_on_request():
    data = scenes(20, 3, 8)
    data[2, 1], data[7, 0, 3] = 0, np.nan
    with pytest.raises(ValueError, match="index 2, 7 of its 20 samples"):
        gym.make("ISCPT-v0", channels=data)
    assert len(np.unique(drawn(channels=data, drop_bad_rows=True)[:, 0, 0])) == 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"channels": scenes(64, 4, 1000)}, "channel_axes.*'antennas,devices,samples'"),
        ({"channels": scenes(20, 8, 3)}, "channel_axes"),
        ({"channels": 1e4 * scenes(20, 8)}, "channel_scale.*'path_loss'"),
        ({"channels": scenes(20, 8).real}, "complex"),
        ({"channels": scenes(20, 8), "num_antennas": 9}, "channels has 8"),
        ({"channels": scenes(10, 8), "split": "test"}, "test split of channels has 2 good users"),
        ({"channels": scenes(20, 8), "correlation": 0.5}, "correlation"),
        ({"channels": scenes(8)}, "shape"),
    ],
)
def test_ambiguous_channels_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make("ISCPT-v0", **arguments)


def test_a_scale_multiplies_amplitudes():
    data = scenes(300, 8)
    np.testing.assert_allclose(drawn(channels=1e4 * data, channel_scale=1e-4), drawn(channels=data))
    gains = np.mean(abs(drawn(channels=1e9 * data, channel_scale="path_loss")) ** 2, axis=-1)
    assert np.exp(np.log(gains).mean()) == pytest.approx(0.01 * 1300**-1.5, rel=0.1)


def test_a_large_file_is_shared_not_loaded(saved):
    path = saved(np.tile(scenes(100, 4, 64), (200, 1, 1)), "h.npy")
    tracemalloc.start()
    env = gym.make("ISCPT-v0", channels=path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    copied = pickle.dumps(env)
    assert peak < Path(path).stat().st_size / 10 and len(copied) < 1e6
    assert not differ(trajectory(pickle.loads(copied)), trajectory(env))


def test_traces_play_in_order_from_any_form(saved):
    gains = 10 ** np.random.default_rng(0).uniform(-9, -3, (50, 3))
    decibels = "Drive test\nslot;Gain_PS (dB);gain_sb_db;GAIN PB [dB]\n" + "".join(
        f"{slot};{ps!r};{sb!r};{pb!r}\n".replace(".", ",")
        for slot, (sb, pb, ps) in enumerate((10 * np.log10(gains)).tolist())
    )
    for arguments in [
        {"channels": gains},
        {"channels": saved(decibels)},
        {"channels": 1j * np.sqrt(gains)},
        {"channels": 10 * np.log10(gains.T), "channel_scale": "db", "channel_axes": ["links", "slots"]},
        {"channels": gains.reshape(5, 10, 3)},
    ]:
        info = play(gym.make("EHSR-v0", horizon=10, split="test", **arguments), lambda _: [0.5])
        np.testing.assert_allclose(np.column_stack([info["gain_sb"], info["gain_pb"], info["gain_ps"]]), gains[40:])
    with pytest.raises(ValueError, match="'db' if they are decibels"):
        gym.make("EHSR-v0", horizon=10, channels=10 * np.log10(gains))
    with pytest.raises(ValueError, match="horizon=100 needs 100"):
        gym.make("EHSR-v0", channels=gains)


def test_a_run_knows_its_data(saved, tmp_path):
    path = saved(scenes(20, 2, 16), "h.npy")
    arguments = {"channels": path, "horizon": 2, "min_harvest_w": None, "max_angle_rmse_deg": None}
    run = sb3_ext.train(
        "apg",
        "ISCPTDigital-v0",
        out=tmp_path / "run",
        env_kwargs=arguments,
        timesteps=512,
        validation_episodes=2,
    )
    before = sb3_ext.evaluate(run.folder, episodes=3).summary
    assert before["score"] > 0.95 and len(run.data["channels"]) == 64
    saved(2 * scenes(20, 2, 16), "h.npy")
    with pytest.raises(ValueError, match="has changed since the run"):
        sb3_ext.evaluate(run.folder, episodes=3)
    after = sb3_ext.evaluate(run.folder, env_kwargs={"channels": path}, episodes=3).summary
    assert after["reference_rate"] > before["reference_rate"] + 0.1


@needs_measured_data
@pytest.mark.parametrize(
    ("name", "input_w", "output_w"),
    [("P2110B_915_measured_t1000.csv", 1e-3, 3.853e-4), ("P1110B_915_datasheet_t0.csv", 1e-6, 0)],
)
def test_measured_harvesters_load_as_they_are(name, input_w, output_w):
    env = gym.make("EHSR-v0", harvester=MEASURED / name)
    assert env.config.harvest(np.array([input_w])) == pytest.approx(output_w)
    assert play(env, Optimum().act)["rate"].mean() == pytest.approx(gym_ehsr.optimum(env).mean_rate, rel=1e-4)


@needs_measured_data
def test_measured_channels_reach_sdr_and_apg():
    arguments = {
        "channels": MEASURED / "channels_cali.mat",
        "channel_variable": "lg-indoor-a2c-chan-sci-cali",
        "channel_axes": "users,antennas",
        "channel_scale": "path_loss",
        "horizon": 5,
    }
    model = sb3_ext.APG("BeamPolicy", gym.make("ISCPTDigital-v0", **arguments), seed=0).learn(5000)
    assert model.observation_space.shape == (18 * 80 + 4,)
    assert sb3_ext.evaluate(model, "ISCPTDigital-v0", arguments, episodes=10).summary["score"] > 0.8
