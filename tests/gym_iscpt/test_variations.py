"""Other objectives, power splits and hybrid beams, each against a method that shares no code with the solvers."""

import itertools

import cvxpy as cp
import gymnasium as gym
import numpy as np
import pytest
from helpers import play
from scipy import optimize

import radio_gym
import sb3_ext
from gym_iscpt import solvers

FREE = {"min_sinr_db": None, "min_harvest_w": None, "max_angle_rmse_deg": None}
AGREEMENT = 0.005
NOISE_W = 1e-8
"""That of ISCPTSmall-v0, on which most of these tests run."""


def begun(seed, env_id="ISCPTSmall-v0", **arguments):
    env = gym.make(env_id, **{"csi_error_variance": 0} | arguments)
    env.reset(seed=seed)
    return env


def replayed(env, solver):
    """The info of a slot in which the env plays the solver's answer."""
    found = solver(env.unwrapped.problem)
    return env.step(env.unwrapped.encode(found.beams, found.power_split, found.analog))[4]


def in_noise_units(env, split=0.5):
    problem = env.unwrapped.problem
    return problem.channels * np.sqrt(problem.config.max_power_w / (NOISE_W * (1 + 1 / split)))


@pytest.mark.parametrize("seed", range(3))
def test_the_least_rate_equals_bisection_on_a_cone_programme(seed):
    env = begun(seed, objective="min_rate", num_devices=3, max_power_dbm=5, **FREE)
    beams, root = cp.Variable((3, 4), complex=True), cp.Parameter(nonneg=True)
    heard = in_noise_units(env).conj() @ beams.T
    floors = [
        root * cp.norm(cp.hstack([*(heard[k, j] for j in range(3) if j != k), 1])) <= cp.real(heard[k, k])
        for k in range(3)
    ]
    programme = cp.Problem(cp.Minimize(cp.norm(beams, "fro")), floors)

    def excess_power(rate):
        root.value = np.sqrt(2**rate - 1)
        return min(programme.solve(cp.CLARABEL), 2) - 1

    best = optimize.bisect(excess_power, 0.01, 12, xtol=1e-3)
    assert replayed(env, solvers.joint_search)["min_rate"] == pytest.approx(best, rel=AGREEMENT)


