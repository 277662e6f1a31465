from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from ehsr_cases import hardware, links_of
from helpers import play

import sb3_ext
from gym_ehsr import causal, physics
from gym_ehsr.baselines import CausalOptimum, Optimum
from gym_ehsr.channel import RayleighChannel

INDEPENDENT = {"fading": "slot", "correlation": 0}
DEVICE = physics.Device(slot_s=1.0, max_power_w=1.0, capacity_j=1.0, circuit_power_w=0.1)
CHANNELS = np.array(  # by slot, two equally likely values of the harvest, the SINR per watt and the allowed power
    [[[0.6, 3, 1], [0.1, 20, 1]], [[0.0, 2, 1], [0.3, 40, 0.2]], [[0.2, 30, 0], [0.1, 8, 1]]]
)


def exhaustive(battery_j, slot=0):
    """The expected rate of the best of all policies on a grid of β and p, for each of an array of batteries."""
    if slot == len(CHANNELS):
        return 0.0
    battery_j, total = np.asarray(battery_j)[..., None], 0
    for harvest_w, sinr_per_w, allowed_w in CHANNELS[slot]:
        shares, powers_w = (each.ravel() for each in np.meshgrid(np.linspace(0, 1, 16), np.linspace(0, allowed_w, 16)))
        shares = np.minimum(shares, battery_j / (powers_w + 0.1))
        next_j = np.minimum(battery_j - shares * (powers_w + 0.1) + (1 - shares) * harvest_w, 1).clip(0)
        distinct_j, places = np.unique(next_j.round(4), return_inverse=True)
        later = np.broadcast_to(exhaustive(distinct_j, slot + 1), distinct_j.shape)[places].reshape(next_j.shape)
        total = total + (shares * np.log1p(powers_w * sinr_per_w) + later).max(-1) / 2
    return total


def test_it_equals_exhaustive_search_on_a_tiny_case():
    samples = [links_of(DEVICE, *slot.T) for slot in CHANNELS]
    values = causal.solve(DEVICE, 0.5, samples)
    battery_j, earned = np.full(8, 0.5), 0
    for slot, picks in enumerate(np.indices((2, 2, 2)).reshape(3, 8)):  # every course that the channels can take
        links = links_of(DEVICE, *CHANNELS[slot, picks].T)
        loss_j, gain_j = physics.surplus_range(DEVICE, links, battery_j)
        surplus_j = gain_j - values.best_spend(slot, links, battery_j) * (gain_j + loss_j)
        decision = physics.allocate(DEVICE, links, battery_j, surplus_j, links.best_power_w)
        rates, _, _, battery_j = physics.settle(DEVICE, links, battery_j, *decision)
        earned += rates.mean()
    assert earned == pytest.approx(exhaustive(0.5), rel=1e-3)
    assert np.interp(0.5, values.levels_j, values.table[0]) == pytest.approx(earned, rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_with_nothing_to_foresee_it_equals_the_optimum(seed):
    env = gym.make("EHSR-v0", **hardware(seed) | {"fading": ["none", "fixed"][seed % 2]})
    found, best = (play(env, policy.act)["rate"].mean() for policy in (CausalOptimum(), Optimum()))
    assert best * 0.998 <= found <= best * (1 + 1e-6)


def test_it_stands_between_the_simple_rules_and_the_optimum():
    arguments = INDEPENDENT | {"horizon": 12, "num_primaries": 4, "initial_charge": 0, "circuit_power_w": 1e-5}
    causal_optimum, threshold = (
        sb3_ext.evaluate(name, "EHSR-v0", arguments, episodes=20) for name in ("causal_optimum", "threshold")
    )
    assert threshold.summary["score"] < causal_optimum.summary["score"] < 1
    assert (causal_optimum.episodes["mean_rate"] <= causal_optimum.episodes["reference_rate"] * (1 + 1e-6)).all()
    assert causal_optimum.uses == "channel statistics"


@dataclass(frozen=True)
class Spoilt(RayleighChannel):
    """The same channels until slot 6, and from then on perhaps far better ones."""

    boost: float = 1.0
    independent_slots = True

    def draw(self, config, rng):
        gains = super().draw(config, rng)
        gains[:, 6:, 0] *= self.boost if config.split == "train" else 1
        return gains


def test_later_channels_change_no_earlier_action():
    arguments = hardware(0) | INDEPENDENT
    envs = [gym.make("EHSR-v0", channel_model=Spoilt(boost), **arguments) for boost in (1, 100)]
    plain, boosted = (play(env, CausalOptimum().act)["battery_j"] for env in envs)
    assert np.array_equal(plain[:6], boosted[:6]) and not np.array_equal(plain, boosted)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({}, "independent from slot to slot, as with fading='slot' and correlation=0"),
        ({"fading": "slot"}, "earlier channels foretell later ones"),
        (INDEPENDENT | {"report_loss": 0.1}, "needs the slot's channel"),
        (INDEPENDENT | {"channel_model": RayleighChannel()}, "independent_slots = True"),
        (INDEPENDENT | {"objective": "primary_rate"}, "this changes objective"),
        (INDEPENDENT | {"horizon": 5001}, "limit of 5,000 slots"),
        ({"channels": np.full((20, 100, 3), 1e-6)}, "recorded ones may not be"),
    ],
)
def test_elsewhere_it_declines_and_says_why(arguments, reason):
    with pytest.raises(ValueError, match=f"causal_optimum does not apply here.*{reason}"):
        sb3_ext.evaluate("causal_optimum", "EHSR-v0", arguments, episodes=1)
