"""Sorts results into groups, each of which holds the repeats of one experiment."""

import json
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from radio_bench.record import content, text
from radio_bench.reporting.labels import titles
from radio_bench.reporting.places import Place, distinct_texts, places_of, remarks_on
from radio_bench.reporting.sources import Entry
from radio_bench.results import BOUND, Result
from radio_bench.training.runs import Run


@dataclass(eq=False)
class Group:
    """One agent on one problem, once for each training seed."""

    place: Place
    agent: str
    entries: list[Entry]
    notes: list[str] = field(default_factory=list)
    validation_score: float | None = None
    """Set where it is one of several settings of a learner."""

    @property
    def results(self) -> list[Result]:
        """In the order of their seeds."""
        return [entry.result for entry in self.entries]

    @property
    def first(self) -> Result:
        """For all that the repeats share."""
        return self.entries[0].result

    @cached_property
    def by_seed(self) -> dict[str, np.ndarray]:
        """Each figure of ``Result.summary``, with a value for each seed."""
        summaries = [result.summary for result in self.results]
        return {name: np.array([each.get(name, math.nan) for each in summaries]) for name in summaries[0]}

    @property
    def titles(self) -> dict[str, str]:
        """The titles of its problem's arguments."""
        return titles(self.entries[0].point)

    @property
    def is_bound(self) -> bool:
        """Whether it is computed, and no policy."""
        return self.first.uses == BOUND

    @property
    def runs(self) -> list[Run]:
        """The run behind each result, if all have one."""
        runs = [entry.run for entry in self.entries if entry.run]
        return runs if len(runs) == len(self.entries) else []


def sorted_into[T, KeyT: Hashable](items: Iterable[T], key: Callable[[T], KeyT]) -> dict[KeyT, list[T]]:
    """The items under their keys, each in the order of first appearance."""
    found: dict[KeyT, list[T]] = {}
    for item in items:
        found.setdefault(key(item), []).append(item)
    return found


def by_place(groups: Iterable[Group]) -> dict[Place, list[Group]]:
    """The rivals on each problem."""
    return sorted_into(groups, lambda group: group.place)


def groups_of(entries: Sequence[Entry]) -> tuple[list[Group], list[str]]:
    """The groups, problem by problem, and what a reader must know of them."""
    remarks: list[str] = []
    _lend_validation(entries)
    placed = list(zip(places_of(entries), _on_common_episodes(entries, remarks), strict=True))
    groups = [
        _group(pairs[0][0], repeats)
        for pairs in sorted_into(placed, lambda pair: (pair[0], _experiment(pair[1]))).values()
        for repeats in _repeats([entry for _, entry in pairs], remarks)
    ]
    groups = _with_tightest_bounds(groups, remarks)
    for namesakes in sorted_into(groups, lambda group: (group.place.env_id, group.agent)).values():
        _tell_apart(namesakes)
    given = {
        (each.result.env_id, name) for each in entries if not each.own_arguments for name in each.result.env_kwargs
    }
    remarks += remarks_on([group.place for group in groups], given)
    remarks += [
        f"{place.title()} has no scores: {why}."
        for place, rivals in by_place(groups).items()
        if all(whys := [result.out_of_reach for group in rivals for result in group.results]) and (why := whys[0])
    ]
    return [group for rivals in by_place(groups).values() for group in rivals], remarks


def _lend_validation(entries: Sequence[Entry]) -> None:
    """A result on the validation split also serves the same agent's result on test."""

    def key(result: Result) -> Any:
        return result.problem.model, result.identity.recipe, result.identity.weights, result.seed

    known = {key(entry.result): entry.result for entry in entries if entry.result.split == "validation"}
    for entry in entries:
        entry.validation = entry.validation or known.get(key(entry.result))


def _on_common_episodes(entries: Sequence[Entry], remarks: list[str]) -> list[Entry]:
    """Rivals and neighbouring points must cover the same draws."""
    fewest = {}
    for key, alike in sorted_into(entries, lambda entry: (entry.result.env_id, entry.result.split)).items():
        counts = {len(entry.result.episodes) for entry in alike}
        fewest[key] = min(counts)
        if len(counts) > 1:
            remarks.append(
                f"On {key[0]}, only the first {min(counts):,} {key[1]} episodes count, which all agents played."
            )
    return [replace(each, result=each.result.first(fewest[each.result.env_id, each.result.split])) for each in entries]


def _experiment(entry: Entry) -> Hashable:
    result = entry.result
    own = json.dumps({name: content(value) for name, value in entry.own_arguments.items()}, sort_keys=True)
    return result.agent, result.identity.recipe, own, result.uses, result.finished or result.timesteps


