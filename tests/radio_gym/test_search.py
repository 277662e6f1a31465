import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from scipy.optimize import brentq, minimize
from scipy.special import ndtri
from user_tasks import Pick, PickAndPower, Powers, Queue, Rounded

import gym_ehsr  # noqa: F401
import gym_iscpt
from radio_gym import Actions, AtLeast, Metric, Task, namespace, streams
from radio_gym.references import SEARCH, reference_for
from radio_gym.registry import make_task
from radio_gym.search import best_actions, lbfgs

SEEDS = range(8)
SMALL = {"num_antennas": 6, "num_devices": 2} | gym_iscpt.scaled_thresholds(num_antennas=6, num_devices=2)


def earned(task, reference=SEARCH, seeds=SEEDS):
    return reference.play(task, seeds).prod(-1).mean(0)


def scenes(task):
    return task.start(streams.as_keys(SEEDS)).scene


def water_filling(gains):
    level = brentq(lambda level: (level - 1 / gains).clip(0).sum() - 1, 0, 1e6)
    return np.log1p(gains * (level - 1 / gains).clip(0)).sum()


class NumPyOnly(Powers):
    def measure(self, scene, powers):
        return {"rate": np.log1p(np.einsum("...k,...k->...k", scene.gains, powers)).sum(-1), "power_w": powers.sum(-1)}


class WithoutTorch(NumPyOnly):
    differentiable = False


class Noisy(Task):
    """The highest level that stays under 1 after a normal error of 0.1 is added."""

    actions = Actions(reals=1)
    objective = Metric("level", "Level", better="higher")
    constraints = (AtLeast("room", 0.0),)

    def draw(self, rng):
        return {"nothing": rng.uniform()}

    def observe(self, scene):
        return scene.nothing[..., None]

    def draw_errors(self, scene, rng):
        return {"noise": 0.1 * rng.normal()}

    def measure(self, scene, action):
        level = action[..., 0] + 1
        return {"level": level, "room": 1 - level - scene.errors["noise"]}


@pytest.mark.parametrize("task_class", [Powers, WithoutTorch])
def test_it_finds_water_filling_with_or_without_a_gradient(task_class):
    task = task_class(horizon=1)
    np.testing.assert_allclose(earned(task), [*map(water_filling, scenes(task).gains)], rtol=1e-3)


def test_it_says_so_and_goes_on_where_torch_cannot_run_a_task():
    task = NumPyOnly(horizon=1)
    with pytest.warns(UserWarning, match="torch cannot differentiate NumPyOnly"):
        np.testing.assert_allclose(earned(task), [*map(water_filling, scenes(task).gains)], rtol=1e-3)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 50), (1, -50)])
def test_the_objectives_units_do_not_matter(scale, offset):
    class Rescaled(Powers):
        def measure(self, scene, powers):
            outcome = super().measure(scene, powers)
            return outcome | {"rate": scale * outcome["rate"] + offset}

    task = Rescaled(horizon=1)
    np.testing.assert_allclose((earned(task) - offset) / scale, [*map(water_filling, scenes(task).gains)], rtol=5e-3)


@pytest.mark.parametrize("task_class", [Pick, Rounded])
def test_it_picks_the_strongest_channel(task_class):
    task = task_class(horizon=1)
    np.testing.assert_allclose(earned(task), np.log1p(scenes(task).gains.max(1)))


def test_a_mixed_action_has_the_closed_form():
    task = PickAndPower(horizon=1)
    gain = scenes(task).gains.max(1)
    power = (2 - 1 / gain).clip(0, 1)
    np.testing.assert_allclose(earned(task), np.log1p(gain * power) - power / 2, atol=1e-4)


def test_it_matches_exhaustive_search():
    runpy.run_path(str(Path(__file__).parents[2] / "examples/band_assignment.py"))
    task = make_task("BandAssignment-v0")
    del gym.registry["BandAssignment-v0"]
    found, best = earned(task, seeds=range(30)), earned(task, reference_for(task), range(30))
    assert reference_for(task).name == "exhaustive-1"
    assert not (found > best + 1e-12).any() and np.nansum(found) >= 0.99 * np.nansum(best) > 0


