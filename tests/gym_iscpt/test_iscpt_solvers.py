import pickle
from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from helpers import play
from scipy.optimize import approx_fprime

import gym_iscpt
import sb3_ext
from gym_iscpt import solvers
from gym_iscpt.baselines import SolverPolicy
from gym_iscpt.solvers import local, shapes
from gym_iscpt.solvers.descent import descend
from gym_iscpt.solvers.infeasibility import find_proof
from gym_iscpt.solvers.lagrangian import Lagrangian
from gym_iscpt.solvers.scaled import ScaledProblem
from gym_iscpt.solvers.sdp import Relaxation
from radio_gym.references import baselines_for

FREE = {"min_sinr_db": None, "min_harvest_w": None, "max_angle_rmse_deg": None}


def begun(seed=0, env_id="ISCPTDigital-v0", **arguments):
    env = gym.make(env_id, **{"csi_error_variance": 0} | arguments)
    env.reset(seed=seed)
    return env


def sized(**sizes):
    return sizes | gym_iscpt.scaled_thresholds(**sizes)


@pytest.mark.parametrize(
    "solver", [solvers.sdr, solvers.upper_bound, solvers.zero_forcing, solvers.local_search, solvers.wmmse]
)
def test_one_free_device_has_the_closed_form(solver):
    problem = begun(num_devices=1, **FREE).problem
    assert solver(problem).mean_rate == pytest.approx(np.log2(1 + np.sum(abs(problem.channels) ** 2) / 3e-10), abs=1e-3)


def test_one_free_device_with_phases_alone_has_the_closed_form():
    problem = begun(num_devices=1, **FREE).problem
    assert solvers.phase_only(problem).mean_rate == pytest.approx(
        np.log2(1 + abs(problem.channels).sum() ** 2 / 64 / 3e-10)
    )


@pytest.mark.parametrize("seed", range(3))
def test_reduced_equals_full_size(seed):
    problem = begun(seed, **sized(num_antennas=8, num_devices=3)).problem
    reduced, full = solvers.sdr(problem), solvers.sdr(problem, reduce=False)
    assert reduced.status == full.status
    assert reduced.mean_rate == pytest.approx(full.mean_rate, abs=5e-3, nan_ok=True)


@pytest.mark.parametrize(
    "arguments", [{}, {"csi_error_variance": 0.01}, {"target_angle_std_deg": 0.1}, {"num_devices": 2}]
)
@pytest.mark.parametrize("seed", range(3))
def test_the_duality_gap_bounds_what_cvxpy_adds(seed, arguments):
    problem = begun(seed, **arguments).problem
    scaled = ScaledProblem.of(problem, robust=True).reduced()[0]
    shape = shapes.Free(scaled.whiteners())
    lagrangian, x = Lagrangian(scaled), shape.index(local.starting_beams(scaled))
    lagrangian.evaluate(x, shape)
    for rounds in (0, 1, 4):  # far from the optimum, near it, and there
        for _ in range(rounds):
            x = lagrangian.descend(shape, x)
        beams, relaxation = shape.beams(x)[0], Relaxation(scaled, scaled.whiteners())
        before = scaled.powers(beams)[1]
        rate, after = relaxation.maximize_rate(before)
        minorant = rate + np.mean(np.log((1 + after) / (1 + before)) - (after - before) / (1 + before)) / np.log(2)
        assert minorant - scaled.mean_rate(beams) <= lagrangian.duality_gap() + 1e-5
    assert solvers.sdr(problem).mean_rate == pytest.approx(solvers.sdr(problem, guess=False).mean_rate, abs=5e-3)


@pytest.mark.parametrize("power_dbm", [-10, 10, 30])
@pytest.mark.parametrize("seed", range(3))
def test_without_constraints_sdr_matches_wmmse(seed, power_dbm):
    problem = begun(seed, num_antennas=8, max_power_dbm=power_dbm, **FREE).problem
    rate = solvers.wmmse(problem).mean_rate
    assert solvers.sdr(problem).mean_rate >= 0.995 * rate >= 0.995 * solvers.regularized_zf(problem).mean_rate - 1e-9


SYSTEMS = (
    [{}] * 6
    + [
        sized(max_power_dbm=power, num_antennas=antennas, num_devices=devices)
        for power, antennas, devices in [
            (0, 4, 1),
            (0, 256, 2),
            (40, 4, 3),
            (40, 256, 1),
            (10, 16, 5),
            (30, 8, 1),
        ]
    ]
    + [{"harvester": "logistic"}, {"harvester": "saturating", "saturation_w": 5e-7}]
)


