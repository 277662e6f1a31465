"""Circuit power, the residual of cancellation and the primary's floor, against formulas written out anew."""

import gymnasium as gym
import numpy as np
import pytest
from ehsr_cases import hardware
from helpers import play, random_actions

import radio_gym
import sb3_ext
from gym_ehsr.baselines import Greedy, Optimum, Random

NOISE_W = 1e-14


def played(arguments, seed=0, **changes):
    """An episode of random actions, a third of them at a corner, with the battery before each slot."""
    env = gym.make("EHSR-v0", **arguments | changes)
    actions = (1.5 * random_actions(env, arguments["horizon"], seed).astype(float)).clip(-1, 1)
    info = play(env, lambda episode: actions[episode.slot], seed)
    before_j = np.append(arguments["initial_charge"] * arguments["battery_capacity_j"], info["battery_j"][:-1])
    return info | {"before_j": before_j, "action": actions[:, 0], "harvest_w": np.minimum(0.7 * info["gain_ps"], 2e-4)}


def primary_sinr(arguments, slot, power_w):
    return slot["gain_pb"] / (NOISE_W + arguments["sic_residual"] * power_w * slot["gain_sb"])


@pytest.mark.parametrize("seed", range(40))
def test_no_point_of_a_fine_grid_beats_the_inner_allocation(seed):
    arguments = hardware(seed)
    slot_s, circuit_w, max_w = (arguments[name] for name in ("slot_s", "circuit_power_w", "max_power_w"))
    floor, info = 10 ** (arguments["min_primary_sinr_db"] / 10), played(arguments, seed)
    grid = np.append(np.geomspace(1e-7, 1, 100), np.linspace(0, 1, 50))
    near = np.linspace(0.9, 1.1, 21)
    for slot in (dict(zip(info, values, strict=True)) for values in zip(*info.values(), strict=True)):
        allowed_w = (slot["gain_pb"] / floor - NOISE_W) / (arguments["sic_residual"] * slot["gain_sb"])
        loss_j = min(slot["before_j"], slot_s * (np.clip(allowed_w, 0, max_w) + circuit_w))
        gain_j = min(arguments["battery_capacity_j"] - slot["before_j"], slot_s * slot["harvest_w"])
        least_surplus_j = gain_j - (1 - slot["action"]) / 2 * (gain_j + loss_j)
        shares = np.append(grid, near * slot["time_share"]).clip(0, 1)[:, None]
        powers_w = np.append(max_w * grid, near * slot["tx_power_w"]).clip(0, max_w)
        consumed_j = shares * slot_s * (powers_w + circuit_w)
        legal = (consumed_j <= slot["before_j"]) & (primary_sinr(arguments, slot, powers_w) >= floor)
        legal &= (1 - shares) * slot_s * slot["harvest_w"] - consumed_j >= least_surplus_j
        rates = shares * np.log1p(powers_w * slot["gain_sb"] / (NOISE_W + slot["gain_pb"]))
        assert slot["rate"] >= rates.max(initial=0, where=legal) * (1 - 1e-9) - 1e-15
        assert slot["surplus_j"] >= least_surplus_j - 1e-12 * (gain_j + loss_j + slot["harvest_w"])
        assert slot["time_share"] == 0 or primary_sinr(arguments, slot, slot["tx_power_w"]) >= floor * (1 - 1e-12)
    assert info["feasible"].all() and info["cost"].max() < 1e-12


