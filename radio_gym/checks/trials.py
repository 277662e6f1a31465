"""Plays trial episodes, and notes every number that they show."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import is_array_api_obj

from radio_gym import streams
from radio_gym.arrays import BATCH, Backend, to_numpy
from radio_gym.task import Task

SEEDS = range(7)
"""Few tasks have an axis of this length, so a batch that is mistaken for one fails loudly."""
FEW_SLOTS = 8
_TOLERANCE = 1e-5
"""Relative to the largest value of an array. It allows for float32."""


class Note(NamedTuple):
    """Some values, with a row an episode, and where they came from."""

    method: str
    name: str
    slot: int
    values: np.ndarray

    def __str__(self) -> str:
        return f"{self.name} from {self.method}(), in slot {self.slot},"


def random_plans(task: Task[Any], episodes: int = len(SEEDS), slots: int = FEW_SLOTS) -> np.ndarray:
    """Actions (slots, episodes, size) inside (−1, 1), the same on every call."""
    shape = (min(slots, task.config.horizon), episodes, task.action_size)
    return np.random.default_rng(0).uniform(-0.99, 0.99, shape)


def extreme_plans(task: Task[Any], episodes: int = len(SEEDS), slots: int = FEW_SLOTS) -> np.ndarray:
    """Corners of the box. The first three episodes take −1, 0 and 1 throughout."""
    plans = np.sign(random_plans(task, episodes, slots))
    plans[:, :3] = np.array([-1, 0, 1])[:episodes, None]
    return plans


def notes(task: Task[Any], seeds: Sequence[int], plans: np.ndarray, backend: Backend = BATCH) -> Iterator[Note]:
    """All that the episodes show under the ``plans``, in the order in which the task computes it."""

    def noted(method: str, entries: dict[str, Any], slot: int) -> Iterator[Note]:
        for name, value in entries.items():
            if is_array_api_obj(value) or isinstance(value, float):
                values = np.array(to_numpy(value))
                yield Note(method, name, slot, values[None] if backend.single else values)

    def scene_entries() -> dict[str, Any]:
        return {f"scene.{name}": value for name, value in vars(episodes.scene).items()}

    episodes = task.start(streams.as_keys(seeds), backend=backend)
    yield from noted("draw", scene_entries(), 0)
    for slot, plan in enumerate(plans):
        yield from noted("observe", {"the observation": episodes.observe()}, slot)
        before = scene_entries()
        reward, outcome = episodes.step(backend.load(task.actions.from_box(plan)))
        yield from noted(
            "draw_errors", {repr(name): each for name, each in (episodes.scene.errors or {}).items()}, slot
        )
        yield from noted("measure", {repr(name): each for name, each in outcome.items()}, slot)
        yield from noted("reward", {"the reward": reward}, slot)
        changed = {name: value for name, value in scene_entries().items() if value is not before.get(name)}
        yield from noted("advance", changed, slot)
    yield from noted("observe", {"the observation": episodes.observe()}, len(plans))


def alike(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two arrays are equal but for rounding."""
    if first.shape != second.shape or first.dtype.kind not in "fc":
        return np.array_equal(first, second)
    size = abs(first[np.isfinite(first)]).max(initial=0)
    return np.allclose(first, second, rtol=0, atol=_TOLERANCE * size, equal_nan=True)


def first_difference(whole: Sequence[Note], part: Iterator[Note], rows: slice = slice(None)) -> Note | None:
    """The first note of ``part`` that is unlike those ``rows`` of its namesake in ``whole``."""
    known = {note[:3]: note.values for note in whole}
    for note in part:
        # A constant that all episodes share has no rows to compare.
        has_rows = note[:3] in known and known[note[:3]].shape[:1] == (len(SEEDS),)
        if has_rows and not alike(known[note[:3]][rows], note.values):
            return note
    return None
