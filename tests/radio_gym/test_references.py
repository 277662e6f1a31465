import numpy as np
import pytest
from helpers import run_python
from user_tasks import Pick, Powers, Queue

import gym_ehsr
import gym_iscpt
import radio_gym
from radio_gym import AtMost, Reference, streams
from radio_gym.constant import best_constant
from radio_gym.phy import LinearArray
from radio_gym.references import SEARCH, baselines_for, bounds_for, reference_for
from radio_gym.registry import make_task


class EqualPowers:
    uses = ""

    def env_kwargs(self, config):
        return {}

    def act(self, episodes):
        return np.full((len(episodes.keys), 3), -1 / 3)


EQUAL = Reference.from_baseline("equal-1", EqualPowers)


@pytest.fixture
def mine():
    return type("Mine", (Powers,), {})


def halved(task_class):
    class Halved(task_class):
        def measure(self, scene, decision):
            outcome = super().measure(scene, decision)
            return outcome | {self.objective.name: outcome[self.objective.name] / 2}

    return Halved


def test_search_is_the_default_and_says_what_it_uses():
    assert reference_for(Powers()) is SEARCH
    assert baselines_for(Powers())["search"]().uses == "problem"
    assert baselines_for(Queue())["search"]().uses == "future channels"


def test_a_registered_reference_is_replayed_through_the_env(mine):
    radio_gym.register_reference(mine, EQUAL)
    task = mine(horizon=2)
    expected = np.log1p(task.start(streams.as_keys([3, 4])).scene.gains / 3).sum(1)
    np.testing.assert_allclose(reference_for(task).play(task, [3, 4]), [np.column_stack([expected, [1, 1]])] * 2)
    assert reference_for(Powers()) is SEARCH


def test_a_solver_declines_what_it_does_not_tolerate(mine):
    radio_gym.register_reference(mine, EQUAL, tolerates=["measure"], declines=lambda t: t.config.horizon > 5 and "long")
    radio_gym.register_baseline(mine, "equal", EqualPowers)
    assert reference_for(halved(mine)(horizon=5)) is EQUAL
    assert reference_for(mine(horizon=6)) is SEARCH
    assert reference_for(mine(horizon=5, constraints=[AtMost("rate", 1.0)])) is SEARCH
    assert isinstance(baselines_for(mine())["equal"](), EqualPowers)
    with pytest.raises(ValueError, match=r"equal does not apply here.*changes measure"):
        baselines_for(halved(mine)())["equal"]()


def test_the_last_reference_wins_and_none_means_no_reference(mine):
    radio_gym.register_reference(mine, EQUAL)
    radio_gym.register_reference(mine, None)
    assert reference_for(mine()) is None and reference_for(halved(mine)()) is None
    radio_gym.register_reference(mine, EQUAL)
    assert reference_for(mine()) is EQUAL


@pytest.mark.parametrize(
    ("register", "message"),
    [
        (lambda mine: radio_gym.register_reference(mine, EqualPowers), "from_baseline"),
        (lambda mine: radio_gym.register_reference("Mine-v0", EQUAL), "subclass of radio_gym.Task"),
        (lambda mine: radio_gym.register_reference(mine, EQUAL, tolerates="draw"), r"\['draw'\]"),
        (lambda mine: radio_gym.register_baseline(mine, "equal", EqualPowers()), "baseline's class"),
        (lambda mine: radio_gym.register_baseline(mine, "search", EqualPowers), "cannot name"),
        (lambda mine: radio_gym.register_bound(mine, "top", EqualPowers), "Expected a Reference"),
    ],
)
def test_a_wrong_registration_is_named(mine, register, message):
    with pytest.raises((TypeError, ValueError), match=message):
        register(mine)


@pytest.mark.parametrize(
    ("task_class", "exact"), [(gym_ehsr.EHSRTask, "optimum"), (gym_iscpt.ISCPTTask, "sdr")], ids=["EHSR", "ISCPT"]
)
def test_our_solvers_decline_a_changed_model(task_class, exact):
    class Shown(task_class):
        def observe(self, scene):
            return super().observe(scene)[..., :1]

    assert reference_for(task_class()).name == reference_for(Shown()).name == f"{exact}-1"
    for task in (
        halved(task_class)(),
        task_class(constraints=[AtMost("tx_power_w", 0.01)]),
        task_class(objective=radio_gym.Metric("tx_power_w", "Power", "W", "lower")),
    ):
        assert reference_for(task) is SEARCH
        with pytest.raises(ValueError, match=f"{exact} does not apply here"):
            baselines_for(task)[exact]()
        for bound in bounds_for(task).values():
            with pytest.raises(ValueError, match="does not apply here"):
                bound.play(task, [0])


@pytest.mark.parametrize(
    "arguments", [{"antenna_array": LinearArray(spacing=0.3)}, {"harvester": lambda x: x / (1 + x**4)}]
)
def test_sdr_declines_parts_that_it_cannot_formulate(arguments):
    task = make_task("ISCPT-v0", **arguments)
    assert reference_for(task) is SEARCH
    assert (
        baselines_for(task)["maximum_ratio"]()
        .act(task.changed(action_mode="digital").start(streams.as_keys([0])))
        .any()
    )


def test_asking_for_a_reference_loads_neither_torch_nor_cvxpy():
    code = (
        "import sys, gym_ehsr, gym_iscpt; from radio_gym.references import *;"
        "[(reference_for(t), baselines_for(t), bounds_for(t)) for t in (gym_ehsr.EHSRTask(), gym_iscpt.ISCPTTask())];"
        "print({'torch', 'cvxpy'} & set(sys.modules))"
    )
    assert run_python("-c", code).strip() == "set()"


def test_the_best_constant_is_the_even_split_or_the_best_choice():
    class Lopsided(Pick):
        def draw(self, rng):
            return {"gains": super().draw(rng)["gains"] * [1, 3, 1]}

    np.testing.assert_allclose(best_constant(Powers()), -1 / 3, atol=0.25)  # it is the best on a sample of channels
    assert best_constant(Lopsided()) == 1