@pytest.mark.parametrize(("seed", "arguments"), list(enumerate(SYSTEMS)))
def test_every_status_is_true_in_the_env(seed, arguments):
    env = begun(seed, **arguments)
    best, bound = solvers.sdr(env.problem), solvers.upper_bound(env.problem)
    assert best.status in ("solved", "infeasible")
    others = (
        solvers.zero_forcing,
        solvers.local_search,
        solvers.phase_only,
        solvers.wmmse,
        solvers.maximum_ratio,
    )
    for solution in [best, *(solver(env.problem) for solver in others)]:
        info = env.step(env.encode(solution.beams))[4]
        assert info["feasible"] == (solution.status == "solved")
        if info["feasible"]:
            assert info["mean_rate"] == pytest.approx(solution.mean_rate, abs=1e-4)
            assert info["mean_rate"] <= min(bound.mean_rate + 1e-5, best.mean_rate * 1.005)


@pytest.mark.parametrize("solver", [solvers.sdr, solvers.upper_bound])
def test_impossible_problems_are_proven_so(solver):
    problem = begun().problem
    twins = replace(problem, channels=problem.channels[[0, 0, 2, 3]])
    demands = [{"min_sinr_db": 90}, {"min_harvest_w": 1}, {"max_angle_rmse_deg": 1e-3}]
    demands += [{"harvester": "saturating", "saturation_w": 1e-7}, {"min_harvest_w": 1.7e-6}]
    for each in [twins, *(begun(**demand).problem for demand in demands)]:
        solution = solver(each)
        assert solution.status == "infeasible" and np.isnan(solution.mean_rate)


def test_bad_problems_are_named():
    problem = begun().problem
    with pytest.raises(ValueError, match=r"devices \[1\] are all zero"):
        solvers.sdr(replace(problem, channels=problem.channels * np.array([[1], [0], [1], [1]])))
    with pytest.raises(ValueError, match="local_search"):
        solvers.sdr(begun(num_devices=40, **FREE).problem)
    with pytest.raises(ValueError, match="falls below"):
        solvers.sdr(begun(harvester=lambda x: x * np.exp(-x)).problem)
    plain, built_in = (solvers.sdr(begun(harvester=each).problem) for each in (lambda x: 0.7 * x, "linear"))
    assert plain.mean_rate == pytest.approx(built_in.mean_rate, rel=1e-4)


def test_units_and_earlier_solves_change_nothing():
    env = begun(1)
    first = solvers.sdr(env.problem)
    fainter = begun(1, reference_loss_db=80, noise_dbm=-130, min_harvest_w=4e-13, reflection=10)
    assert solvers.sdr(fainter.problem).mean_rate == pytest.approx(first.mean_rate, abs=1e-4)
    np.testing.assert_array_equal(solvers.sdr(pickle.loads(pickle.dumps(env)).problem).beams, first.beams)


@pytest.mark.parametrize("arguments", [{"csi_error_variance": 0.01}, {"target_angle_std_deg": 0.3}])
def test_robust_beams_survive_errors_that_nominal_ones_do_not(arguments):
    def feasible(name):
        env = begun(**arguments)
        seeds = [seed for seed in range(8) if solvers.sdr(begun(seed, **arguments).problem).status == "solved"]
        return np.mean([play(env, baselines_for(env.task)[name]().act, seed)["feasible"] for seed in seeds])

    assert feasible("sdr") >= 0.95 > feasible("nominal_sdr")


def test_phase_only_keeps_thin_margins_where_the_robust_ones_are_out_of_reach():
    env = gym.make("ISCPT-v0", split="validation").unwrapped
    env.reset(seed=43)
    solution = solvers.phase_only(env.problem)
    assert solution.status == "failed"
    infos = [env.step(env.task.encode(solution.beams))[4] for _ in range(50)]
    assert np.mean([info["feasible"] * info["mean_rate"] for info in infos]) > 6


def test_phase_only_plays_through_the_euler_action():
    env = begun(2, "ISCPT-v0", horizon=2)
    assert play(env, baselines_for(env.task)["phase_only"]().act, 2)["feasible"].all()


@pytest.mark.parametrize(("correlation", "solves"), [(1, 1), (0.9, 5)])
def test_a_solver_runs_again_only_for_a_new_channel(correlation, solves):
    seen = []
    policy = SolverPolicy(lambda problem: seen.append(problem) or solvers.maximum_ratio(problem))
    play(begun(horizon=5, correlation=correlation, csi_error_variance=0.1), policy.act)
    assert len(seen) == solves


