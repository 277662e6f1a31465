"""The problems of a report, each named by what sets it apart from the others."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from radio_bench.record import content, text
from radio_bench.reporting.sources import Entry
from radio_bench.storage import digest

_SAME_REFERENCE = 1e-3
"""Two solves of one draw agree far better than this, and two draws almost never do."""
_ALWAYS_NAMED = ("split", "model code")
_NAMED_LAST = ("reference", "data or physics")
"""With those above, what sets a problem apart without being an argument. No figure has one as its axis."""


@dataclass(eq=False)
class Place:
    """One problem, on which agents stand side by side."""

    env_id: str
    values: dict[str, Any]
    """Every argument, and each of the facts above, described."""
    changed: list[str]
    """The names among them that are not at their default."""
    swept: list[str] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    """The values in which the problems of this id differ, as readers see them."""
    names: list[str] = field(default_factory=list)
    """Enough of those to tell the problems apart."""

    def identity(self, name: str) -> str:
        """Equal where two problems have the same value."""
        return json.dumps(content(self.values[name])) if name in self.changed else "the default"

    def setting(self, without: str = "") -> str:
        """What sets it apart, as in ``num_primaries=5``."""
        return ", ".join(f"{name}={self.texts[name]}" for name in self.names if name != without)

    def title(self, without: str = "") -> str:
        """The id and the setting."""
        return ", ".join(filter(None, [self.env_id, self.setting(without)]))

    @property
    def axes(self) -> list[str]:
        """The names that a figure can run along."""
        return [name for name in self.names if name not in (*_ALWAYS_NAMED, *_NAMED_LAST)]


def places_of(entries: Sequence[Entry]) -> list[Place]:
    """The place of each entry. Entries on the same problem share one."""
    places: dict[Any, Place] = {}
    found = []
    for entry, revision in zip(entries, _revisions(entries), strict=True):
        point, problem = entry.point, entry.result.problem
        # An agent with arguments of its own may have another reference, and still stands beside its rivals.
        solver = point if entry.own_arguments else problem
        facts = {
            "split": point.split,
            "model code": point.code[:6],
            "reference": " ".join(filter(None, [solver.reference, solver.reference_code[:6]])),
            "data or physics": f"version {revision + 1}",
        }
        new = Place(point.env_id, point.arguments | facts, [*point.changed, *facts])
        found.append(place := places.setdefault((point.model, *facts.values()), new))
        place.swept = list(dict.fromkeys([*place.swept, *entry.swept]))
    for siblings in by_env(places.values()).values():
        _name(siblings)
    return found


def by_env(places: Iterable[Place]) -> dict[str, list[Place]]:
    """The distinct places of each id."""
    found: dict[str, list[Place]] = {}
    for place in dict.fromkeys(places):
        found.setdefault(place.env_id, []).append(place)
    return found


def _revisions(entries: Sequence[Entry]) -> list[int]:
    """A record misses an edit to a shipped model, and format 1 named data by its path. The reference shows both.

    It also names the difference between two readings of one file.
    """
    seen: dict[str, list[np.ndarray]] = {}
    revisions = []
    for result in (entry.result for entry in entries):
        known, values = seen.setdefault(replace(result.problem, readings={}).draws, []), result.reference_values
        revision = next((number for number, other in enumerate(known) if _agree(values, other)), len(known))
        known += [values] * (revision == len(known))
        revisions.append(revision)
    return revisions


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    """A solver may end elsewhere on a few draws on another machine."""
    first, second = first[: len(second)], second[: len(first)]
    solved = (first != 0) | (second != 0)
    return bool(2 * np.isclose(first, second, rtol=_SAME_REFERENCE, atol=0)[solved].sum() >= solved.sum())


def _name(places: list[Place]) -> None:
    def count(names: Sequence[str]) -> int:
        return len({tuple(map(place.identity, names)) for place in places})

    varying = [name for name in dict.fromkeys(name for place in places for name in place.values) if count([name]) > 1]
    swept = [name for place in places for name in place.swept]
    names = list(dict.fromkeys([*swept, *(name for name in _ALWAYS_NAMED if name in varying)]))
    for name in sorted(varying, key=lambda name: (name in _NAMED_LAST, -count([name]))):
        if count([*names, name]) > count(names):
            names.append(name)
    for name in dict.fromkeys([*names, *varying]):
        texts = distinct_texts({place.identity(name): place.values.get(name, "default") for place in places})
        for place in places:
            place.names, place.texts[name] = names, texts[place.identity(name)]


def distinct_texts(values: Mapping[str, Any]) -> dict[str, str]:
    """A text for each described value. Values that would read alike, such as two files of one name, get a mark."""
    texts = {key: text(value) for key, value in values.items()}
    plain = list(texts.values())
    return {key: f"{each} #{digest(key)[:4]}" if plain.count(each) > 1 else each for key, each in texts.items()}


def unnamed_differences(places: Sequence[Place]) -> list[str]:
    """What else changes from one of these places to another, beside what their titles say."""
    return [
        name for name in places[0].texts if name not in places[0].names and len({p.texts[name] for p in places}) > 1
    ]


def remarks_on(places: Iterable[Place], given: Collection[tuple[str, str]]) -> list[str]:
    """What the titles leave out. ``given`` holds the id and the name of each argument that users passed."""
    remarks = []
    for env_id, siblings in by_env(places).items():
        first = siblings[0]
        shared = [name for name in first.changed if (env_id, name) in given and name not in first.texts]
        settings = [f"{name}={text(first.values[name])}" for name in shared]
        if "split" not in first.texts and first.values["split"] != "test":
            settings.append(f"split={first.values['split']}")
        if settings:
            remarks.append(f"All results on {env_id} have {', '.join(settings)}.")
        if hidden := unnamed_differences(siblings):
            details = [f"{each.title()} has {', '.join(f'{n}={each.texts[n]}' for n in hidden)}" for each in siblings]
            remarks.append(f"{'; '.join(details)}.")
    return remarks
