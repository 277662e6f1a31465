"""BeamPlan, and the beams that a plan gives, as the env's own physics judges them."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import random_actions, run_python

import gym_iscpt
import sb3_ext
from gym_iscpt.plans.compact import CompactView
from gym_iscpt.plans.system import describe
from gym_iscpt.wrappers import BeamPlan

IDS = ["ISCPT-v0", "ISCPTDigital-v0"]


def system(antennas, devices):
    sizes = {"num_antennas": antennas, "num_devices": devices}
    return sizes | gym_iscpt.scaled_thresholds(**sizes)


def one_slot(env_id, plan, count=60, **arguments):
    envs = BeamPlan(gym.make_vec(env_id, count, **arguments))
    envs.reset(seed=0)
    return envs.step(np.tile(plan, (count, envs.unwrapped.config.num_devices)))[4]


def composed(env_id, plans, version, **arguments):
    """The info of one slot, for each of the ``plans`` in a draw of its own."""
    envs = gym.make_vec(env_id, len(plans), **arguments)
    view = CompactView(**describe(envs.unwrapped.task, "this test"))
    return envs.step(view.act(envs.reset(seed=0)[0], plans, version))[4]


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped version")
def test_beam_plan_keeps_gymnasiums_contract():
    check_env(BeamPlan(gym.make("ISCPTDigital-v0", **system(8, 2))), skip_render_check=True)


def test_beam_plan_loads_no_torch():
    run_python(
        "-c",
        "import sys, gymnasium as gym; from gym_iscpt.wrappers import BeamPlan;"
        "env = BeamPlan(gym.make('ISCPT-v0')); env.reset(); env.step(env.action_space.sample());"
        "assert not {'torch', 'cvxpy', 'pandas'} & set(sys.modules)",
    )


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("env_id", IDS)
def test_a_wrapped_batch_plays_what_wrapped_single_envs_do(env_id, mode):
    arguments = system(16, 3) | {"horizon": 2, "correlation": 0.5}
    batch = BeamPlan(gym.make_vec(env_id, 3, autoreset_mode=mode, **arguments))
    singles = gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, [BeamPlan], **arguments)
    np.testing.assert_allclose(batch.reset(seed=4)[0], singles.reset(seed=4)[0], atol=1e-4)
    for actions in random_actions(batch, 5) / 3:
        ours, theirs = batch.step(actions), singles.step(actions)
        assert ours[0] in batch.observation_space
        for part in range(4):
            np.testing.assert_allclose(ours[part], theirs[part], rtol=1e-3, atol=1e-3)
        assert ("final_obs" in ours[4]) == ("final_obs" in theirs[4])
        if "final_obs" in ours[4]:
            np.testing.assert_allclose(np.stack(ours[4]["final_obs"]), np.stack(theirs[4]["final_obs"]), atol=1e-4)


@pytest.mark.parametrize("env_id", IDS)
def test_a_plan_of_zeros_is_what_both_untrained_policies_play(env_id):
    plain, wrapped = gym.make(env_id), BeamPlan(gym.make(env_id))
    wrapped.reset(seed=1)
    reward = wrapped.step(np.zeros(24))[1]
    for algorithm in (sb3_ext.APG, sb3_ext.LAMDDPG):
        action, _ = algorithm("BeamPolicy", env_id).predict(plain.reset(seed=1)[0])
        assert plain.step(action)[1] == pytest.approx(reward, rel=1e-4)


@pytest.mark.parametrize(("antennas", "devices"), [(16, 1), (16, 2), (64, 4), (48, 8)])
def test_constant_modulus_beams_meet_thresholds_that_leave_some_room(antennas, devices):
    """Projecting digital beams, as the first composer did, meets them in under a tenth of the default draws."""
    arguments = system(antennas, devices) | {"csi_error_variance": 0, "max_power_dbm": 32}
    assert one_slot("ISCPT-v0", [0, 0.03, 0, 0, 0, 0], **arguments)["feasible"].mean() >= 0.9


@pytest.mark.parametrize("env_id", IDS)
def test_each_margin_raises_its_own_figure(env_id):
    plain, harvest, sensing = (one_slot(env_id, np.eye(7)[entry, :6] / 3) for entry in (6, 1, 2))
    assert np.median(harvest["min_harvest_w"] / plain["min_harvest_w"]) > 1.03
    assert np.median(sensing["angle_rmse_deg"] / plain["angle_rmse_deg"]) < 0.95


@pytest.mark.parametrize(("antennas", "devices"), [(16, 3), (64, 4)])
def test_digital_beams_meet_the_sensing_threshold_whatever_the_plan(antennas, devices):
    plans = np.random.default_rng(0).uniform(-0.3, 0.3, (200, 6 * devices))
    old, new = (composed("ISCPTDigital-v0", plans, version, **system(antennas, devices)) for version in (2, 3))
    assert np.mean(new["sensing_violation"] < 1e-3) > 0.97 > 0.6 > np.mean(old["sensing_violation"] < 1e-3)


def test_balanced_leans_raise_the_rate_and_lose_no_draw():
    plans = np.tile([0, 0.03, -0.5, 0, 0, -0.5], (100, 4))
    old, new = (composed("ISCPT-v0", plans, version, csi_error_variance=0.001) for version in (2, 3))
    both = np.logical_and(old["feasible"], new["feasible"])
    assert new["feasible"].sum() >= old["feasible"].sum() > 80
    assert np.mean(new["mean_rate"][both] - old["mean_rate"][both]) > 0.03


def test_constant_modulus_beams_come_near_the_local_search():
    agents = {"phase_only": (), (lambda seen: np.tile([0, 0.1, -0.5, 0, 0, 0], 2)): [BeamPlan]}
    arguments = system(16, 2) | {"horizon": 4}
    solver, planned = (
        sb3_ext.evaluate(agent, "ISCPT-v0", arguments, wrappers, episodes=8).summary["score"]
        for agent, wrappers in agents.items()
    )
    assert planned > 0.85 * solver > 0.5


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gym.make("EHSR-v0"), "BeamPlan is for the ISCPT envs"),
        (lambda: gym.make("ISCPTStructured-v0"), "makes beams itself"),
        (lambda: BeamPlan(gym.make("ISCPT-v0")), "the env's own observation"),
        (lambda: gym.make_vec("ISCPT-v0", 2, "sync"), "wrap each"),
        (lambda: sb3_ext.make_batched_env("ISCPT-v0", 2), "make_batched_env"),
    ],
)
def test_beam_plan_refuses_what_it_would_misread(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        BeamPlan(make())


def test_beam_plan_refuses_a_bad_step():
    env = BeamPlan(gym.make("ISCPT-v0"))
    with pytest.raises(gym.error.ResetNeeded):
        env.step(np.zeros(24))
    env.reset(seed=0)
    for action, message in ((np.zeros(260), "shape"), (np.full(24, np.nan), "NaN")):
        with pytest.raises(ValueError, match=message):
            env.step(action)