def test_the_local_solvers_gradient_is_true():
    scaled = ScaledProblem.of(
        begun(num_antennas=6, num_devices=3, target_angle_std_deg=1, min_sinr_db=20).problem, True
    )
    for shape, size in [(shapes.Free(scaled.whiteners()), 36), (shapes.ConstantModulus(3, 6), 21)]:
        evaluate, x = partial(Lagrangian(scaled).evaluate, shape=shape), np.random.default_rng(0).normal(size=size)
        numerical = approx_fprime(x, lambda y, f=evaluate: f(y)[0], 1e-7)
        np.testing.assert_allclose(evaluate(x)[1], numerical, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("seed", [368, 421, 461, 585])
def test_local_search_matches_cvxpy_where_a_device_lives_on_interference(seed):
    problem = begun(seed, split="validation").problem
    found = solvers.local_search(problem)
    assert ScaledProblem.of(problem, robust=True).powers(found.beams)[1].max() > 100  # times the noise
    assert found.mean_rate == pytest.approx(solvers.sdr(problem, guess=False).mean_rate, rel=5e-3)


@pytest.mark.parametrize(("antennas", "devices"), [(8, 6), (4, 3), (2, 1)])
def test_scaled_thresholds_leave_most_draws_solvable_on_a_crowded_array(antennas, devices):
    arguments = sized(num_antennas=antennas, num_devices=devices) | {"csi_error_variance": 0.01}
    statuses = [solvers.local_search(begun(seed, **arguments).problem).status for seed in range(16)]
    assert statuses.count("solved") >= 13


def test_scaled_thresholds_are_the_defaults_for_the_default_system():
    assert gym_iscpt.scaled_thresholds() == {"min_sinr_db": 10, "min_harvest_w": 4e-7, "max_angle_rmse_deg": 0.25}


def test_thirty_devices_get_the_local_search_as_their_reference(tmp_path):
    arguments = sized(num_antennas=256, num_devices=30) | {"horizon": 2}
    result = sb3_ext.evaluate("local_search", "ISCPTDigital-v0", arguments, episodes=2)
    assert result.summary["score"] == pytest.approx(1) and "of local_search" in str(result)
    with pytest.raises(ValueError, match=r"sdr does not apply here.*30 devices"):
        sb3_ext.evaluate("sdr", "ISCPTDigital-v0", arguments, episodes=2)
    run = sb3_ext.train(
        "apg", "ISCPTDigital-v0", env_kwargs=arguments, out=tmp_path, timesteps=1, validation_episodes=2
    )
    assert run.evaluate(episodes=2).reference == "local_search-1"


def test_beams_whose_rate_the_env_does_not_confirm_are_refused(monkeypatch):
    honest = ScaledProblem.mean_rate
    monkeypatch.setattr(ScaledProblem, "mean_rate", lambda self, beams: 1.01 * honest(self, beams))
    with pytest.raises(RuntimeError, match="in the env"):
        solvers.local_search(begun().problem)


def problems(count, **arguments):
    return [begun(seed, **arguments).problem for seed in range(count)]


TIGHT = {"min_harvest_w": 8e-7, "csi_error_variance": 0.01}


@pytest.mark.parametrize("arguments", [TIGHT, {"target_angle_std_deg": 0.3}, sized(num_antennas=8, num_devices=1)])
def test_solving_together_gives_what_solving_singly_does_in_any_batch(arguments):
    cases = problems(10, **arguments)
    together, singly = solvers.sdr_each(cases), list(map(solvers.sdr, cases))
    assert [each.status for each in together] == [each.status for each in singly]
    np.testing.assert_allclose([each.mean_rate for each in together], [each.mean_rate for each in singly], atol=3e-3)
    for alone, in_batch in zip(solvers.sdr_each(cases[:6:-1]), together[:6:-1], strict=True):
        np.testing.assert_allclose(alone.beams, in_batch.beams, atol=1e-9)


@pytest.mark.parametrize("arguments", [TIGHT, sized(num_antennas=6, num_devices=3) | {"min_sinr_db": 32}])
def test_the_multipliers_prove_infeasible_just_what_cvxpy_does(arguments):
    proofs = []
    for problem in problems(12, **arguments):
        scaled = ScaledProblem.of(problem, robust=True).reduced()[0]
        margin = Relaxation(scaled, scaled.whiteners()).largest_margin()
        proofs.append(descend(scaled, local.starting_beams(scaled), scaled).verdict == "infeasible")
        assert proofs[-1] == (margin < 1)
    assert 0 < sum(proofs) < len(proofs)


@pytest.mark.parametrize("seed", range(3))
def test_a_proof_is_found_right_up_to_the_edge_and_never_beyond(seed):
    scaled = ScaledProblem.of(begun(seed, min_sinr_db=None, **TIGHT).problem, robust=True).reduced()[0]
    edge = Relaxation(scaled, scaled.whiteners()).largest_margin()
    assert edge < 1.99  # which is where cvxpy stops looking
    for factor in (0.999, 1.002):
        floors = {name: factor * edge * getattr(scaled, name) for name in ("min_received", "min_sensing")}
        weights = np.concatenate([np.zeros(4), 1 / scaled.min_received, [1.0]])
        assert find_proof(replace(scaled, **floors), weights, np.zeros(1, complex)) == (factor > 1)
