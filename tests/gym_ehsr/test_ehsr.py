import gymnasium as gym
import numpy as np
import pytest
from ehsr_cases import links_of
from helpers import differ, play, random_actions, trajectory
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import gym_ehsr
from gym_ehsr import physics
from gym_ehsr.baselines import Greedy, Optimum, Random
from gym_ehsr.config import EHSRConfig

GAINS = ("gain_sb", "gain_pb", "gain_ps")
LOPSIDED = {"primary_positions_m": [[3, 4], [-60, 80]], "secondary_position_m": [3, -4]}
RATES = [  # harvester, primaries, optimum, optimum from empty, ε = 0.98, ε = 0.5, greedy
    ("linear", 2, 6.8314, 6.0065, 6.3308, 5.5881, 0.0406),
    ("linear", 10, 9.5397, 6.7609, 9.1651, 5.4943, 0.0050),
    ("saturating", 2, 6.7739, 5.5758, 6.2727, 5.1960, 0.0174),
    ("saturating", 5, 9.0067, 6.4026, 8.5783, 5.9711, 0.0054),
    ("saturating", 10, 9.5182, 5.9919, 9.1408, 4.8207, 0.0023),
]


def decades(low, high):
    return st.floats(low, high).map(lambda exponent: 10**exponent)


@pytest.mark.parametrize("row", RATES)
def test_rates_without_fading(row):
    def rate(act, **arguments):
        env = gym.make("EHSR-v0", harvester=row[0], num_primaries=row[1], fading="none", **arguments)
        return play(env, act)["rate"].mean()

    found = [
        rate(Optimum().act),
        rate(Optimum().act, initial_charge=0),
        rate(lambda _: [0.96]),
        rate(lambda _: [0.0]),
        rate(Greedy().act, action_mode="direct"),
    ]
    assert found == pytest.approx(row[2:], abs=1e-3)


def test_best_power_is_the_lambert_w_formula():
    x = np.logspace(-5.9, 30, 500)
    expected = np.expm1(1 + special.lambertw((x - 1) / np.e).real)
    np.testing.assert_allclose(physics.best_power(x, np.ones(500)), expected, rtol=1e-8)
    either_side = physics.best_power(np.array([0.999999e-6, 1.000001e-6, 0]), np.ones(3))
    assert either_side == pytest.approx([either_side[1], either_side[1], 0], rel=1e-5)


@given(
    charge=st.sampled_from([0.0, 1.0]) | decades(-9, 0),
    harvest_w=st.just(0.0) | decades(-15, 0),
    sinr_per_w=decades(-3, 12),
    spend=st.sampled_from([0.0, 1.0]) | st.floats(0, 1) | decades(-6, 0),
    max_power_w=decades(-5, 0),
    slot_s=decades(-2, 1),
)
def test_allocation_equals_brute_force(charge, harvest_w, sinr_per_w, spend, max_power_w, slot_s):
    device, battery_j = physics.Device(slot_s, max_power_w, 0.1), 0.1 * charge
    links = links_of(device, np.array(harvest_w), np.array(sinr_per_w))
    loss_j, gain_j = physics.surplus_range(device, links, battery_j)
    surplus_j = gain_j - spend * (gain_j + loss_j)
    share, power_w = physics.allocate(device, links, battery_j, surplus_j, links.best_power_w)
    rate, harvested_j, consumed_j, _ = physics.settle(device, links, battery_j, share, power_w)

    shares = np.concatenate([np.logspace(-12, 0, 20_000), np.linspace(0, 1, 20_000)[1:]])
    energies = (1 - shares) * slot_s * harvest_w - surplus_j
    legal = (energies >= 0) & (energies <= np.minimum(battery_j, shares * slot_s * max_power_w))
    rates = shares[legal] * np.log1p(sinr_per_w * energies[legal] / (shares[legal] * slot_s))
    assert rate >= rates.max(initial=0) * (1 - 1e-6) - 1e-12
    assert 0 <= share <= 1 and 0 <= power_w <= max_power_w
    rounding_j = 1e-12 * (battery_j + slot_s * harvest_w) + 1e-90
    assert share * slot_s * power_w <= battery_j + rounding_j
    assert harvested_j - consumed_j == pytest.approx(surplus_j, abs=rounding_j)


