"""Plays a task: one episode, a NumPy batch or a torch batch."""

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from array_api_compat import is_array_api_obj

from radio_gym import streams
from radio_gym.arrays import Array, Backend, namespace, to_numpy
from radio_gym.metrics import Outcome
from radio_gym.streams import Random

if TYPE_CHECKING:
    from radio_gym.task import Task

_FLOAT32 = np.dtype(np.float32)


class Scene:
    """All that is true in the coming slot. Each entry that ``Task.draw`` returns is an attribute.

    Arrays have a row for each episode, or no such axis when one episode is played alone, so index them from the
    end: ``x[..., 0]``, ``x.sum(-1)``. To change one, assign a new array: copies of a scene share their arrays.
    """

    slot: int
    """How many slots have been played."""
    errors: Any
    """What ``Task.draw_errors`` drew for the slot being measured, or None."""

    def __init__(self, **values: Any) -> None:
        self.slot, self.errors = 0, None
        for name, value in values.items():
            setattr(self, name, value)

    def replace(self, **values: Any) -> Self:
        """A copy with some other values."""
        return type(self)(**vars(self) | values)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
        def __setattr__(self, name: str, value: Any) -> None: ...


class Draw(NamedTuple):
    """What ``Task.draw`` returned for some episodes, and their random streams as it left them."""

    arrays: dict[str, np.ndarray]
    rng: Random

    @classmethod
    def of(cls, task: Task[Any], keys: np.ndarray, turns: np.ndarray | None = None) -> Self:
        """Draw a scene for each key. ``turns`` is for ``Random.in_turn``."""
        rng = Random(task.scene_keys(keys), keys, turns=turns)
        arrays = task.draw(rng)
        if not isinstance(arrays, dict):
            raise ValueError(f"draw() must return a dict of NumPy arrays, not {type(arrays).__name__}")
        for name, values in arrays.items():
            if not isinstance(values, np.ndarray) or values.shape[:1] != keys.shape:
                raise ValueError(
                    f"draw() must return NumPy arrays with a row for each of the {len(keys)} episodes, and {name!r} is "
                    f"{type(values).__name__} of shape {np.shape(values)}. Repeat a constant with np.full"
                )
            if name in ("slot", "errors", "replace"):
                raise ValueError(f"draw() returns {name!r}, which every scene has already: choose another name")
        return cls(arrays, rng)

    def row(self, row: int) -> Self:
        """One of the episodes."""
        rows = slice(row, row + 1)
        return type(self)({name: values[rows] for name, values in self.arrays.items()}, self.rng.copy(rows))


def _detached(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _detached(each) for name, each in value.items()}
    return value.detach() if getattr(value, "requires_grad", False) else value