def _repeats(entries: list[Entry], remarks: list[str]) -> list[list[Entry]]:
    """Split the results of one experiment where they cannot be repeats of each other."""
    distinct: list[Entry] = []
    for entry in sorted(entries, key=lambda entry: (entry.result.seed or 0, entry.run is None)):
        if any(_same(entry.result, other.result) for other in distinct):
            remarks.append(
                f"A result of {entry.result.agent} on {entry.result.env_id} was given twice, and counts once."
            )
        else:
            distinct.append(entry)
    if not _clash(distinct):
        return [distinct]
    by_steps = list(sorted_into(distinct, lambda entry: entry.result.timesteps).values())
    if not any(map(_clash, by_steps)):
        return by_steps
    if (first := distinct[0].result).identity.named:
        raise ValueError(
            f"Two results for {first.agent!r} on {first.env_id} share a seed but differ, so they are not repeats of "
            "one experiment. Give them different names"
        )
    return [[entry] for entry in distinct]


def _same(first: Result, second: Result) -> bool:
    weights = first.identity.weights
    return (first.seed, first.problem.key) == (second.seed, second.problem.key) and (
        bool(weights and weights == second.identity.weights) or first.episodes.equals(second.episodes)
    )


def _clash(entries: Sequence[Entry]) -> bool:
    """Repeats have different seeds. Without seeds, only a name that the user gave says that they are repeats."""
    seeds = [each.result.seed for each in entries if each.result.seed is not None or not each.result.identity.named]
    return len(set(seeds)) < len(seeds) or (None in seeds and len(entries) > 1)


def _group(place: Place, entries: list[Entry]) -> Group:
    own = [f"{name}={text(value)}" for name, value in entries[0].own_arguments.items()]
    return Group(
        place, entries[0].result.agent, entries, [*entries[0].result.notes, *own, *filter(None, [entries[0].note])]
    )


def _with_tightest_bounds(groups: list[Group], remarks: list[str]) -> list[Group]:
    """Of several bounds on one problem, only the tightest says anything."""

    def looseness(group: Group) -> float:
        first = group.first
        return (-1 if first.metrics[first.objective].better == "lower" else 1) * group.by_seed[first.objective].mean()

    bounds = sorted_into(
        (each for each in groups if each.is_bound), lambda each: (each.place, each.first.problem.draws)
    )
    contests = {min(rivals, key=looseness): rivals for rivals in bounds.values() if len(rivals) > 1}
    for env_id, winners in sorted_into(contests, lambda group: group.place.env_id).items():
        names = dict.fromkeys(group.agent for winner in winners for group in contests[winner])
        remarks.append(f"On {env_id}, only the tightest of the bounds {', '.join(names)} is shown.")
        # Along a sweep they make one line, which needs one name.
        for group in winners if len({each.agent for each in winners}) > 1 else ():
            group.notes.append(group.agent)
            group.agent = "tightest bound"
    losers = {group for winner, rivals in contests.items() for group in rivals if group is not winner}
    return [group for group in groups if group not in losers]


def _tell_apart(groups: list[Group]) -> None:
    """Add to a name that several agents share the settings in which they differ, or else a number."""
    unnamed = {each.first.identity.recipe for each in groups if each.first.identity.is_anonymous}
    if len(by_place(groups)) == len(groups) and len(unnamed) < 2:
        return
    settings = [_settings(group) for group in groups]
    labels: list[list[str]] = [[] for _ in groups]
    for name in sorted({name for each in settings for name in each}, key=lambda name: (name != "policy", name)):
        keys = [json.dumps(content(each.get(name))) for each in settings]
        if _count(groups, labels, keys) > _count(groups, labels):
            texts = distinct_texts({key: each.get(name) for key, each in zip(keys, settings, strict=True)})
            labels = [[*label, f"{name}={texts[key]}"] for label, key in zip(labels, keys, strict=True)]
    for group, label in zip(groups, labels, strict=True):
        group.agent += f" ({', '.join(label)})" * bool(label)
    for alike in sorted_into(groups, lambda group: group.agent).values():
        agents = _same_across_places(alike)
        for number, members in enumerate(agents if len(agents) > 1 else (), 1):
            for group in members:
                group.agent += f" #{number}"


def _settings(group: Group) -> dict[str, Any]:
    first = group.first
    return (
        first.identity.settings
        | group.entries[0].own_arguments
        | ({"trained steps": first.timesteps} if first.timesteps else {})
    )


def _count(groups: Sequence[Group], labels: Sequence[list[str]], keys: Sequence[str] = ()) -> int:
    """How many of the groups these labels and keys would tell apart."""
    rows = zip(groups, labels, keys or [""] * len(groups), strict=True)
    return len({(group.place, *label, key) for group, label, key in rows})


def _same_across_places(groups: list[Group]) -> list[list[Group]]:
    """Which of these namesakes are one agent on several problems."""

    def recipe(group: Group) -> str:
        return group.first.identity.recipe if group.first.identity.is_anonymous else ""

    agents: dict[tuple[str, int], list[Group]] = {}
    for (_, key), rivals in sorted_into(groups, lambda group: (group.place, recipe(group))).items():
        for position, group in enumerate(rivals):
            agents.setdefault((key, position), []).append(group)
    return list(agents.values())
