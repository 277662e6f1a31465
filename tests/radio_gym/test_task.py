"""A user's task, and a user's change to one of ours, through the public calls."""

import inspect
import pickle

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ENV_IDS, run_python
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3 import DQN, PPO, SAC
from user_tasks import Pick, PickAndPower, Powers, Queue, Rounded

import radio_gym
import sb3_ext
from gym_ehsr.actions import ActionMap
from radio_gym import Actions, AtLeast, AtMost, Metric, namespace, phy

TASKS = {task.__name__: task for task in (Powers, Pick, PickAndPower, Rounded, Queue)}
for name, task in TASKS.items():
    radio_gym.register(f"users/{name}-v0", task)


def make(name, **arguments):
    return gym.make(f"users/{name}-v0", **arguments)


@pytest.mark.parametrize("name", TASKS)
def test_a_task_is_a_gymnasium_env_and_a_vector_env(name):
    check_env(make(name), skip_render_check=True)
    native, looped = (gym.make_vec(f"users/{name}-v0", 3, mode) for mode in ("vector_entry_point", "sync"))
    np.testing.assert_array_equal(native.reset(seed=4)[0], looped.reset(seed=4)[0])
    native.action_space.seed(0)
    for _ in range(25):
        actions = native.action_space.sample()
        for ours, theirs in zip(native.step(actions)[:4], looped.step(actions)[:4], strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "learner", "arguments"),
    [("Pick", DQN, {}), ("Pick", SAC, {"box_actions": True}), ("PickAndPower", PPO, {}), ("Rounded", PPO, {})],
)
def test_a_task_with_no_gradient_is_trained_scored_and_reported(name, learner, arguments, tmp_path):
    env = make(name, **arguments)
    with pytest.raises(ValueError, match="PPO"):
        sb3_ext.APG("MlpPolicy", env).learn(100)
    model = learner("MlpPolicy", env, seed=0, **{"n_steps": 64} if learner is PPO else {}).learn(110)
    result = sb3_ext.evaluate(model, env.spec.id, arguments, episodes=8)
    gains = env.unwrapped.task.changed(split="test").start(np.arange(8)).scene.gains.max(-1)
    power = (2 - 1 / gains).clip(0, 1) if name == "PickAndPower" else 1
    best = np.log1p(power * gains) - (0.5 * power if name == "PickAndPower" else 0)
    np.testing.assert_allclose(result.reference_values, best, atol=1e-4)
    assert learner.__name__ in sb3_ext.report(result, tmp_path).read_text()


def test_a_task_of_a_script_reaches_another_process(tmp_path):
    script = "import cloudpickle, gymnasium as gym, radio_gym, sys, numpy as np\nfrom radio_gym import *\n"
    script += f"RATE = Metric('rate', 'Rate', better='higher')\n{inspect.getsource(Powers)}\n"
    script += "register('Mine-v0', Powers); check_task('Mine-v0', skip=['gradient', 'constraints', 'reference'])\n"
    script += "cloudpickle.dump(gym.spec('Mine-v0'), open(sys.argv[1], 'wb'))"
    run_python("-c", script, tmp_path / "spec")
    theirs, ours = gym.make(pickle.loads((tmp_path / "spec").read_bytes())), make("Powers")
    np.testing.assert_array_equal(theirs.reset(seed=1)[0], ours.reset(seed=1)[0])
    assert cloudpickle.loads(cloudpickle.dumps(theirs)).step([0, 0, 0])[1] == ours.step([0, 0, 0])[1]


def test_drawing_ahead_changes_no_episode_and_heeds_a_curriculum():
    class Scaled(Queue):
        scale = 1.0

        def draw(self, rng):
            return {"queue": self.scale * rng.uniform()}

    env = radio_gym.env.RadioEnv(task_class=Scaled)
    expected = Scaled().start(np.full(200, 5), np.arange(200)).observe()
    for number in range(200):
        if number in (100, 150):
            env.task.scale = number / 50
        assert env.reset(seed=None if number else 5)[0] == pytest.approx(env.task.scale * expected[number])


@given(st.lists(st.floats(-1, 1), min_size=3, max_size=3), st.sampled_from([0.0, 0.4, [0.2, 0.0, 0.9]]))
def test_violations_and_the_reward_follow_their_definition(action, floor):
    class Floored(Powers):
        def measure(self, scene, powers):
            return super().measure(scene, powers) | {"powers": powers}

    task, powers = Floored(constraints=AtLeast("powers", floor, penalty=3)), (np.array(action) + 1) / 2
    short = (floor - powers).clip(0) / np.where(np.equal(floor, 0), 1, floor)
    over = max(powers.sum() - 1, 0)
    for backend, shape in ((radio_gym.arrays.SINGLE, 3), (radio_gym.arrays.BATCH, (1, 3))):
        reward, outcome = task.start(np.array([0]), backend=backend).step(np.reshape(action, shape))
        assert (outcome["powers_violation"], outcome["cost"]) == pytest.approx((short.sum(), short.sum() + over))
        assert outcome["feasible"] == (max(*short, over) <= 1e-3)
        assert reward == pytest.approx(outcome["rate"] - 3 * short.sum() - 2 * over)


