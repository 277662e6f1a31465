"""A model, written once. The single env, the batched env, the gradient and ``search`` all play it."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from radio_gym import config as configs
from radio_gym import streams
from radio_gym.actions import Actions
from radio_gym.arrays import BATCH, Array, Backend, flat, zeros_like
from radio_gym.beam_pattern import BeamPattern
from radio_gym.constraints import COST, FEASIBLE, Constraint
from radio_gym.data.axes import Layout
from radio_gym.episodes import Draw, Episodes, Scene
from radio_gym.first_trial import Shapes, first_trial
from radio_gym.metrics import Metric, Outcome
from radio_gym.settings import unknown_name
from radio_gym.streams import Random

MAX_BATCH_NUMBERS = 500_000_000
_WORKING_COPIES = 10
"""A slot's arithmetic takes about this many times the memory of its scene."""
_SAME_PROBLEM = {
    "Config",
    "observe",
    "observation_bounds",
    "reward",
    "render",
    "reports",
    "env_class",
    "reach_advice",
    "beam_pattern",
    "episode_shows",
}
"""What a subclass may override and still pose the problem that a solver was written for."""


class Task[ConfigT: configs.Config](ABC):
    """A decision process. Subclass it, and give the class to :func:`radio_gym.register`.

    A subclass states ``actions`` and an ``objective``, on the class or in :meth:`setup`, and writes :meth:`draw`,
    :meth:`observe` and :meth:`measure`. The rest is optional. A slot runs ``observe``, the agent, ``draw_errors``,
    ``decode``, ``measure``, ``reward`` and ``advance``.

    ``draw`` works on NumPy batches. The later methods get one episode, a NumPy batch or a torch batch, so they
    index from the end (``x[..., 0]``) and take functions from ``radio_gym.namespace(x)``.
    :func:`radio_gym.check_task` tests that.
    """

    Config: ClassVar[type[Any]] = configs.Config
    """The task's arguments: a subclass of :class:`radio_gym.Config`. Their values are in ``self.config``."""
    actions: Actions
    objective: Metric
    constraints: Sequence[Constraint] = ()
    reports: Sequence[Metric] = ()
    """Further entries of the outcome, one number a slot each, for ``info``, tables and figures."""
    other_objectives: Sequence[Metric] = ()
    """Metrics with a formula that the argument ``objective`` may name. Only the one that it names is computed."""
    episode_shows: Sequence[str] = ()
    """The metrics that a figure of one episode shows, if not the action and the objective."""
    observation_bounds: tuple[Any, Any] = (-10.0, 10.0)
    """The lowest and the highest observation: numbers, or one for each entry."""
    reward_scale: float = 1.0
    """The reward for one unit of the objective."""
    differentiable: bool = True
    """False if torch cannot run the task, or its gradient is of no use. APG then refuses it."""
    agent_arguments: tuple[str, ...] = ()
    """The arguments that change neither the draws nor the reference: what an agent sees, and how it acts."""
    reference_arguments: Mapping[str, Any] = {}
    """The values of those arguments that give the freest action."""
    part_arguments: ClassVar[tuple[str, ...]] = ()
    """The arguments that take an object in place of a part of the model, and are None otherwise."""
    channel_layout: ClassVar[Layout | None] = None
    """The shapes that its argument ``channels`` takes, for ``radio-gym inspect``."""
    reach_advice: str = ""
    """What the user can do if the constraints are out of reach."""
    env_class: ClassVar[str] = "radio_gym.env:RadioEnv"
    vector_env_class: ClassVar[str] = "radio_gym.vector:RadioVectorEnv"

    metrics: Mapping[str, Metric]
    """Every key of ``info``. It follows from the objective, the reports and the constraints."""
    readings: dict[str, Any]
    """How each data file was read, by argument. :meth:`setup` adds to it, and results and run folders record it."""

    def __init__(self, config: ConfigT | None = None, **arguments: Any) -> None:
        if config is not None and arguments:
            raise TypeError("Give a config or arguments by keyword, not both")
        self.config: ConfigT = self.Config.parse(arguments) if config is None else config
        self._settle_lists()
        self.readings = self.config.readings
        self.setup()
        self._settle_lists()
        for name, kind in (("actions", Actions), ("objective", Metric)):
            if not isinstance(getattr(self, name, None), kind):
                raise ValueError(f"{type(self).__name__} must set {name} = radio_gym.{kind.__name__}(...)")
        if self.config.fresh_scenes and self.has_state:
            raise ValueError(f"fresh_scenes is for tasks without state, and {type(self).__name__} has one")
        self.actions = replace(self.actions, boxed=self.actions.boxed or self.config.box_actions)
        self._settle_agent_arguments()
        self._settle_constraints()
        self._settle_metrics()

    # What a subclass writes

    def setup(self) -> None:
        """Set whatever depends on ``self.config``, such as ``self.actions`` and ``self.constraints``."""

    @abstractmethod
    def draw(self, rng: Random) -> dict[str, np.ndarray]:
        """A new scene for each episode: NumPy arrays (episodes, ...), with all randomness from ``rng``."""

    def prepare(self, scene: Scene) -> None:
        """Add to a new scene whatever follows from it, to save computing that in every slot."""

    @abstractmethod
    def observe(self, scene: Scene) -> Array:
        """What the agent sees: a new real array (..., size), of order 1."""

    def decode(self, scene: Scene, action: Any) -> Any:
        """The decision, such as beams or powers, that an action stands for. See :class:`radio_gym.Actions`."""
        return action

    def draw_errors(self, scene: Scene, rng: Random) -> dict[str, Array] | None:
        """Errors that nobody knows, new in each slot. :meth:`measure` finds them in ``scene.errors``.

        ``search`` plans on other samples of them, so it never sees those that are scored.
        """
        return None

    @abstractmethod
    def measure(self, scene: Scene, decision: Any) -> Outcome:
        """What a decision achieves, by name: the objective, the reports, and what the constraints limit."""

    def reward(self, outcome: Outcome) -> Array:
        """``reward_scale`` times the objective (negated if lower is better), less each violation times its penalty."""
        reward = self._gain * outcome[self._objective_key]
        for constraint, violation in self._active:
            reward = reward - constraint.penalty * outcome[violation]
        return reward

    def advance(self, scene: Scene, outcome: Outcome, rng: Random) -> None:
        """Move on to the next slot, by assigning new arrays: ``scene.queue = outcome["queue"]``."""

    def start_info(self) -> dict[str, float]:
        """The info of a reset. No slot has been played, so its figures are zero."""
        return dict.fromkeys(self.info_keys, 0.0)

    def render(self, episode: Episodes, info: dict[str, Any]) -> np.ndarray:
        """An RGB picture (height, width, 3) of one episode, given the info of its last slot."""
        raise NotImplementedError(f"{type(self).__name__} has no render() method")

    def beam_pattern(self, episode: Episodes) -> BeamPattern | None:
        """Where the last slot of one episode sent its power, for figures. None if the task has no beams."""
        return None

    @classmethod
    def scaled_thresholds(cls, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Thresholds that are as hard at these arguments as the defaults are at theirs, for a study that asks."""
        raise ValueError(f"{cls.__name__} does not say how its thresholds scale: give each of them in the study")

    # What follows from that, unless a subclass knows better

    @cached_property
    def has_state(self) -> bool:
        """Whether an action can change what later slots achieve."""
        return type(self).advance is not Task.advance

    @cached_property
    def scene_is_fixed(self) -> bool:
        """Whether every slot of an episode poses the same problem, apart from the errors."""
        return type(self).advance is Task.advance and not self.config.fresh_scenes

    @cached_property
    def has_errors(self) -> bool:
        """Whether :meth:`draw_errors` draws anything."""
        return type(self).draw_errors is not Task.draw_errors

    @cached_property
    def terminates(self) -> bool:
        """Whether the last slot ends the task, rather than cutting it short. By default only a lone decision does."""
        return self.config.horizon == 1 and not self.has_state

    @cached_property
    def numbers_per_episode(self) -> int:
        """About how many numbers an episode keeps in memory."""
        return _WORKING_COPIES * max(self._shapes.scene_numbers, self.observation_size, self.action_size)

    @property
    def action_size(self) -> int:
        """The number of reals and choices in an action."""
        return self.actions.size

    @property
    def observation_size(self) -> int:
        """The number of entries in an observation."""
        return self._shapes.observation

    @cached_property
    def observation_limits(self) -> tuple[np.ndarray, np.ndarray]:
        """``observation_bounds``, with a float32 for each entry."""
        size, (low, high) = self.observation_size, self.observation_bounds
        if {np.shape(low), np.shape(high)} - {(), (size,)}:
            raise ValueError(
                f"observe() returns {size} numbers, and observation_bounds has {np.size(low)}. Set "
                "observation_bounds = (low, high) in setup(), with two numbers or with one for each entry"
            )
        return np.full(size, low, np.float32), np.full(size, high, np.float32)

    # Playing it

    def start(self, seeds: np.ndarray, numbers: np.ndarray | int = 0, backend: Backend = BATCH) -> Episodes:
        """Begin the episodes that follow ``reset(seed=seed)`` and ``number`` more resets."""
        return Episodes(self, self.draw_for(seeds, numbers), backend)

    def draw_for(self, seeds: np.ndarray, numbers: np.ndarray | int) -> Draw:
        """The scenes with which :meth:`start` begins."""
        seeds, numbers = np.asarray(seeds).astype(np.uint64, copy=False), np.array(numbers, np.uint64, ndmin=1)
        self.check_batch(max(len(seeds), len(numbers)))
        keys = streams.at(streams.branch(seeds, self.config.split), numbers)
        return Draw.of(self, keys, turns=None if self.config.channel_pool else seeds + numbers)

    def scene_keys(self, keys: np.ndarray) -> np.ndarray:
        """The keys that scenes are drawn from: the episodes' own, or entries of the ``channel_pool``."""
        config = self.config
        if config.channel_pool is None:
            return keys
        pool = streams.branch(streams.as_keys([config.channel_seed]), f"{config.split} pool")
        return streams.at(pool, keys % np.uint64(config.channel_pool))

    def outcome(self, scene: Scene, action: Array) -> Outcome:
        """What the env's action achieves in a scene, with the errors in ``scene.errors``. Nothing advances."""
        outcome = self.measure(scene, self.decode(scene, self.actions.unpack(action) if self._discrete else action))
        for name, formula in self._formulas:
            outcome[name] = formula(outcome)
        return outcome

    def margins(self, outcome: Outcome) -> dict[str, Array]:
        """Each constraint's signed, relative margins (..., values). One that is switched off is left out."""
        axes = self._shapes.axes
        return {each.name: flat(each.margin(outcome), axes[each.key]) for each, _ in self._active}

    def judge(self, outcome: Outcome) -> Array:
        """Add each violation, ``cost`` and ``feasible`` to an outcome, and return its reward."""
        if self.constraints:
            cost = zero = zeros_like(outcome[self._objective_key])
            all_met, axes = True, self._shapes.axes
            for violation in self._inactive:
                outcome[violation] = zero
            for constraint, violation in self._active:
                shortfall, met = constraint.verdict(outcome, axes[constraint.key])
                outcome[violation], cost, all_met = shortfall, cost + shortfall, all_met & met
            outcome["cost"], outcome["feasible"] = cost, zero + all_met
        return self.reward(outcome)

    def check_batch(self, episodes: int) -> None:
        """Raise ``ValueError`` if so many episodes would not fit in memory."""
        if episodes * self.numbers_per_episode > MAX_BATCH_NUMBERS:
            raise ValueError(
                f"num_envs={episodes:,} with {self.numbers_per_episode:,} numbers an env is beyond "
                f"the limit of {MAX_BATCH_NUMBERS:,} numbers"
            )

    # Its relatives

    def changed(self, **arguments: Any) -> Self:
        """The same task with some other arguments."""
        kept = {name: getattr(self.config, name) for name in self.config.model_fields_set}
        return type(self)(self.Config.parse(kept | arguments))

    def each_constraint_alone(self) -> dict[str, Self]:
        """For each constraint, described with its threshold, the same task with no other constraint."""
        active, tasks = [constraint for constraint, _ in self._active], {}
        for kept in active:
            others = [other for other in active if other is not kept]
            ignored = (*self.config.ignored_constraints, *(other.name for other in others if not other.argument))
            arguments = {other.argument: None for other in others if other.argument}
            text = f"{kept.argument}={getattr(self.config, kept.argument)}" if kept.argument else str(kept)
            tasks[text.removesuffix(".0")] = self.changed(ignored_constraints=ignored, **arguments)
        return tasks

    def changes_from(self, stock: type[Task[Any]]) -> set[str]:
        """What makes this another problem than ``stock`` poses: overridden names, and parts that were passed in.

        An exact solver that was written for ``stock`` is right if there is none.
        """
        if not isinstance(self, stock):
            return {"class"}
        names = {name for name in dir(stock) if not name.startswith(("__", "_abc_"))} | {"__init__"}
        overridden = {
            name
            for name in names - _SAME_PROBLEM
            if inspect.getattr_static(type(self), name) is not inspect.getattr_static(stock, name)
        }
        parts = ("objective", "constraints", "ignored_constraints", *stock.part_arguments)
        own_objective = getattr(getattr(stock, "objective", None), "name", None)
        return overridden | {name for name in parts if getattr(self.config, name) not in (None, (), own_objective)}

    def _settle_lists(self) -> None:
        for name, kind in (("constraints", Constraint), ("reports", Metric)):
            items = getattr(self, name)
            if not isinstance(items, list | tuple) or not all(isinstance(each, kind) for each in items):
                raise ValueError(f"{type(self).__name__}.{name} must be a list of {kind.__name__} objects: {items!r}")
            setattr(self, name, list(items))

    def _settle_agent_arguments(self) -> None:
        """Another action is part of the problem, so a reference may not swap it for the freest stock one."""
        stating = next(each for each in type(self).__mro__ if "reference_arguments" in vars(each))
        own_action = getattr(self.config, "action_map", None) or type(self).decode is not stating.decode  # type: ignore[attr-defined]
        kept = [name for name in self.agent_arguments if not (own_action and name in self.reference_arguments)]
        self.agent_arguments = (*kept, "box_actions")

    def _settle_constraints(self) -> None:
        for group in (self.constraints, self.config.constraints):
            names = [constraint.name for constraint in group]
            if repeated := {name for name in names if names.count(name) > 1}:
                raise ValueError(f"Two constraints are named {min(repeated)!r}: give one of them another name=")
        by_name = {constraint.name: constraint for constraint in (*self.constraints, *self.config.constraints)}
        for name in self.config.ignored_constraints:
            if name not in by_name:
                raise ValueError(unknown_name("constraint", name, by_name))
            by_name[name] = replace(by_name[name], threshold=None)
        self.constraints = tuple(by_name.values())
        self._active = [(each, each.violation.name) for each in self.constraints if each.threshold is not None]
        self._inactive = [each.violation.name for each in self.constraints if each.threshold is None]

    def _settle_metrics(self) -> None:
        limited = [each.quantity for each in self.constraints if isinstance(each.quantity, Metric)]
        stated = {metric.name: metric for metric in (self.objective, *self.reports, *limited)}
        objective = self.config.objective or self.objective
        if isinstance(objective, str):
            known = {metric.name: metric for metric in self.other_objectives} | stated
            if objective not in known:
                raise ValueError(unknown_name("objective", objective, known))
            objective = known[objective]
        if objective.better is None:
            raise ValueError(f"The objective {objective.name!r} must be a Metric with better='higher' or 'lower'")
        stated[objective.name] = objective
        verdicts = [*(each.violation for each in self.constraints), COST, FEASIBLE] if self.constraints else []
        if taken := set(stated) & {metric.name for metric in (*verdicts, COST, FEASIBLE)}:
            raise ValueError(f"The name {min(taken)!r} is kept for the constraints: give the metric another one")
        self._stated = tuple(stated)
        self._formulas = [(name, metric.formula) for name, metric in stated.items() if metric.formula]
        self.metrics = {metric.name: replace(metric, formula=None) for metric in (*stated.values(), *verdicts)}
        self.info_keys = tuple(self.metrics)
        self.objective, self._objective_key = self.metrics[objective.name], objective.name
        self._gain = self.reward_scale if objective.better == "higher" else -self.reward_scale
        self._discrete = bool(self.actions.choices)

    @cached_property
    def _shapes(self) -> Shapes:
        return first_trial(self, self._stated)


class Baseline(Protocol):
    """A policy that reads the episodes themselves, where an agent sees only observations."""

    uses: str
    """What it reads beyond the observation. Tables show this."""

    def env_kwargs(self, config: Any) -> dict[str, Any]:
        """The arguments to change so that the env can express its actions. Channels stay the same."""

    def act(self, episodes: Any) -> np.ndarray:
        """Actions for the coming slot of a NumPy batch, or of ``env.unwrapped.episode``."""
