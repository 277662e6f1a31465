"""From what a user passes as results to the lines of a figure."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from radio_bench.record import content, described, text
from radio_bench.reporting import labels
from radio_bench.reporting.choosing import choose_on_validation
from radio_bench.reporting.grouping import Group, by_place, groups_of, sorted_into
from radio_bench.reporting.labels import Quantity
from radio_bench.reporting.places import Place
from radio_bench.reporting.plots.looks import DASHES
from radio_bench.reporting.sources import as_sources, read_sources
from radio_gym.settings import unknown_name

type Where = Mapping[str, Any] | None
"""Keeps the results with these values of arguments, and with this ``"env"`` and these names of ``"agent"``."""


@dataclass(frozen=True)
class Series:
    """One line: an agent, at one setting or along one argument."""

    agent: str
    setting: str
    """What else tells it from the other lines of that agent."""
    variant: int
    groups: list[Group]

    @property
    def name(self) -> str:
        """What the legend calls it."""
        return ", ".join(filter(None, [self.agent, self.setting]))


def select(results: Any, where: Where) -> list[Group]:
    """The groups of a figure, from anything that ``report`` takes."""
    groups = as_sources(results)
    if not (groups and all(isinstance(each, Group) for each in groups)):
        groups = choose_on_validation(groups_of(read_sources(groups, with_leaderboard=False)[0])[0])[0]
    for name, wanted in (where or {}).items():
        found = {group: _facts(group) for group in groups}
        if not any(name in facts for facts in found.values()):
            raise ValueError(unknown_name("argument in where", name, found[groups[0]]))
        accepted = wanted if name == "agent" and isinstance(wanted, list | tuple) else [wanted]
        matches = [
            [group for group in groups if name in found[group] and _is(found[group][name], each)] for each in accepted
        ]
        if not (accepted and all(matches)):
            there = dict.fromkeys(text(facts[name]) for facts in found.values() if name in facts)
            raise ValueError(f"Not all of {name}={wanted!r} is among the results, which have {', '.join(there)}")
        groups = [group for each in matches for group in each]
    return groups


def _facts(group: Group) -> dict[str, Any]:
    return group.place.values | {"env": group.place.env_id, "agent": group.agent}


def _is(value: Any, wanted: Any) -> bool:
    return content(value) == content(described(wanted)) or text(value) == wanted


def remark(options: Mapping[str, Any], said: str) -> None:
    """Tell a figure's reader something: in the list of the option ``remarks``, or else as a warning."""
    if "remarks" in options:
        options["remarks"].append(said)
    else:
        warnings.warn(said, stacklevel=3)


def common_metric(
    groups: Sequence[Group], name: str | None, options: Mapping[str, Any]
) -> tuple[Quantity, list[Group]]:
    """A metric, and the groups that have it. A bound, for one, has little but the objective."""
    having = [group for group in groups if name is None or name in labels.metric_names(group.first)]
    found = {labels.metric(group.first, name) for group in having or groups}
    if len(found) > 1:
        kinds = " and ".join(sorted(each.heading() for each in found))
        raise ValueError(f"These results cannot share an axis: they have {kinds}. Choose some of them with where=")
    if lacking := dict.fromkeys(each.agent for each in set(groups) - set(having) if not each.is_bound):
        remark(options, f"Figures of {name} leave out {', '.join(sorted(lacking))}, whose results do not have it.")
    return found.pop(), having


def swept_arguments(groups: Sequence[Group]) -> list[str]:
    """The arguments that a figure of these groups can run along."""
    places = list(by_place(groups))
    names = dict.fromkeys(name for place in places for name in place.axes)
    return [name for name in names if len({place.texts[name] for place in places if name in place.texts}) > 1]


def swept_argument(groups: Sequence[Group], name: str | None) -> Quantity:
    """The argument that the user named, or else the only one that was swept."""
    if name is None:
        if len(swept := swept_arguments(groups)) != 1:
            found = f"differ in {' and '.join(swept)}: choose one with along=" if swept else "differ in no argument"
            raise ValueError(f"A sweep runs along one argument, and these results {found}")
        name = swept[0]
    for place in by_place(groups):
        if name not in place.values:
            raise ValueError(unknown_name(f"argument of {place.env_id}", name, place.values))
    return labels.argument(name, {key: each for group in groups for key, each in group.titles.items()})


def series_of(groups: Sequence[Group], along: str = "", with_dashes: bool = True) -> list[Series]:
    """A series for each agent and setting, with one group for each value of the argument ``along``."""
    places = list(by_place(groups))
    names = _telling_apart(places, along)
    several_ids = len({place.env_id for place in places}) > 1

    def setting(group: Group) -> str:
        values = [labels.assignment(name, group.titles, group.place) for name in names if name in group.place.texts]
        return ", ".join([group.place.env_id] * several_ids + values)

    found = sorted_into(groups, lambda group: (group.agent, setting(group)))
    settings = list(dict.fromkeys(each for _, each in found))
    if with_dashes and len(settings) > len(DASHES):
        raise ValueError(
            f"These results have {len(settings)} settings, and a figure tells {len(DASHES)} apart. "
            f"Choose some by {' or '.join(['env'] * several_ids + names)}, with where="
        )
    return [Series(agent, each, settings.index(each), members) for (agent, each), members in found.items()]


def _telling_apart(places: Sequence[Place], along: str) -> list[str]:
    def count(names: Sequence[str]) -> int:
        return len({(place.env_id, *map(place.texts.get, [along, *names])) for place in places})

    names: list[str] = []
    for name in dict.fromkeys(name for place in places for name in place.names):
        if count([*names, name]) > count(names):
            names.append(name)
    return names
