"""APG on a user's own task, and BeamPolicy on a changed ISCPT model: each is honoured, or refused with the reason."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import radio_gym
import sb3_ext
from gym_iscpt import physics
from gym_iscpt.actions import ACTION_MODES
from gym_iscpt.task import ISCPTTask
from radio_gym.env import RadioEnv
from radio_gym.phy.antennas import CircularArray, LinearArray, PlanarArray
from sb3_ext import APG

DIGITAL = {"action_mode": "digital", "num_antennas": 16, "num_devices": 2, "csi_error_variance": 0, "horizon": 1}
SENSING_ONLY = DIGITAL | {"min_sinr_db": None, "min_harvest_w": None}


class Powering(radio_gym.Task):
    """log(1 + g·p) − p/2 for a power p from 0 to 2. Water-filling gives the best one: p = 2 − 1/g."""

    actions = radio_gym.Actions(1)
    objective = radio_gym.Metric("utility", "Utility", better="higher")

    def draw(self, rng):
        return {"gain": 0.75 + rng.uniform(1)}

    def observe(self, scene):
        return scene.gain + 0

    def measure(self, scene, action):
        power = action + 1
        return {"utility": (radio_gym.namespace(power).log(1 + scene.gain * power) - power / 2).sum(-1)}


def env_of(base, members=None, **arguments):
    return RadioEnv(task_class=type("Mine", (base,), members or {}), **arguments)


def played(model, env, episodes=200):
    """The outcome of one slot of each of some episodes."""
    batch = env.unwrapped.task.changed(split="test").start(np.arange(episodes))
    return batch.step(model.predict(batch.observe())[0].astype(float))[1]


def test_apg_finds_the_water_level_in_a_users_task():
    model = APG("MlpPolicy", env_of(Powering), seed=0).learn(10_000)
    gains = np.float32([[0.9], [1.2], [1.6]])
    assert model.predict(gains)[0] + 1 == pytest.approx(2 - 1 / gains, abs=0.02)


@pytest.mark.parametrize(
    ("members", "arguments", "message"),
    [
        ({"differentiable": False}, {}, "says differentiable = False"),
        ({"actions": radio_gym.Actions(choices=(2, 2))}, {}, "has discrete choices"),
        ({"actions": radio_gym.Actions(choices=(2, 2))}, {"box_actions": True}, "has discrete choices"),
        ({"actions": radio_gym.Actions(1, (2,)), "decode": lambda _, __, pair: pair[0]}, {}, "has discrete choices"),
    ],
)
def test_apg_declines_a_task_without_a_gradient_before_it_trains(members, arguments, message):
    with pytest.raises(ValueError, match=f"Mine {message}.*PPO"):
        APG("MlpPolicy", env_of(Powering, members, **arguments))


@pytest.mark.parametrize("array", [None, LinearArray(0.3), CircularArray(), PlanarArray(rows=4)])
def test_beam_policy_knows_the_target_through_any_array(array):
    env = gym.make("ISCPT-v0", antenna_array=array, max_angle_rmse_deg=20, **SENSING_ONLY)
    task, policy = env.unwrapped.task, APG("BeamPolicy", env).policy
    episodes = task.start(np.arange(50))
    scene = policy.view.reader.read(episodes.observe())
    slope = episodes.scene.target[:, 1]
    likeness = abs((scene.target[:, 1] * slope.conj()).sum(-1)) / np.linalg.norm(slope, axis=-1)
    need = task.system.min_fisher / physics.best_fisher(task.system, episodes.scene.target)
    assert likeness == pytest.approx(1, abs=1e-4) and scene.sensing_need[:, 0] == pytest.approx(need, rel=1e-3)


def test_beam_policy_spends_just_enough_on_sensing_with_another_array(tmp_path):
    env = gym.make("ISCPT-v0", antenna_array=CircularArray(), max_angle_rmse_deg=10, **SENSING_ONLY)
    APG("BeamPolicy", env).save(tmp_path / "model")
    for model in (APG.load(tmp_path / "model"), APG("BeamPolicy", "ISCPTDigital-v0").adapted_to(env)):
        assert np.median(played(model, env)["angle_rmse_deg"]) == pytest.approx(10, rel=0.02)


def test_beam_policy_plans_for_a_replaced_or_an_ignored_constraint():
    def actions(**arguments):
        env = gym.make("ISCPT-v0", **DIGITAL, **arguments)
        return APG("BeamPolicy", env, seed=0).predict(env.reset(seed=0)[0])[0]

    floor = radio_gym.AtLeast("fisher", np.radians(6) ** -2, name="sensing")
    assert actions(constraints=floor) == pytest.approx(actions(max_angle_rmse_deg=6), abs=1e-4)
    assert actions(ignored_constraints=("sensing",)) == pytest.approx(actions(max_angle_rmse_deg=None))
    assert actions(constraints=floor) != pytest.approx(actions(max_angle_rmse_deg=None), abs=0.01)


def test_beam_policy_learns_another_objective_and_a_further_constraint():
    def trained(**changes):
        env = gym.make("ISCPT-v0", max_angle_rmse_deg=None, **SENSING_ONLY, **changes)
        return played(APG("BeamPolicy", env, learning_rate=0.01, batch_size=32, seed=0).learn(640), env)

    stock = trained()
    assert trained(objective="min_sinr_db")["min_sinr_db"].mean() > stock["min_sinr_db"].mean() + 1
    capped = trained(constraints=radio_gym.AtMost("rates", 14.0))
    assert (capped["rates"] > 14.02).mean() < (stock["rates"] > 14.02).mean() / 2


@pytest.mark.parametrize(("has_state", "slots"), [(False, 1), (True, 3)])
def test_beam_policy_plays_whole_episodes_of_a_model_with_state(has_state, slots):
    members = {"advance": lambda *arguments: ISCPTTask.advance(*arguments)} if has_state else {}
    model = APG("BeamPolicy", env_of(ISCPTTask, members, **DIGITAL | {"horizon": 3}), batch_size=2)
    assert model.learn(1).num_timesteps == 2 * slots


def noisier(task):
    ISCPTTask.setup(task)
    task.system = replace(task.system, noise_w=1e-6)


class Dimmed(LinearArray):
    def steering(self, angle, num_antennas):
        return super().steering(angle, num_antennas) / 2


@pytest.mark.parametrize(
    ("members", "arguments", "message"),
    [
        ({"observe": lambda task, scene: -ISCPTTask.observe(task, scene)}, {}, r"its own observe\(\)"),
        ({"decode": lambda task, scene, action: ISCPTTask.decode(task, scene, -action)}, {}, r"its own decode\(\)"),
        ({"setup": noisier}, {}, "its own system"),
        ({}, {"action_map": ACTION_MODES["euler"]}, "its own action_map"),
        ({}, {"antenna_array": Dimmed()}, r"Dimmed changes steering\(\)"),
        ({}, {"constraints": radio_gym.AtMost("sinr", 100)}, "a floor on sinr"),
    ],
)
def test_beam_policy_refuses_a_model_that_it_would_misread(members, arguments, message):
    env = env_of(ISCPTTask, members, **DIGITAL, **arguments)
    with pytest.raises(ValueError, match=message):
        APG("BeamPolicy", env)
    with pytest.raises(ValueError, match=message):
        APG("BeamPolicy", "ISCPTDigital-v0").adapted_to(env)


def test_a_beam_model_scores_the_same_on_a_changed_model_as_its_run_folder(tmp_path):
    sizes = {"horizon": 2, "csi_error_variance": 0}
    settings = {"timesteps": 512, "checkpoints": 1, "validation_episodes": 2}
    run = sb3_ext.train("apg", "ISCPTDigital-v0", out=tmp_path, env_kwargs=sizes, **settings)
    as_model, as_folder = (
        sb3_ext.evaluate(agent, "ISCPTDigital-v0", sizes | {"max_power_dbm": 28}, episodes=8).summary["score"]
        for agent in (run.load(), tmp_path)
    )
    assert as_model == as_folder > 0.3