def test_it_lowers_a_cost_over_a_whole_episode_as_scipy_does():
    task = Queue()

    def expense(actions):
        episode = task.start(streams.as_keys([0]))
        return np.mean([episode.step(action[None, None])[1]["expense"] for action in actions])

    best = minimize(expense, np.zeros(10), bounds=[(-1, 1)] * 10).fun
    assert earned(task, seeds=[0]) == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize(
    ("env_id", "arguments", "share"),
    [
        ("EHSR-v0", {"horizon": 12}, 0.999),
        ("EHSRDeadline-v0", {"horizon": 12}, 0.999),
        ("ISCPTDigital-v0", SMALL | {"csi_error_variance": 0, "horizon": 1}, 0.995),
        ("ISCPTDigital-v0", SMALL, 0.98),
    ],
)
def test_it_matches_the_exact_solvers(env_id, arguments, share):
    task = make_task(env_id, **arguments)
    found, best = earned(task, seeds=range(3)), earned(task, reference_for(task), range(3))
    assert found.sum() >= share * best.sum() > 0


@pytest.mark.parametrize(
    "make",
    [Powers, WithoutTorch, PickAndPower, Queue, Noisy, lambda: make_task("ISCPT-v0", **SMALL, csi_error_variance=0)],
)
def test_a_draws_answer_does_not_depend_on_its_batch(make):
    together = SEARCH.play(make().changed(horizon=3), [5, 1, 2])
    np.testing.assert_array_equal(SEARCH.play(make().changed(horizon=3), [1]), together[:, [1]])


def test_it_keeps_a_margin_against_errors_and_never_sees_those_that_are_scored():
    task = Noisy(horizon=1)
    episodes = task.start(streams.as_keys(range(200)))
    answer = best_actions(episodes)
    outcome = episodes.step(answer.actions[0])[1]
    assert abs(np.corrcoef(outcome["level"], episodes.scene.errors["noise"])[0, 1]) < 0.2
    assert 1 - 0.1 * ndtri(0.999) < outcome["level"].mean() < 1 - 0.1 * ndtri(0.9)
    assert outcome["feasible"].mean() > 0.95


def test_a_draw_that_cannot_be_met_is_unsolved():
    task = Powers(horizon=1, constraints=[AtLeast("rate", 1.0)])
    possible = np.array([*map(water_filling, scenes(task).gains)]) > 1
    assert 0 < possible.sum() < len(SEEDS)
    np.testing.assert_array_equal(~np.isnan(earned(task)), possible)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_it_passes_over_actions_that_give_nan():
    class Rooted(Powers):
        def measure(self, scene, powers):
            outcome = super().measure(scene, powers)
            return outcome | {"rate": outcome["rate"] + 0 * namespace(powers).sqrt(1.2 - outcome["power_w"])}

    task = Rooted(horizon=1)
    assert earned(task).sum() > 0.99 * sum(map(water_filling, scenes(task).gains))


def test_it_leaves_the_episodes_and_torch_as_they_were():
    episodes, state = Queue().start(streams.as_keys(SEEDS)), torch.get_rng_state()
    queue = episodes.scene.queue.copy()
    with torch.no_grad():
        assert best_actions(episodes).actions.shape == (10, len(SEEDS), 1)
        assert not torch.is_grad_enabled()
    assert episodes.slot == 0 and (episodes.scene.queue == queue).all() and torch.equal(torch.get_rng_state(), state)


def test_lbfgs_solves_each_rows_own_quadratic():
    rng = np.random.default_rng(0)
    curvatures, lowest = 10 ** rng.uniform(0, 3, (5, 8)), rng.normal(size=(5, 8))

    def quadratic(x):
        return (curvatures * (x - lowest) ** 2).sum(1), 2 * curvatures * (x - lowest)

    np.testing.assert_allclose(lbfgs.minimize(quadratic, 0 * lowest, lbfgs.Curvature(5, 8), 120)[0], lowest, atol=1e-5)


def test_a_long_action_is_fitted_to_the_errors_and_not_to_their_mean():
    class Faded(Noisy):
        """Each entry aims at 0.5 through a gain of 1 ± 1, so the least mean squared miss is 0.125, at 0.25."""

        actions = Actions(reals=40)
        objective = Metric("miss", "Miss", better="lower")
        constraints = (AtLeast("first", 0.3),)

        def draw_errors(self, scene, rng):
            return {"gains": 1 + rng.normal(40)}

        def measure(self, scene, action):
            return {"miss": ((scene.errors["gains"] * action - 0.5) ** 2).mean(-1), "first": action[..., 0]}

    actions = best_actions(Faded().start(streams.as_keys([0, 1]))).actions[0]
    np.testing.assert_allclose(actions[:, 1:], 0.25, atol=0.05)
    assert (actions[:, 0] > 0.2997).all()
    np.testing.assert_array_equal(best_actions(Faded().start(streams.as_keys([1]))).actions[0, 0], actions[1])