@pytest.mark.parametrize("action_mode", ["surplus", "direct"])
@pytest.mark.parametrize("harvester", ["linear", "saturating", "logistic", lambda x: 0.5 * x * (x > 1e-5)])
def test_energy_balances_and_the_rate_follows_from_its_parts(harvester, action_mode):
    arguments = {
        "harvester": harvester,
        "action_mode": action_mode,
        "slot_s": 0.5,
        "battery_capacity_j": 1e-3,
    }
    env = gym.make("EHSR-v0", fading="slot", **arguments)
    actions = 1.3 * random_actions(env, 100)
    info = play(env, lambda episode: actions[episode.slot])
    before = np.append(1e-3, info["battery_j"][:-1])
    share, power_w = info["time_share"], info["tx_power_w"]
    np.testing.assert_allclose(info["consumed_j"], share * 0.5 * power_w, atol=1e-17)
    np.testing.assert_allclose(info["harvested_j"], (1 - share) * 0.5 * env.config.harvest(info["gain_ps"]))
    np.testing.assert_allclose(info["battery_j"], np.minimum(before + info["surplus_j"], 1e-3), atol=1e-17)
    np.testing.assert_allclose(info["rate"], share * np.log1p(power_w * info["gain_sb"] / (1e-14 + info["gain_pb"])))
    assert (info["consumed_j"] <= before).all()


@pytest.mark.parametrize("seed", range(12))
def test_the_optimum_is_attained_and_never_beaten(seed):
    rng = np.random.default_rng(seed)
    arguments = {
        "num_primaries": rng.integers(1, 12),
        "fading": ["slot", "episode"][seed % 2],
        "max_power_w": 10 ** rng.uniform(-5, 0),
        "battery_capacity_j": 10 ** rng.uniform(-5, 0),
        "initial_charge": rng.choice([0, 0.4, 1]),
        "slot_s": rng.uniform(0.1, 2),
        "horizon": 40,
    }
    env, direct = (
        gym.make("EHSRDeadline-v0", **arguments),
        gym.make("EHSR-v0", action_mode="direct", **arguments),
    )
    env.reset(seed=seed)
    best = gym_ehsr.optimum(env).mean_rate
    for each in (env, direct):
        assert play(each, Optimum().act, seed)["rate"].mean() == pytest.approx(best, rel=1e-4)
    planner = Optimum()
    rivals = [(direct, Greedy().act), (direct, Random().act)]
    rivals += [(env, lambda e, size=size: planner.act(e) + rng.normal(0, size, 1)) for size in (0.01, 0.1, 1)]
    assert all(play(each, act, seed)["rate"].mean() <= best + 1e-6 for each, act in rivals)


@pytest.mark.parametrize("fading", ["episode", "slot"])
def test_each_link_is_rayleigh_about_its_own_path_loss(fading):
    envs = gym.make_vec("EHSR-v0", 3000, fading=fading, **LOPSIDED)
    envs.reset(seed=0)
    for distances in ([5, 5, 8], [5, 100, 105]) * 2:
        info = envs.step(np.zeros((3000, 1)))[4]
        for link, distance in zip(GAINS, distances, strict=True):
            assert stats.kstest(info[link] / (10**-3.17 * distance**-3.0), "expon").pvalue > 1e-3


def test_slot_fading_has_its_correlation_on_every_link():
    envs = gym.make_vec("EHSR-v0", 20_000, fading="slot", correlation=0.8, horizon=3)
    envs.reset(seed=0)
    first, second, third = (envs.step(np.zeros((20_000, 1)))[4] for _ in range(3))
    found = [np.corrcoef(first[k], later[k])[0, 1] for later in (second, third) for k in GAINS]
    assert found == pytest.approx([0.8**2, 0, 0, 0.8**4, 0.8**4, 0.8**4], abs=0.03)


