import gymnasium as gym
import numpy as np
import pytest
from ehsr_cases import hardware
from helpers import play

import sb3_ext
from gym_ehsr import EHSRTask, threshold
from gym_ehsr.baselines import Threshold
from radio_gym import streams
from radio_gym.references import baselines_for

SHORT = {"horizon": 8, "fading": "slot"}


@pytest.mark.parametrize("action_scale", ["linear", "log"])
def test_it_harvests_below_its_level_and_takes_one_action_above(action_scale):
    env, policy, actions = gym.make("EHSR-v0", action_scale=action_scale, **SHORT), Threshold(), []
    info = play(env, lambda episode: actions.append(policy.act(episode)) or actions[-1])
    above = info["gain_sb"] / (1e-14 + info["gain_pb"]) > policy.rule.min_sinr_per_w
    assert (np.ravel(actions)[~above] == 1).all() and 0 < above.sum() < 8
    [action] = set(np.ravel(actions)[above])
    spend = (1 - action) / 2 if action_scale == "linear" else np.expm1(3.5 * (1 - action)) / np.expm1(7)
    assert spend == pytest.approx(policy.rule.spend)


@pytest.mark.parametrize("seed", range(3))
def test_no_rule_of_a_random_sample_earns_more_on_validation(seed):
    task, rng = EHSRTask(**hardware(seed) | {"split": "validation"}), np.random.default_rng(seed)
    rivals = np.c_[threshold.tuned_rule(task), 10 ** rng.uniform([[-1], [-3]], [[8], [0]], (2, 150))]
    level, spend = rivals.repeat(200, axis=1)
    episodes, total = task.start(np.tile(streams.as_keys(range(200)), 151)), 0
    while not episodes.done:
        total += episodes.step(np.where(episodes.scene.links.sinr_per_w >= level, 1 - 2 * spend, 1)[:, None])[0]
    tuned, *others = total.reshape(151, 200).mean(1)
    assert tuned >= 0.998 * max(others)


def test_it_is_tuned_for_each_model_and_never_on_the_split_that_is_scored():
    policy, rules = Threshold(), []
    for arguments in ({"split": "train"}, {"split": "test"}, {"split": "test", "initial_charge": 0}):
        play(gym.make("EHSR-v0", **SHORT, **arguments), policy.act)
        rules.append(policy.rule)
    assert rules[0] == rules[1] != rules[2]


def test_another_action_mode_is_marked():
    plain, direct = (
        sb3_ext.evaluate("threshold", "EHSR-v0", SHORT | {"action_mode": mode}, episodes=2)
        for mode in ("surplus", "direct")
    )
    assert (plain.uses, direct.uses) == ("", "surplus action") and plain.summary["score"] == direct.summary["score"]


def test_it_declines_where_the_observation_hides_the_channel():
    def observing(change):
        class Changed(EHSRTask):
            def observe(self, scene):
                return change(super().observe(scene))

        return Changed()

    assert baselines_for(observing(lambda seen: seen[..., :3]))["threshold"] is Threshold
    for task, reason in (
        (EHSRTask(report_delay=1), "report_delay"),
        (observing(lambda seen: seen[..., 2:]), "observe"),
    ):
        with pytest.raises(ValueError, match=f"threshold does not apply here.*{reason}"):
            baselines_for(task)["threshold"]()