@pytest.mark.parametrize(("seed", "circuit_w", "efficiency"), [(0, 0.5, 0.35), (1, 0.01, 0.8), (2, 200.0, 0.35)])
def test_the_energy_efficiency_of_one_device_equals_a_scan_over_the_power(seed, circuit_w, efficiency):
    hardware = {"circuit_power_w": circuit_w, "amplifier_efficiency": efficiency}
    env = begun(seed, objective="energy_efficiency", num_devices=1, **hardware, **FREE)
    shares, budget_w = np.logspace(-6, 0, 5000), env.unwrapped.config.max_power_w
    rates = np.log2(1 + shares * np.linalg.norm(in_noise_units(env)) ** 2)
    scanned = rates / (shares * budget_w / efficiency + circuit_w)
    info = replayed(env, solvers.joint_search)
    assert info["energy_efficiency"] == pytest.approx(scanned.max(), rel=AGREEMENT)
    assert info["tx_power_w"] == pytest.approx(shares[scanned.argmax()] * budget_w, rel=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_zero_forcings_splits_equal_a_scan_over_them(seed):
    env = begun(seed, power_split="action", **FREE | {"min_harvest_w": 1e-5})
    problem = env.unwrapped.problem
    gains = 1 / np.linalg.norm(np.linalg.pinv(problem.channels), axis=0) ** 2
    first = np.linspace(0, 1, 1001)[:, None, None]
    received_w = problem.config.max_power_w * np.concatenate([first, 1 - first], axis=1) * gains[:, None]
    splits = np.linspace(0.01, 0.99, 981)
    enough = 0.4 * ((1 - splits) * (received_w + NOISE_W) - 1e-5) >= 1e-5
    rates = np.where(enough, np.log2(1 + splits * received_w / (NOISE_W * (1 + splits))), -np.inf)
    info = replayed(env, solvers.zero_forcing)
    assert info["feasible"] and info["mean_rate"] == pytest.approx(rates.max(-1).mean(-1).max(), rel=AGREEMENT)


@pytest.mark.parametrize("seed", range(4))
def test_a_chosen_split_is_never_worse_than_an_even_one(seed):
    even, chosen = (begun(seed, power_split=split) for split in (0.5, "action"))
    fixed, free = replayed(even, solvers.sdr), replayed(chosen, solvers.joint_search)
    assert free["feasible"] * free["mean_rate"] >= fixed["feasible"] * fixed["mean_rate"] > 0


@pytest.mark.parametrize("solver", [solvers.joint_search, solvers.factored])
@pytest.mark.parametrize("seed", range(2))
def test_two_chains_a_device_equal_digital_beams(seed, solver):
    digital = replayed(begun(seed, "ISCPTDigital-v0"), solvers.sdr)
    hybrid = replayed(begun(seed, "ISCPTHybrid-v0", num_rf_chains=8), solver)
    assert hybrid["feasible"] and hybrid["mean_rate"] == pytest.approx(digital["mean_rate"], rel=AGREEMENT)


@pytest.mark.parametrize(("chains", "bits"), [(1, 2), (1, 3), (2, 1), (2, 2)])
@pytest.mark.parametrize("seed", range(2))
def test_rounded_phases_equal_an_exhaustive_search_on_a_tiny_array(seed, chains, bits):
    env = begun(seed, num_devices=1, num_rf_chains=chains, phase_bits=bits, max_power_dbm=0, **FREE)
    levels = np.exp(2j * np.pi * np.arange(2**bits) / 2**bits)
    rows = [(1, *rest) for rest in itertools.product(levels, repeat=3)]  # a chain's common phase is digital
    analogs = np.array(list(itertools.combinations(rows, chains)))
    # For one device, the best digital stage projects its channel onto what the chains reach.
    reached = in_noise_units(env) @ np.linalg.pinv(analogs) @ analogs
    best = np.log2(1 + np.linalg.norm(reached, axis=(1, 2)).max() ** 2)
    assert replayed(env, solvers.joint_search)["mean_rate"] == pytest.approx(best, rel=AGREEMENT)


def test_each_device_has_its_own_split_and_floors():
    by_device = {"power_split": [0.2, 0.7], "min_sinr_db": [22, None], "min_harvest_w": np.array([1e-6, 3e-5])}
    env = begun(3, **by_device)
    assert replayed(env, solvers.sdr)["feasible"]
    figures, env = env.unwrapped.device_figures(), env.unwrapped
    received_w = (abs(env.problem.channels.conj() @ env.beams.T) ** 2).sum(1) + NOISE_W
    np.testing.assert_allclose(figures.harvested_w, 0.4 * (np.array([0.8, 0.3]) * received_w - 1e-5), rtol=1e-5)
    assert figures.sinr[0] > 0.999 * 10**2.2 and (figures.harvested_w > 0.999 * by_device["min_harvest_w"]).all()


COMBINED = [
    {"objective": "min_rate", "power_split": [0.3, 0.5], "min_sinr_db": [3, None]},
    {"objective": "energy_efficiency", "power_split": "action"},
    {"objective": "energy_efficiency", "action_mode": "euler"},
    {"objective": "min_rate", "power_split": "action", "num_rf_chains": 3, "phase_bits": 4},
    {"objective": "energy_efficiency", "num_rf_chains": 2},
]
ROOMY = {"num_antennas": 8, "horizon": 20}


@pytest.mark.parametrize("arguments", COMBINED)
def test_combined_variations_have_a_reference_that_survives_the_csi_error(arguments):
    for rival in ("zero_forcing", "zero_plan", "random"):
        result = sb3_ext.evaluate(rival, "ISCPTSmall-v0", ROOMY | arguments, episodes=2)
        assert result.reference == "joint_search-1" and result.summary["unsolved"] == 0
        earned, raw = sorted(value for name, value in result.summary.items() if name.startswith("reference_"))
        assert earned > 0.9 * raw and result.summary["score"] < 1.05


@pytest.mark.parametrize("algorithm", [sb3_ext.APG, sb3_ext.LAMDDPG])
@pytest.mark.parametrize("arguments", COMBINED)
def test_beam_policy_trains_on_each_and_acts_the_same_once_loaded(arguments, algorithm, tmp_path):
    env = gym.make("ISCPTSmall-v0", **ROOMY | arguments)
    model = algorithm("BeamPolicy", sb3_ext.make_batched_env("ISCPTSmall-v0", 8, **ROOMY | arguments), seed=0)
    observation = env.reset(seed=0)[0]
    before = model.predict(observation)[0]
    model.learn(520).save(tmp_path / "model")
    action = model.predict(observation)[0]
    assert action in env.action_space and not np.array_equal(action, before)
    np.testing.assert_array_equal(algorithm.load(tmp_path / "model").predict(observation)[0], action)


@pytest.mark.parametrize("arguments", [COMBINED[0], COMBINED[1], COMBINED[4]])
def test_one_episode_a_batch_and_torch_agree(arguments):
    radio_gym.check_task("ISCPTSmall-v0", ROOMY | arguments | {"horizon": 3}, skip=["constraints", "reference"])


@pytest.mark.parametrize("mode", ["euler", "digital", "structured"])
def test_energy_efficiency_lets_every_action_choose_less_power(mode):
    env = begun(0, objective="energy_efficiency", action_mode=mode)
    action = np.full(env.action_space.shape, 0.5)
    whole, half = (env.step(np.append(action[:-1], level))[4] for level in (1, 0))
    assert half["tx_power_w"] == pytest.approx(whole["tx_power_w"] / 4)
    assert half["energy_efficiency"] == pytest.approx(half["sum_rate"] / (half["tx_power_w"] / 0.35 + 0.5))


@pytest.mark.parametrize(
    ("env_id", "arguments", "message"),
    [
        ("ISCPT-v0", {"num_rf_chains": 5}, "Use ISCPTHybrid-v0"),
        ("ISCPTHybrid-v0", {"num_rf_chains": 3}, "at least one for each of the 4 devices"),
        ("ISCPTHybrid-v0", {"num_rf_chains": 65}, "at most one for each of the 64 antennas"),
        ("ISCPTDigital-v0", {"phase_bits": 2}, "give num_rf_chains too"),
        ("ISCPT-v0", {"power_split": [0.5, 0.5]}, "2 values, and there are 4 devices"),
        ("ISCPT-v0", {"power_split": 1}, "less than 1"),
        ("ISCPT-v0", {"min_harvest_w": [1e-7, -1, 1e-7, 1e-7]}, "min_harvest_w"),
        ("ISCPT-v0", {"objective": "minrate"}, "min_rate"),
    ],
)
def test_a_senseless_combination_is_refused(env_id, arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **arguments)


@pytest.mark.parametrize("arguments", [{"objective": "min_rate"}, {"power_split": "action"}, {"num_rf_chains": 3}])
def test_sdr_declines_what_it_was_not_written_for(arguments):
    with pytest.raises(ValueError, match="sdr does not apply"):
        sb3_ext.evaluate("sdr", "ISCPTSmall-v0", arguments, episodes=1)


def mean_rate_under_errors(env, beams, seed):
    """The mean over the episode's slots, and its standard error."""
    action = env.unwrapped.encode(beams)
    rates = play(env, lambda _: action, seed)["mean_rate"]
    return rates.mean(), rates.std() / len(rates) ** 0.5


def test_one_free_device_attains_the_ergodic_bound():
    env = begun(0, num_devices=1, csi_error_variance=0.1, horizon=4000, **FREE)
    problem = env.unwrapped.problem
    mean, error = mean_rate_under_errors(env, solvers.maximum_ratio(problem).beams, 0)
    assert solvers.ergodic_bound(problem).mean_rate == pytest.approx(mean, abs=3 * error)


@pytest.mark.parametrize(("seed", "variance"), [(0, 0.001), (1, 0.02), (3, 0.05)])
def test_the_ergodic_bound_lies_between_sdr_and_the_upper_bound(seed, variance):
    env = begun(seed, csi_error_variance=variance, horizon=1000)
    problem = env.unwrapped.problem
    mean, error = mean_rate_under_errors(env, solvers.sdr(problem, robust=False).beams, seed)
    assert mean - 3 * error < solvers.ergodic_bound(problem).mean_rate < solvers.upper_bound(problem).mean_rate


def test_with_perfect_csi_the_two_bounds_agree():
    problem = begun(1).unwrapped.problem
    assert solvers.ergodic_bound(problem).mean_rate == pytest.approx(solvers.upper_bound(problem).mean_rate, rel=1e-3)


def test_a_report_shows_the_tighter_bound(tmp_path):
    results = [sb3_ext.evaluate(name, "ISCPTSmall-v0", episodes=2) for name in ("upper_bound", "ergodic_bound", "sdr")]
    sb3_ext.report(results, tmp_path, show=[])
    table = (tmp_path / "scores.md").read_text(encoding="utf-8").replace("\\", "")
    assert "ergodic_bound" in table and "upper_bound" not in table