@pytest.mark.parametrize("action_mode", ["surplus", "direct", "free"])
@pytest.mark.parametrize("seed", range(6))
def test_energy_and_the_primary_follow_from_the_decision(seed, action_mode):
    arguments = hardware(seed) | {"horizon": 60}
    info = played(arguments, seed, action_mode=action_mode)
    share, power_w = info["time_share"], info["tx_power_w"]
    drawn_j = share * arguments["slot_s"] * (power_w + arguments["circuit_power_w"])
    np.testing.assert_allclose(info["consumed_j"], drawn_j, atol=1e-17)
    shared, alone = primary_sinr(arguments, info, power_w), primary_sinr(arguments, info, 0)
    np.testing.assert_allclose(info["primary_rate"], share * np.log1p(shared) + (1 - share) * np.log1p(alone))
    shortfall = (1 - shared / 10 ** (arguments["min_primary_sinr_db"] / 10)).clip(0) * (share * power_w > 1e-50)
    np.testing.assert_allclose(info["cost"], shortfall, atol=1e-12)
    np.testing.assert_array_equal(info["feasible"], shortfall <= 1e-3)
    assert action_mode == "direct" or info["feasible"].all()


def test_the_direct_action_pays_for_breaking_the_floor():
    arguments = {"sic_residual": 0.01, "min_primary_sinr_db": 10, "fading": "none", "horizon": 2}
    env = gym.make("EHSR-v0", action_mode="direct", **arguments)
    env.reset(seed=0)
    near, far = (env.step([-0.9, 1]) for _ in range(2))
    assert (near[4]["feasible"], near[4]["cost"], near[1]) == (1, 0, near[4]["rate"])
    assert far[4]["feasible"] == 0 and far[1] == pytest.approx(far[4]["rate"] - 20 * far[4]["primary_sinr_violation"])
    summary = sb3_ext.evaluate(
        lambda _: [-0.9, 1], "EHSR-v0", arguments | {"action_mode": "direct"}, episodes=1
    ).summary
    assert summary["feasible"] == 0.5 and summary["mean_rate"] == pytest.approx(near[4]["rate"] / 2)


def test_a_primary_that_misses_its_floor_keeps_the_secondary_silent():
    arguments = {"min_primary_sinr_db": 30, "circuit_power_w": 1e-3, "fading": "none"}  # the far one has 18 dB
    info = play(gym.make("EHSR-v0", **arguments), lambda _: [0.9])
    assert info["rate"][::2].all() and not info["consumed_j"][1::2].any() and info["feasible"].all()
    ignored = play(gym.make("EHSR-v0", ignored_constraints=["primary_sinr"], **arguments), lambda _: [0.9])
    assert ignored["rate"].all()


@pytest.mark.parametrize("seed", range(6))
def test_no_rival_beats_the_optimum(seed):
    rng, planner = np.random.default_rng(seed), Optimum()
    env, direct = (gym.make("EHSR-v0", action_mode=mode, **hardware(seed)) for mode in ("surplus", "direct"))
    best = play(env, planner.act, seed)["rate"].mean()
    rivals = [(direct, Greedy().act), (direct, Random().act)]
    rivals += [(env, lambda e, size=size: planner.act(e) + rng.normal(0, size, 1)) for size in (0.01, 0.1, 1)]
    for each, act in rivals:
        info = play(each, act, seed)
        assert info["feasible"].all() and info["rate"].mean() <= best * (1 + 1e-6)


@pytest.mark.parametrize("action_mode", ["surplus", "direct", "free"])
def test_one_episode_a_batch_and_torch_agree(action_mode):
    radio_gym.check_task("EHSR-v0", hardware(2) | {"action_mode": action_mode, "horizon": 5, "initial_charge": 0.5})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"circuit_power_w": -1e-3}, "circuit_power_w.*greater than or equal to 0"),
        ({"circuit_power_w": float("inf")}, "circuit_power_w.*finite"),
        ({"sic_residual": -30}, "sic_residual: -30 is not a share.*1e-3"),
        ({"sic_residual": 1.5}, "sic_residual: 1.5 is not a share"),
        ({"min_primary_sinr_db": True}, "min_primary_sinr_db"),
        ({"min_primary_sinr_db": 125}, "min_primary_sinr_db=125 is out of reach.*108.3 dB"),
        ({"min_primary_sinr_db": 109, "fading": "none"}, "out of reach"),
    ],
)
def test_impossible_values_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make("EHSR-v0", **arguments)
