"""Each figure shows the numbers that the env gives, and is fit for a paper."""

import dataclasses
import itertools
import re

import gymnasium as gym
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from reports import reported

import sb3_ext
from radio_bench.reporting import labels, units
from radio_bench.reporting.plots import looks
from sb3_ext import evaluate

SMALL = {"num_antennas": 8, "num_devices": 2, "horizon": 1, "min_harvest_w": None, "max_angle_rmse_deg": None}
POWERS, DRAWS = (30, 10, 20), 12


@pytest.fixture(autouse=True)
def _closed_figures():
    yield
    pyplot.close("all")


def beams(agent="zero_forcing", **changes):
    return evaluate(agent, "ISCPTDigital-v0", SMALL | {"min_sinr_db": None} | changes, episodes=DRAWS)


@pytest.fixture(scope="module")
def by_power():
    return [beams(agent, max_power_dbm=power) for agent in ("zero_forcing", "maximum_ratio") for power in POWERS]


def steady(action, name, seed=None, **changes):
    return evaluate(lambda _: [action], "EHSR-v0", {"horizon": 6} | changes, episodes=2, name=name, seed=seed)


def line_of(axes, name):
    [line] = [each for each in axes.lines if each.get_label() == name]
    return line


def test_a_sweep_is_in_order_and_in_the_units_of_its_labels(by_power):
    axes = sb3_ext.plot_sweep(by_power, "min_harvest_w")
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Transmit power (dBm)", "Lowest harvest (dBm)")
    watts = [by_power[POWERS.index(power)].episodes["min_harvest_w"].mean() for power in sorted(POWERS)]
    np.testing.assert_allclose(
        line_of(axes, "zero_forcing").get_xydata().T, [sorted(POWERS), 10 * np.log10(watts) + 30]
    )


def test_a_tradeoff_has_a_point_for_each_swept_value(by_power):
    axes = sb3_ext.plot_tradeoff(by_power, "min_sinr_db", "sum_rate")
    points = sorted((each.summary["min_sinr_db"], each.summary["sum_rate"]) for each in by_power[:3])
    np.testing.assert_allclose(line_of(axes, "zero_forcing").get_xydata(), points)