def test_a_nan_is_never_feasible():
    for values in (np.array([np.nan, 2.0]), np.array([[2.0, np.nan]])):
        assert not AtLeast("x", 1.0).verdict({"x": values}, axes=1)[1]


def test_an_objective_to_minimise_is_a_negative_reward():
    env = make("Queue")
    queue = env.reset(seed=0)[0][0]
    assert env.step([1])[1] == pytest.approx(-(queue**2))


def test_choices_in_a_box_have_equal_bins():
    values = np.linspace(-1, 1, 300)[:, None].repeat(2, 1)
    assert np.bincount(Actions(1, (3,)).unpack(values)[1][:, 0]).tolist() == [100, 100, 100]
    for bad in (3, -1, 0.5, [1]):
        with pytest.raises(ValueError, match="action"):
            Actions(choices=(3,)).checked(bad)


def test_fresh_scenes_change_in_each_slot_and_suit_no_state():
    env = make("Powers", horizon=5, fresh_scenes=True)
    shown = [env.reset(seed=0)[0], *(env.step([0, 0, 0])[0] for _ in range(4))]
    assert len(np.unique(shown, axis=0)) == 5
    with pytest.raises(ValueError, match="without state"):
        make("Queue", fresh_scenes=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"objective": "rat"}, "Did you mean 'rate'"),
        ({"objective": Metric("power_w", "Power")}, "better='higher' or 'lower'"),
        ({"constraints": [AtMost("power", 1)]}, "does not return it.*Did you mean 'power_w'"),
        ({"constraints": [AtMost("rate", 9), AtLeast("rate", 1)]}, "Two constraints are named 'rate'"),
        ({"constraints": [AtMost("power_w", [1, 2, 3])]}, "3 thresholds.*1 value"),
        ({"constraints": [lambda outcome: 0]}, "Constraint"),
        ({"ignored_constraints": ["power"]}, "Unknown constraint 'power'"),
    ],
)
def test_a_bad_change_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        make("Powers", **arguments)


def in_bits(outcome):
    return namespace(outcome["rate"]).log2(1 + outcome["rate"])


class TimeShareAlone(ActionMap):
    size = 1

    def decode(self, device, scene, action):
        return (action[..., 0] + 1) / 2, device.max_power_w


SMALL = {"num_antennas": 8, "num_devices": 2}
CHANGES = [
    ("EHSR-v0", {"constraints": [AtLeast("battery_j", 0.03)]}),
    ("EHSR-v0", {"objective": Metric("utility", "Utility", better="higher", formula=in_bits)}),
    ("EHSR-v0", {"action_mode": "free"}),
    ("EHSR-v0", {"action_map": TimeShareAlone()}),
    ("ISCPTDigital-v0", SMALL | {"constraints": [AtLeast("sinr", [10, 30])]}),
    ("ISCPT-v0", SMALL | {"antenna_array": phy.PlanarArray(rows=2), "target_angle_std_deg": 1, "correlation": 0.9}),
    ("ISCPTStructured-v0", SMALL | {"objective": "min_harvest_w", "harvester": phy.Logistic(1e-5, 1e6, 2e-6)}),
]


@pytest.mark.parametrize(("env_id", "changes"), CHANGES)
def test_a_changed_model_is_sound_on_every_backend(env_id, changes):
    assert radio_gym.check_task(env_id, changes | {"horizon": 5}, skip=["constraints", "reference"]) is None


def test_a_power_limit_on_ehsr_has_the_optimum_of_a_weaker_device_as_its_reference():
    limited, weaker = {"constraints": [AtMost("tx_power_w", 0.002)]}, {"max_power_w": 0.002}
    found, exact = (
        sb3_ext.evaluate("constant", "EHSR-v0", each | {"horizon": 6}, episodes=3) for each in (limited, weaker)
    )
    assert found.reference.startswith("search") and exact.reference.startswith("optimum")
    np.testing.assert_allclose(found.reference_values, exact.reference_values, rtol=2e-3)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_an_envs_signature_and_docstring_show_its_arguments(env_id):
    for env in (gym.make(env_id), gym.make_vec(env_id)):
        parameters = inspect.signature(type(env)).parameters
        for name, field in type(env.config).model_fields.items():
            assert parameters[name].default == field.default and f"`{name}`" in env.__doc__ and field.description
