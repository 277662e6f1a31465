"""``check_task`` passes sound tasks, and names each planted mistake."""

import math

import numpy as np
import pytest
from helpers import ENV_IDS
from user_tasks import Pick, PickAndPower, Powers, Queue, Rounded

import radio_gym
from radio_gym import AtLeast, AtMost, TaskError, check_task, namespace


def variant(base=Powers, **members):
    return type("Variant", (base,), members)


def with_rate(change):
    def measure(self, scene, powers):
        outcome = Powers.measure(self, scene, powers)
        return outcome | {"rate": change(outcome["rate"], powers)}

    return variant(measure=measure)


def without_graph(x):
    return x.detach() if hasattr(x, "detach") else x


def fixed_gains(self, rng):
    return {"gains": np.ones((len(rng.keys), 3))}


def gains_by_row(self, rng):
    return {"gains": 1.0 + rng.in_turn(100)[:, None] * np.ones(3)}


def measure_and_move_on(self, scene, action):
    outcome = Queue.measure(self, scene, action)
    scene.queue = outcome["left"]
    return outcome


def grow_in_place(self, scene, outcome, rng):
    scene.queue += rng.uniform()


def count_in_self(self, scene, outcome, rng):
    self.count = getattr(self, "count", 0) + 1
    scene.queue = outcome["left"] + 0.01 * self.count


MISTAKES = {
    "global randomness": (
        variant(draw=lambda self, rng: {"gains": np.random.rand(len(rng.keys), 3)}),
        r"scene.gains from draw\(\).*two plays.*\n.*never from np.random",
    ),
    "noise in measure": (with_rate(lambda rate, _: rate + np.random.rand()), r"'rate' from measure\(\).*two plays"),
    "state in self": (variant(Queue, advance=count_in_self), r"scene.queue from advance\(\).*\n.*not in self"),
    "a generator for the batch": (
        variant(draw=lambda self, rng: {"gains": np.random.default_rng(0).random((len(rng.keys), 3))}),
        r"from draw\(\).*single episode.*\n.*from rng alone",
    ),
    "a sum over the batch": (
        variant(decode=lambda self, scene, action: (action + 1) / (action + 1).sum()),
        r"'rate' from measure\(\).*single episode.*\n.*x.sum\(-1\)",
    ),
    "an index from the front": (
        with_rate(lambda rate, powers: rate - powers[:, 0]),
        r"single episode cannot be played:\n.*line \d+: with_rate.*\n  IndexError",
    ),
    "a batch that does not run": (with_rate(lambda rate, powers: math.log(rate)), "batch of episodes cannot be played"),
    "a misspelt name": (variant(observe=lambda self, scene: scene.gain), r"line \d+.*\n.*no attribute 'gain'$"),
    "a complex observation": (variant(observe=lambda self, scene: 1j * scene.gains), "real array, not complex"),
    "a complex rate": (with_rate(lambda rate, _: 1j * rate), "'rate' is complex"),
    "a rate for each channel": (with_rate(lambda _, powers: powers), "one number an episode"),
    "no dict": (variant(measure=lambda self, scene, powers: powers.sum(-1)), "must return a dict"),
    "bounds for a shape": (variant(draw=lambda self, rng: {"gains": rng.uniform(0.5, 2.0)}), "takes a shape"),
    "a name that is taken": (variant(draw=lambda self, rng: {"errors": rng.uniform(3)}), "another name"),
    "a returned state": (variant(Queue, advance=lambda self, scene, outcome, rng: outcome), "nothing reads"),
    "state in measure": (variant(Queue, measure=measure_and_move_on), r"assigns scene.queue.\n.*in advance\(\)"),
    "a change in place": (variant(Queue, advance=grow_in_place), "scene.queue is changed in place"),
    "one scene": (variant(draw=fixed_gains), "Every seed gives the same.*\n.*seen_channels"),
    "shared rows": (variant(draw=gains_by_row), "Every split gives the same"),
    "a logarithm of zero": (
        with_rate(lambda rate, _: namespace(rate).log(rate)),
        r"'rate' from measure\(\).*NaN or infinity under actions of -1, 0 or 1",
    ),
    "out of bounds": (variant(observation_bounds=(0, 1)), r"Entry \d of the observation.*bounds of 0 to 1"),
    "out of bounds late": (variant(Queue, observation_bounds=(0, 5)), r"in slot [5-9], is .* outside"),
    "a dead action": (variant(decode=lambda self, scene, action: 0 * action + 0.1), "same whatever the action"),
    "NumPy on a tensor": (
        with_rate(lambda rate, powers: rate - np.sum(powers, axis=-1)),
        r"torch cannot run the task:\n.*line \d+(?s:.*)radio_gym.namespace",
    ),
    "a root of zero": (with_rate(lambda rate, _: rate**0.5), "gradient of 'rate' is NaN or infinite"),
    "a cut graph": (with_rate(lambda rate, _: rate * without_graph(rate)), "gradient of 'rate' is wrong"),
    "rounding": (
        variant(decode=lambda self, scene, action: namespace(action).floor(action + 1) / 2),
        "reward is zero.*\n.*differentiable = False",
    ),
    "a threshold in the wrong unit": (
        variant(constraints=(AtMost("power_w", 1.0), AtLeast("power_w", 30, name="floor"))),
        "^power_w ≥ 30 is out of reach.*\n.*from_dbm",
    ),
    "thresholds that clash": (
        variant(constraints=(AtMost("power_w", 1.0), AtLeast("power_w", 2.0, name="floor"))),
        "power_w ≤ 1 and power_w ≥ 2 are out of reach together",
    ),
}