def test_channels_ignore_actions_and_fixed_ones_ignore_the_seed():
    def gains(act, seed, **arguments):
        return play(gym.make("EHSR-v0", **arguments), act, seed)["gain_ps"]

    assert not differ(
        gains(lambda _: [1], 1, fading="slot"), gains(Random().act, 1, fading="slot", action_mode="direct")
    )
    assert not differ(gains(lambda _: [1], 1, fading="fixed"), gains(lambda _: [0], 2, fading="fixed", split="test"))


def test_logistic_harvester_stays_just_under_the_saturating_line():
    inputs = np.linspace(0, 2e-3, 1000)
    logistic, line = EHSRConfig(harvester="logistic").harvest(inputs), EHSRConfig().harvest(inputs)
    assert logistic[0] == 0 and logistic[-1] == pytest.approx(2e-4)
    assert (logistic <= line).all() and (line - logistic).max() < 0.15 * 2e-4
    steep = EHSRConfig(harvester="logistic", logistic_steepness_per_w=1e9, logistic_midpoint_w=1e-5)
    assert (steep.harvest(inputs) <= inputs).all()


def test_blind_reports_are_late_or_lost():
    blind = gym.make_vec("EHSRBlind-v0", 500, report_delay=2, fading="slot")
    sighted = gym.make_vec("EHSRBlind-v0", 500, report_delay=0, report_loss=0, fading="slot")
    late, fresh = (
        np.array([envs.reset(seed=0)[0]] + [envs.step(np.zeros((500, 2)))[0] for _ in range(20)])
        for envs in (blind, sighted)
    )
    arrived = late[2:, :, -1:]
    assert not late[:2, :, [0, 1, 2, 4]].any() and arrived.mean() == pytest.approx(0.5, abs=0.02)
    np.testing.assert_array_equal(late[2:, :, :3], fresh[:-2, :, :3] * arrived)


CHANGES = {  # argument: (another value, the arguments that it depends on)
    "horizon": (3, {}),
    "split": ("test", {}),
    "channel_pool": (3, {}),
    "channel_seed": (1, {"fading": "fixed"}),
    "path_loss_exponent": (2, {}),
    "harvester": ("linear", {}),
    "efficiency": (0.5, {}),
    "saturation_w": (1e-6, {}),
    "logistic_steepness_per_w": (1e3, {"harvester": "logistic"}),
    "logistic_midpoint_w": (1e-3, {"harvester": "logistic"}),
    "num_primaries": (3, {}),
    "primary_positions_m": ([[2, 2]], {}),
    "secondary_position_m": ([5, 5], {}),
    "primary_power_dbm": (20, {}),
    "max_power_w": (0.01, {}),
    "circuit_power_w": (1e-3, {}),
    "sic_residual": (1e-3, {}),
    "min_primary_sinr_db": (20, {"sic_residual": 1e-3}),
    "battery_capacity_j": (1, {}),
    "initial_charge": (0.5, {}),
    "slot_s": (0.5, {}),
    "noise_dbm_per_hz": (-150, {}),
    "bandwidth_hz": (1e7, {}),
    "reference_loss_db": (40, {}),
    "fading": ("none", {}),
    "correlation": (0.5, {"fading": "slot"}),
    "action_mode": ("direct", {}),
    "action_scale": ("log", {}),
    "observe_time": (True, {}),
    "report_delay": (1, {}),
    "report_loss": (0.9, {"report_delay": 1}),
}


@pytest.mark.parametrize("name", CHANGES)
def test_every_argument_changes_something(name):
    value, base = CHANGES[name]
    assert differ(trajectory(gym.make("EHSR-v0", **base)), trajectory(gym.make("EHSR-v0", **base, **{name: value})))
