"""The checks that only play the task on NumPy."""

import warnings
from typing import Any

import numpy as np

from radio_gym import streams
from radio_gym.arrays import SINGLE
from radio_gym.checks.mistakes import TaskError, explained
from radio_gym.checks.trials import SEEDS, Note, alike, extreme_plans, first_difference, notes, random_plans
from radio_gym.task import Task

FROM_THE_END = (
    "Arrays have a first axis of episodes in a batch, and none in a single episode. So count axes from the end: "
    "x[..., 0], x.sum(-1), x[..., None] and x.mT, not x[0], x.sum(), x[:, None] or x.T. In place of if, "
    "use namespace(x).where"
)
_MANY_EPISODES, _MANY_SLOTS = 256, 1000
_NUMBERS_AT_ONCE = 20_000_000
_LEARNABLE = (1e-3, 1e4)
"""Networks learn little from observations or rewards whose largest size lies outside this range."""


def check_randomness(task: Task[Any]) -> None:
    """The same seed and actions give the same episode."""
    plans = random_plans(task)
    with explained("A batch of episodes cannot be played", FROM_THE_END):
        note = first_difference(list(notes(task, SEEDS, plans)), notes(task, SEEDS, plans))
    if note:
        raise TaskError(
            f"{note} differs between two plays of the same seed",
            "Take all randomness from the rng of draw(), draw_errors() or advance(), never from np.random or "
            "torch. Keep whatever changes during an episode in the scene, not in self",
        )


def check_batch(task: Task[Any]) -> None:
    """An episode is the same alone as in a batch."""
    plans = random_plans(task)
    batch = list(notes(task, SEEDS, plans))
    for row in (1, len(SEEDS) - 1):
        rows = slice(row, row + 1)
        with explained("A single episode cannot be played", FROM_THE_END):
            note = first_difference(batch, notes(task, SEEDS[rows], plans[:, rows], SINGLE), rows)
        if note:
            from_rng = "Draw each episode's row from rng alone, as in rng.normal(3), and mix no rows. "
            raise TaskError(
                f"{note} differs between a batch and a single episode",
                from_rng * (note.method == "draw") + FROM_THE_END,
            )


def check_state(task: Task[Any]) -> None:
    """Only ``advance`` changes the scene, and it assigns new arrays."""
    episodes = task.start(streams.as_keys(SEEDS))
    for plan in random_plans(task):
        scene, action = episodes.scene, task.actions.from_box(plan)
        held = {name: value for name, value in vars(scene).items() if isinstance(value, np.ndarray)}
        copies = {name: value.copy() for name, value in held.items()}
        scene.errors = {name: each[0] for name, each in (episodes.sample_errors(1) or {}).items()} or None
        task.observe(scene), task.outcome(scene, action)
        if assigned := [name for name, value in held.items() if getattr(scene, name) is not value]:
            raise TaskError(
                f"observe(), decode() or measure() assigns scene.{assigned[0]}",
                "These may be called many times for one slot. Return the new value from measure(), and assign it "
                f'in advance(): scene.{assigned[0]} = outcome["{assigned[0]}"]',
            )
        outcome = episodes.step(action)[1]
        if task.advance(scene.replace(), outcome, episodes.policy_rng()) is not None:  # type: ignore[func-returns-value]
            raise TaskError(
                "advance() returns a value, which nothing reads", "Assign to the scene, as in scene.queue = x"
            )
        if written := [name for name, value in held.items() if not alike(copies[name], value)]:
            raise TaskError(
                f"scene.{written[0]} is changed in place",
                f"Copies of a scene share their arrays. In advance(), write scene.{written[0]} = scene.{written[0]} "
                "+ x, not += x or [...] = x",
            )


def check_seeds(task: Task[Any]) -> None:
    """Other seeds and other splits give other episodes."""
    if task.config.seen_channels or task.config.channel_pool:
        return
    plans = random_plans(task)
    other_split = task.changed(split="validation" if task.config.split == "test" else "test")
    played = list(notes(task, SEEDS, plans))
    for what, other, seeds in (("seed", task, [len(SEEDS) + each for each in SEEDS]), ("split", other_split, SEEDS)):
        if not first_difference(played, notes(other, seeds, plans)):
            raise TaskError(
                f"Every {what} gives the same episodes, so a test score would say nothing about new ones",
                "Draw the scenes from rng, and give each config.split stored rows of its own. If the episodes are "
                "meant to be the same, give the Config a property seen_channels that returns True",
            )


def check_values(task: Task[Any]) -> None:
    """All is finite, observations keep their bounds, and the action matters."""
    count = max(min(_MANY_EPISODES, _NUMBERS_AT_ONCE // task.numbers_per_episode), len(SEEDS))
    slots = max(min(_MANY_SLOTS, _NUMBERS_AT_ONCE // (count * task.action_size)), 1)
    shown = {"the observation", "the reward", *map(repr, task.info_keys)}
    largest, returns = {"observe": 0.0, "reward": 0.0}, []
    for kind, plans in (("random actions", random_plans), ("actions of -1, 0 or 1", extreme_plans)):
        returns.append(np.zeros(count))
        for note in notes(task, range(count), plans(task, count, slots)):
            if note.name in shown and not np.isfinite(note.values).all():
                raise TaskError(
                    f"{note} holds NaN or infinity under {kind}",
                    "Add a small number, such as 1e-30, to whatever may be zero under a division or a logarithm",
                )
            if note.method == "observe":
                _check_bounds(task, note)
            if note.method == "reward":
                returns[-1] += note.values
            if note.method in largest:
                largest[note.method] = max(largest[note.method], abs(note.values).max())
    if np.array_equal(returns[0], returns[1]):
        raise TaskError("The reward is the same whatever the action", "Let measure() depend on its decision")
    for method, remedy in (("observe", "scale it, or show it in decibels"), ("reward", "set reward_scale")):
        if not _LEARNABLE[0] <= largest[method] <= _LEARNABLE[1]:
            text = f"The largest value from {method}() is {largest[method]:.2g}. Networks need about 1: {remedy}"
            warnings.warn(text, stacklevel=3)


def _check_bounds(task: Task[Any], note: Note) -> None:
    low, high = task.observation_limits
    if len(outside := np.argwhere((note.values < low) | (note.values > high))):
        row, entry = outside[0]
        raise TaskError(
            f"Entry {entry} of {note} is {note.values[row, entry]:.3g}, outside its bounds of {low[entry]:.3g} "
            f"to {high[entry]:.3g}",
            "Scale it to about 1 and clip it, or set observation_bounds = (low, high)",
        )