class Episodes:
    """Episodes of one task that advance in step. ``Task.start`` makes them.

    ``keys`` has one random key an episode, ``scene`` is the coming slot, and ``outcome`` is the last one played.
    """

    def __init__(self, task: Task[Any], draw: Draw, backend: Backend) -> None:
        self.task: Any = task
        self.keys, self.backend = draw.rng.episode_keys, backend
        self.horizon: int = task.config.horizon
        self.scene = Scene()
        self.outcome: Outcome | None = None
        self._fresh_scenes: bool = task.config.fresh_scenes
        self._judge = task.judge if task.constraints else task.reward
        self._rng = draw.rng.copy(backend=backend)
        self._error_rng = self._errors_from(self.keys) if task.has_errors else None
        self._load(draw)

    @property
    def slot(self) -> int:
        """How many slots have been played."""
        return self.scene.slot

    @property
    def done(self) -> bool:
        """Whether the last slot has been played."""
        return self.scene.slot >= self.horizon

    def observe(self) -> Array:
        """A new float32 observation."""
        observation = self.task.observe(self.scene)
        if observation.dtype is _FLOAT32:
            return observation
        xp = namespace(observation)
        return xp.astype(observation, xp.float32)

    def step(self, action: Array) -> tuple[Array, Outcome]:
        """Play a slot with a valid action. Returns the reward, and the outcome, which has every key of ``info``."""
        task, scene = self.task, self.scene
        if self._error_rng is not None:
            scene.errors = task.draw_errors(scene, self._error_rng)
        outcome = self.outcome = task.outcome(scene, action)
        reward = self._judge(outcome)
        scene.slot += 1
        task.advance(scene, outcome, self._rng)
        if self._fresh_scenes:
            self._load(Draw.of(task, streams.at(streams.branch(self.keys, "scenes"), np.array([scene.slot]))))
        return reward, outcome

    def play(self, action: Array) -> tuple[Array, Sequence[Array]]:
        """:meth:`step` as ``differentiable_episodes`` promises it: with a value for each of ``task.info_keys``."""
        reward, outcome = self.step(action)
        return reward, [outcome[key] for key in self.task.info_keys]

    def fork(
        self, sample: int | np.ndarray | None = None, rows: np.ndarray | None = None, backend: Backend | None = None
    ) -> Self:
        """A copy at the present slot, to try actions on. It meets the same channels.

        :param sample: a number, or one for each row of the copy. The copy then draws errors of its own, the same
            for the same number, and never those that these episodes are scored on.
        :param rows: the episodes to take. A row may be repeated.
        :param backend: where the copy is played.
        """
        fork = copy.copy(self)
        fork.backend = backend or self.backend
        fork.keys = self.keys if rows is None else self.keys[rows]
        fork._rng = self._rng.copy(rows, backend)
        if rows is None and fork.backend == self.backend:
            fork.scene = self.scene.replace()
        else:
            values = {name: value for name, value in vars(self.scene).items() if name != "slot"}
            fork.scene = Scene(slot=self.slot, **self._moved(values, rows, fork.backend))
            fork.outcome = self._moved(self.outcome, rows, fork.backend)
            self.task.prepare(fork.scene)
        if self._error_rng is not None and sample is None:
            fork._error_rng = self._error_rng.copy(rows, backend)
        elif self._error_rng is not None and sample is not None:
            fork._error_rng = fork._errors_from(streams.at(streams.branch(fork.keys, "samples"), np.atleast_1d(sample)))
        return fork

    def policy_rng(self) -> Random:
        """Random numbers for a baseline in the coming slot. They are independent of all that the task draws."""
        keys = streams.at(streams.branch(self.keys, "policy"), np.array([self.slot]))
        return Random(keys, backend=self.backend)

    def detach(self) -> None:
        """Cut torch's graph here, so that later slots send no gradient to earlier actions."""
        self.scene = self.scene.replace(**_detached(vars(self.scene)))
        self.outcome = _detached(self.outcome)

    def sample_errors(self, count: int) -> dict[str, Array] | None:
        """``count`` draws of the coming slot's errors, stacked on a new first axis. None of them is ever scored."""
        if self._error_rng is None:
            return None
        forks = [self.fork(sample) for sample in range(count)]
        draws: list[Any] = [self.task.draw_errors(fork.scene, fork._error_rng) for fork in forks]
        if not draws[0]:
            return None
        return {name: namespace(first).stack([each[name] for each in draws]) for name, first in draws[0].items()}

    def _load(self, draw: Draw) -> None:
        for name, values in draw.arrays.items():
            setattr(self.scene, name, self.backend.load(values))
        self.task.prepare(self.scene)

    def _errors_from(self, keys: np.ndarray) -> Random:
        return Random(streams.branch(keys, "errors"), keys, self.backend)

    def _moved(self, value: Any, rows: np.ndarray | None, backend: Backend) -> Any:
        if isinstance(value, dict):
            return {name: self._moved(each, rows, backend) for name, each in value.items()}
        if not (is_array_api_obj(value) or (self.backend.single and isinstance(value, float))):
            return value
        batch = to_numpy(value)[None] if self.backend.single else to_numpy(value)
        if batch.shape[:1] != self.keys.shape:
            return value  # a constant, which has no row an episode
        return backend.load(batch if rows is None else batch[rows])
