"""The tables that say what was simulated, and how each learner was set."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from radio_bench.record import text
from radio_bench.reporting import labels, units
from radio_bench.reporting.grouping import Group, sorted_into

_NO_SETTING = ("code", "weights", "trained on", "checkpoints", "stats_window_size", "trained steps")
"""What an agent's record holds beside the settings that a paper states."""


def simulation(groups: Sequence[Group]) -> pd.DataFrame:
    """For each id, the arguments that have an effect. A swept one has all its values."""
    rows = []
    for env_id, members in sorted_into(groups, lambda group: group.place.env_id).items():
        points = [group.entries[0].point for group in members]
        titles = {name: title for group in members for name, title in group.titles.items()}
        changed = {name for point in points for name in point.changed}
        for name in dict.fromkeys(name for point in points for name in point.arguments):
            values = [point.arguments[name] for point in points if name in point.arguments]
            is_off = all(value is None or value is False or value == [] for value in values)
            if name in changed or (not is_off and (name in titles or not titles)):
                quantity = labels.argument(name, titles)
                rows.append((env_id, quantity.label, _listed(values, quantity.unit)))
        for split, scored in sorted_into(members, lambda group: group.first.split).items():
            rows.append((env_id, f"{split.capitalize()} episodes", f"{len(scored[0].first.episodes):,}"))
        if seeds := [len(group.entries) for group in members if group.first.seed is not None]:
            rows.append((env_id, "Seeds", _listed(seeds)))
    return pd.DataFrame(rows, columns=["Env", "Parameter", "Value"])


def learners(groups: Sequence[Group]) -> pd.DataFrame:
    """Each learner's settings, under the names that its constructor has for them."""
    rows = []
    trained = [group for group in groups if group.first.identity.origin == "learner"]
    for (env_id, agent), members in sorted_into(trained, lambda group: (group.place.env_id, group.agent)).items():
        settings = [group.first.identity.settings for group in members]
        for name in dict.fromkeys(name for each in settings for name in each if name not in _NO_SETTING):
            if values := [each[name] for each in settings if each.get(name) is not None]:
                rows.append((env_id, agent, name, _listed(values)))
    return pd.DataFrame(rows, columns=["Env", "Learner", "Parameter", "Value"])


def _listed(values: Iterable[Any], unit: str = "") -> str:
    """Described values, each once, and then their unit."""
    values = list(values)
    if numbers := sorted(value for value in values if type(value) in (int, float)):
        unit, convert = units.with_prefix(unit, max(map(abs, numbers)))
        values = [*map(convert, numbers), *(value for value in values if type(value) not in (int, float))]
    texts = dict.fromkeys(text(value) for value in values if value is not None)
    listed = " ".join(filter(None, [", ".join(texts), unit * bool(texts)]))
    return re.sub(r"(?<![\w.])-(?=\d)", "−", ", ".join(filter(None, [listed, "none" * (None in values)])))