@pytest.mark.parametrize("task", [*ENV_IDS, Powers, Pick, PickAndPower, Rounded, Queue])
@pytest.mark.filterwarnings("error::UserWarning")
def test_sound_tasks_pass(task):
    assert check_task(task, {"horizon": 10}) is None


def test_a_scene_may_hold_a_constant():
    assert check_task(variant(prepare=lambda self, scene: setattr(scene, "weights", np.ones(2)))) is None


def test_a_lone_constraint_must_be_in_a_list():
    with pytest.raises(ValueError, match="must be a list of Constraint"):
        check_task(variant(constraints=AtMost("power_w", 1.0)))


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_named_with_its_remedy(mistake):
    task, message = MISTAKES[mistake]
    with pytest.raises(TaskError, match=message):
        check_task(task)


@pytest.mark.parametrize(
    ("play", "message"),
    [
        (lambda task, seeds: np.ones((len(seeds), 2)), r"returns shape \(3, 2\)"),
        (lambda task, seeds: np.full((1, len(seeds), 2), 9.0 + len(seeds)), "another answer alone"),
        (lambda task, seeds: np.full((1, len(seeds), 2), [0.01, 1]), "Random actions reach a rate"),
    ],
)
def test_a_faulty_reference_is_named(play, message):
    task = variant()
    radio_gym.register_reference(task, radio_gym.Reference("mine-1", play))
    with pytest.raises(TaskError, match=message):
        check_task(task)


def test_a_threshold_of_a_stock_id_is_named():
    with pytest.raises(TaskError, match=r"^min_harvest_w=1 is out of reach"):
        check_task("ISCPTDigital-v0", {"min_harvest_w": 1, "horizon": 1, "num_devices": 2})


def test_values_in_si_units_bring_a_warning():
    with pytest.warns(UserWarning, match=r"from observe\(\) is .*e-0\d.*decibels"):
        check_task(variant(observe=lambda self, scene: 1e-9 * scene.gains))


def test_checks_can_be_skipped_by_name():
    assert check_task(MISTAKES["shared rows"][0], skip=["seeds", "values"]) is None
    with pytest.raises(ValueError, match="Did you mean 'gradient'"):
        check_task(Powers, skip=["gradients"])
    with pytest.raises(TypeError, match="env id or a subclass"):
        check_task(Powers())