@pytest.mark.parametrize(("metric", "worse"), [("min_sinr_db", np.less), ("angle_rmse_deg", np.greater)])
def test_the_cdf_and_the_outage_count_the_draws(by_power, metric, worse):
    one, draws = by_power[0], by_power[0].episodes[metric].to_numpy()
    x, y = sb3_ext.plot_cdf(one, metric).lines[0].get_data()
    assert y[0] == 0 and y[1:] == pytest.approx([np.mean(draws <= each) for each in x[1:]])
    x, y = sb3_ext.plot_outage(one, metric).lines[0].get_data()
    assert y == pytest.approx([worse(draws, each).mean() for each in x]) and {y.min(), y.max()} == {0, 1}
    threshold = np.sort(draws)[DRAWS // 2]
    expected = [worse(by_power[POWERS.index(each)].episodes[metric], threshold).mean() for each in sorted(POWERS)]
    assert sb3_ext.plot_outage(by_power[:3], metric, threshold).lines[0].get_ydata() == pytest.approx(expected)


def test_an_episode_is_the_envs_own_even_from_a_file(tmp_path):
    steady(0.3, "Mine").save(tmp_path / "mine.json")
    env = gym.make("EHSR-v0", horizon=6, split="test")
    env.reset(seed=0)
    infos = pd.DataFrame([env.step(np.array([0.3]))[4] for _ in range(6)])
    battery, action, rate = sb3_ext.plot_episode(tmp_path / "mine.json", ["battery_j", "action", "rate"])
    assert battery.get_ylabel() == "Battery (mJ)"
    for axes, expected in [(battery, 1e3 * infos["battery_j"]), (action, [0.3] * 6), (rate, infos["rate"])]:
        np.testing.assert_allclose(axes.lines[0].get_ydata(), expected, rtol=1e-4)


def test_another_episode_is_played_again_by_those_who_can():
    greedy = evaluate("greedy", "EHSR-v0", {"horizon": 6}, episodes=2)
    with pytest.warns(UserWarning, match="without Mine"):
        [line] = sb3_ext.plot_episode([greedy, steady(0.3, "Mine")], "rate", episode=1).lines
    assert line.get_ydata().mean() == pytest.approx(greedy.episodes["mean_rate"][1], rel=1e-4)


def test_a_beam_pattern_has_the_arrays_gain_at_a_lone_device():
    """In line of sight, maximum ratio sends all its power to the device, with a gain of Nt."""
    result = beams("maximum_ratio", num_devices=1, rician_factor=1e12)
    env = gym.make("ISCPTDigital-v0", **result.env_kwargs, split="test").unwrapped
    env.reset(seed=0)
    axes, scene = sb3_ext.plot_beams(result), env.episode.scene
    angles, gains = line_of(axes, "maximum_ratio").get_data()
    assert np.max(gains) == pytest.approx(10 * np.log10(8), abs=0.02)
    assert angles[np.argmax(gains)] == pytest.approx(np.degrees(scene.device_angles[0]), abs=0.5)
    for name, radians in {"Devices": scene.device_angles, "Target": [scene.target_angle]}.items():
        assert line_of(axes, name).get_xdata() == pytest.approx(np.degrees(radians), rel=1e-4)


def test_a_figure_is_one_column_wide_with_readable_embedded_text_and_a_legend_clear_of_it(by_power, tmp_path):
    long_names = [
        dataclasses.replace(each, agent=f"_{each.agent} $x^$ " + "with a long name " * 5) for each in by_power
    ]
    axes = sb3_ext.plot_sweep(by_power + long_names)
    axes.figure.savefig(tmp_path / "plain.pdf")  # as a user would, outside any style
    pdf = (tmp_path / "plain.pdf").read_bytes()
    assert b"/Type3" not in pdf and b"/FontFile2" in pdf and re.search(rb"/MediaBox \[ 0 0 252 ", pdf)
    axes.figure.draw_without_rendering()
    assert min(each.get_fontsize() for each in axes.figure.findobj(Text) if each.get_text()) >= 8
    legend, page = axes.get_legend().get_window_extent(), axes.figure.bbox
    assert legend.y0 >= axes.bbox.y1 and page.contains(*legend.p0) and page.contains(*legend.p1)
    assert axes.bbox.width > 0.75 * page.width


def test_width_style_looks_and_axes_are_the_users_to_choose(by_power):
    before = dict(mpl.rcParams)
    style = {"axes.labelsize": 12, "axes.prop_cycle": mpl.cycler(color=["teal"])}
    axes = sb3_ext.plot_sweep(by_power, width="double", style=style, looks={"zero_forcing": {"c": "red"}})
    assert (axes.figure.get_figwidth(), axes.xaxis.label.get_fontsize()) == (7.16, 12)
    assert [line.get_color() for line in axes.lines] == ["red", "teal"]
    mine = Figure(figsize=(5, 4)).subplots()
    assert sb3_ext.plot_scores(by_power[0], ax=mine) is mine and mine.figure.get_figheight() == 4
    assert dict(mpl.rcParams) == before


def test_an_agent_looks_the_same_beside_any_rivals():
    first, second, third = (steady(action, f"Agent {action}") for action in (0.1, 0.2, 0.3))

    def look(axes):
        line = line_of(axes, second.agent)
        return line.get_color(), line.get_marker(), line._unscaled_dash_pattern

    assert look(sb3_ext.plot_cdf([first, second])) == look(sb3_ext.plot_episode([second, third], "rate"))


def test_a_hundred_agents_differ_in_grey(tmp_path, monkeypatch):
    monkeypatch.setenv("RADIO_GYM_CACHE", str(tmp_path))
    (tmp_path / "looks.json").write_text('{"3": 5, "4": 5, "5": "damaged"}')
    found = [looks.look(number) for number in looks.numbers_of(map(str, range(100))).values()]
    assert len({(each["marker"], each["linestyle"], each["fillstyle"]) for each in found}) == 100


def test_rounding_is_not_magnified_and_no_agent_is_dropped_in_silence(by_power):
    axes = sb3_ext.plot_sweep([steady(0.5 + 1e-7 * n, "Mine", report_delay=n) for n in (0, 1)])
    assert np.ptp(axes.get_ylim()) > 0.05 * axes.lines[0].get_ydata()[0]
    older = dataclasses.replace(by_power[3], metrics={"mean_rate": by_power[3].metrics["mean_rate"]})
    with pytest.warns(UserWarning, match="leave out maximum_ratio"):
        assert len(sb3_ext.plot_cdf([by_power[0], older], "sum_rate").lines) == 1


def test_decades_get_a_log_axis_that_keeps_a_zero():
    for losses, scale in [((0.0, 0.01, 0.02), "linear"), ((1e-3, 0.1), "log"), ((0.0, 1e-3, 0.1), "symlog")]:
        assert sb3_ext.plot_sweep([steady(0, "Mine", report_loss=each) for each in losses]).get_xscale() == scale


@given(st.lists(st.floats(1e-15, 1e3) | st.just(0.0), min_size=1), st.sampled_from(["W", "J", "Hz"]))
def test_converted_values_mean_the_same_in_their_unit(values, unit):
    symbol, convert = units.for_axis(unit, np.array(values))
    shown, prefixes = convert(np.array(values)), {"p": 1e-12, "n": 1e-9, "µ": 1e-6, "m": 1e-3, "": 1, "k": 1e3}
    back = 10 ** (shown / 10) / 1000 if symbol == "dBm" else shown * prefixes[symbol.removesuffix(unit)]
    np.testing.assert_allclose(back, values)


@pytest.mark.parametrize(
    ("name", "title", "heading"),
    [
        ("num_rf_chains", "", "Number of RF chains"),
        ("min_sinr_db", "", "Minimum SINR (dB)"),
        ("noise_dbm_per_hz", "Noise density", "Noise density (dBm/Hz)"),
        ("bits_per_s", "Load (bit/s)", "Load (bit/s)"),
        ("bits_per_s", "", "Bits per s"),
    ],
)
def test_an_arguments_label(name, title, heading):
    assert labels.argument(name, {name: title}).heading() == heading


def test_a_second_swept_argument_gives_lines_of_its_own():
    grid = itertools.product((2, 3), (0.05, 0.1))
    results = [steady(0.5, "Mine", num_primaries=count, max_power_w=power) for count, power in grid]
    with pytest.raises(ValueError, match="choose one with along="):
        sb3_ext.plot_sweep(results)
    names = [line.get_label() for line in sb3_ext.plot_sweep(results, along="num_primaries").lines]
    assert names == ["Mine, Maximum power = 50 mW", "Mine, Maximum power = 100 mW"]
    assert len(reported(results, "sweep-num_primaries-1", ["sweep:rate,num_primaries"])) == 4
    [line] = sb3_ext.plot_sweep(results, where={"max_power_w": 0.1}).lines
    assert line.get_ydata() == pytest.approx([each.summary["rate"] for each in results[1::2]])


class Delay(gym.Env):
    observation_space = action_space = gym.spaces.Box(-1, 1)

    def __init__(self, load=1.0):
        self.load = load

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), 1.0, True, False, {"delay_s": 0.002 * self.load, "state": "busy"}


