import gymnasium as gym
import numpy as np
import pytest
from ehsr_cases import hardware, links_of
from helpers import play
from scipy.optimize import brentq, minimize

import gym_ehsr
import sb3_ext
from gym_ehsr import physics, planner
from gym_ehsr.baselines import Optimum
from radio_gym.references import reference_for

FAR = {"secondary_position_m": (100, 100), "initial_charge": 0}


def any_scale(seed):
    rng = np.random.default_rng(seed)
    return {
        "num_primaries": int(rng.integers(1, 12)),
        "fading": ["slot", "episode"][seed % 2],
        "horizon": int(rng.choice([2, 10, 30])),
        "max_power_w": 10 ** rng.uniform(-8, 1),
        "battery_capacity_j": 10 ** rng.uniform(-9, 2),
        "initial_charge": float(rng.choice([0, 1e-4, 0.4, 1])),
        "slot_s": 10 ** rng.uniform(-3, 1),
        "secondary_position_m": tuple(10 ** rng.uniform(0, 3, 2)),
        "primary_power_dbm": rng.uniform(-10, 50),
        "noise_dbm_per_hz": rng.uniform(-200, -120),
    }


@pytest.mark.parametrize("arguments", [FAR, *map(any_scale, range(24)), *map(hardware, range(16))])
def test_the_reference_is_what_its_replay_earns_at_any_scale(arguments):
    env = gym.make("EHSR-v0", **arguments).unwrapped
    reference = reference_for(env.task).play(env.task, [0])[..., 0].mean()
    assert reference > 0
    for mode, rounding in (("surplus", 0), ("direct", 1e-15)):  # the direct action resolves 1e-16 of the peak power
        rates = play(gym.make("EHSR-v0", action_mode=mode, **arguments), Optimum().act)["rate"]
        assert rates.mean() == pytest.approx(reference, rel=1e-4, abs=rounding)
    assert gym_ehsr.optimum(env.reset(seed=0) and env).mean_rate == pytest.approx(reference, rel=1e-6, abs=0)


@pytest.mark.parametrize("scale", [1e-14, 1e-9, 1e-3, 0.05, 0.2, 1e3, 1e9])
def test_without_harvest_the_optimum_is_water_filling(scale):
    gains = scale * (1 + min(scale, 1) * np.random.default_rng(0).random(20))
    floors = 1 / gains - 1 / gains.max()
    level = brentq(lambda level: (level - floors).clip(0).sum() - 1, 0, 2)
    expected = np.log1p(gains * (level - floors).clip(0)).mean()
    device = physics.Device(1.0, 5.0, 1.0)
    found = planner.plan(planner.Forecast(device, 1.0, links_of(device, np.zeros(20), gains)))
    assert found.mean_rate == pytest.approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize("seed", range(4))
def test_with_circuit_power_and_caps_the_optimum_equals_another_solvers(seed):
    rng, device, slots = np.random.default_rng(seed), physics.Device(1.0, 2.0, 1.5, circuit_power_w=0.4), 4
    harvest, sinr, cap = rng.uniform(0, 1, slots), 10 ** rng.uniform(0, 2, slots), rng.uniform(0.1, 2, slots)
    cap[seed] = 0

    def rate(x):
        share, power, _ = x.reshape(3, slots)
        return np.mean(share * np.log1p(power * sinr))

    def slack(x):
        share, power, battery = x.reshape(3, slots)
        left = np.append(0.5, battery[:-1]) - share * (power + 0.4)
        return np.append(left, left + (1 - share) * harvest - battery)

    highest = np.concatenate([np.ones(slots), cap, np.full(slots, 1.5)])
    options = {"bounds": [(0, each) for each in highest], "constraints": {"type": "ineq", "fun": slack}, "tol": 1e-10}
    peers = [minimize(lambda x: -rate(x), start * highest, method="SLSQP", **options) for start in (0.1, 0.3, 0.6)]
    expected = max(-each.fun for each in peers if slack(each.x).min() > -1e-8)
    found = planner.plan(planner.Forecast(device, 0.5, links_of(device, harvest, sinr, cap)))
    assert found.mean_rate == pytest.approx(expected, rel=1e-5)


def test_the_optimum_is_all_of_itself_at_tiny_rates():
    summary = sb3_ext.evaluate("optimum", "EHSR-v0", FAR, episodes=5).summary
    assert summary["mean_rate"] < 1e-6 and summary["score"] == pytest.approx(1, abs=1e-6)


def test_a_small_circuit_power_costs_the_optimum_little_in_every_draw():
    """Clarabel's own settings stall on a quarter of these draws."""
    none, small, usual = (
        sb3_ext.evaluate("optimum", "EHSRFar-v0", {"circuit_power_w": power_w}, episodes=7).episodes["mean_rate"]
        for power_w in (0, 1e-6, 1e-5)
    )
    assert (usual < small).all() and (small < none).all()
