"""The table of scores that fits one column of a paper."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from radio_bench.reporting import labels, tables, units
from radio_bench.reporting.choosing import families
from radio_bench.reporting.grouping import Group, by_place, sorted_into
from radio_bench.reporting.shown import labelled, number

_INTERVAL = "± gives the 95% interval over seeds."
_BOLD = "Bold: ahead of every rival at the 95% level. The reference, optima and bounds are no rivals."


def compact_tables(groups: Sequence[Group], comparisons: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, str]]:
    """A table for each id and objective, with the remark that stands under it."""
    ahead = _clearly_ahead(comparisons)
    leaders = {_leader(rivals, ahead) for rivals in by_place(groups).values()}
    kinds = sorted_into(groups, lambda each: (each.place.env_id, each.first.objective, bool(each.first.reference)))
    for members in kinds.values():
        scores, first = tables.scores(members), members[0].first
        score, objective = labels.metric(first, "score"), labels.metric(first, None)
        shown = {
            score.heading("%" * bool(first.reference)): [_with_half_width(row) for row in scores.to_dict("records")]
        }
        if "feasible" in first.metrics:
            unit = units.with_prefix(objective.unit, scores[objective.name].abs().max())
            shown[objective.heading(unit.symbol)] = [
                number(each, "#.4g") for each in unit.convert(scores[objective.name])
            ]
            if (scores["feasible"] < 1).any():
                shown["Feasible (%)"] = [number(each, ".1f", 100) for each in scores["feasible"]]
        shown |= {"Best": ["yes" * (group in leaders) for group in members], "Notes": list(scores["notes"])}
        table = labelled(scores, pd.DataFrame(shown))
        yield table, " ".join([_INTERVAL] * bool(scores["score_low"].notna().any()) + [_BOLD] * ("Best" in table))


def _with_half_width(row: Any) -> str:
    form, scale = (".1f", 100) if row["reference"] else (".4g", 1)
    half = row["score_high"] - row["score"]
    return number(row["score"], form, scale) + ("" if math.isnan(half) else f" ± {number(half, form, scale)}")


def _clearly_ahead(comparisons: pd.DataFrame) -> set[tuple[str, ...]]:
    """The id, the setting, the winner and the loser of each comparison that other seeds would bear out."""
    rows = [row for row in comparisons.itertuples() if not row.one_seed]
    return {(row.env, row.setting, row.agent, row.against) for row in rows if row.difference_low > 0} | {
        (row.env, row.setting, row.against, row.agent) for row in rows if row.difference_high < 0
    }


def _leader(rivals: Sequence[Group], ahead: set[tuple[str, ...]]) -> Group | None:
    """Of a learner's settings, only the one that validation chose may lead."""
    chosen = [each[:1] if each[0].validation_score is not None else each for each in families(rivals)]
    contenders = [group for each in chosen for group in each if not _is_yardstick(group)]
    problem = rivals[0].place.env_id, rivals[0].place.setting()
    for group in contenders if len(contenders) > 1 else ():
        if all((*problem, group.agent, other.agent) in ahead for other in contenders if other is not group):
            return group
    return None


def _is_yardstick(group: Group) -> bool:
    """What is there to be measured against, and would always be best."""
    first = group.first
    name = first.identity.kind if first.identity.origin == "baseline" else None
    is_reference = name == first.reference.rpartition("-")[0]
    return is_reference or "optimum" in (name or "") or group.is_bound or "future" in first.uses