def test_the_info_of_any_env_can_be_drawn(monkeypatch):
    monkeypatch.setitem(gym.registry, "Delay-v0", gym.envs.registration.EnvSpec("Delay-v0", Delay))
    axes = sb3_ext.plot_sweep([evaluate("random", "Delay-v0", {"load": n}, episodes=2) for n in (1, 2)], "delay_s")
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Load", "Delay (ms)")
    assert axes.lines[0].get_ydata() == pytest.approx([2, 4])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda results: sb3_ext.plot_sweep(results, "min_sinr"), "Did you mean 'min_sinr_db'"),
        (lambda results: sb3_ext.plot_sweep(results, along="power"), "Unknown argument"),
        (lambda results: sb3_ext.plot_sweep(results[0]), "differ in no argument"),
        (lambda results: sb3_ext.plot_cdf(results, where={"max_power_dbm": 11}), "which have 30, 10, 20"),
        (lambda results: sb3_ext.plot_cdf(results, width="doubel"), "Did you mean 'double'"),
        (lambda results: sb3_ext.plot_cdf(results, style="gplot"), "Did you mean 'ggplot'"),
        (lambda results: sb3_ext.plot_cdf([*results, steady(0, "Mine")]), "cannot share an axis"),
        (lambda results: sb3_ext.plot_curves(results), "no learning curve"),
        (lambda results: sb3_ext.plot_beams(steady(0, "Mine")), "has no beams"),
        (lambda results: reported(results, show=["outage:rate,low"]), "must be a number"),
        (lambda results: reported(results, show=["tradeoff"]), "write tradeoff:X,Y"),
    ],
)
def test_a_mistake_is_named(by_power, call, message):
    with pytest.raises(ValueError, match=message):
        call(by_power)


def test_a_report_draws_each_kind_with_its_rows(by_power, tmp_path):
    show = ["tradeoff:min_sinr_db,sum_rate", "outage:min_sinr_db,10"]
    sb3_ext.report(by_power, tmp_path / "sweep", show)
    outage = pd.read_csv(tmp_path / "sweep/outage-max_power_dbm-1.csv").set_index(["agent", "max_power_dbm"])
    assert outage.loc[("zero_forcing", 10), "outage"] == pytest.approx(
        (by_power[1].episodes["min_sinr_db"] < 10).mean()
    )
    assert (tmp_path / "sweep/tradeoff-max_power_dbm-1.pdf").exists()
    page = sb3_ext.report(by_power[0], tmp_path / "one", ["cdf:sum_rate", "episode:reward", "beams", show[0]])
    assert {path.stem for path in page.parent.glob("*.pdf")} == {"cdf-1", "episode-1", "beams-1"}
    assert "A trade-off has a point for each value" in page.read_text()
