"""Where a report lists one learner with several settings, validation chooses among them, and test never does."""

from collections.abc import Sequence

import numpy as np

from radio_bench.reporting.grouping import Group, by_place, sorted_into
from radio_bench.reporting.sources import Entry


def families(rivals: Sequence[Group]) -> list[list[Group]]:
    """The rivals on one problem, with the settings of each learner together."""

    def family(group: Group) -> object:
        first, entry = group.first, group.entries[0]
        chooses = first.identity.family and first.split == "test" and not entry.shipped
        return (first.identity.family, first.problem.draws, entry.note) if chooses else group

    return list(sorted_into(rivals, family).values())


def choose_on_validation(groups: Sequence[Group]) -> tuple[list[Group], list[str]]:
    """The groups with each learner's settings in the order of their validation scores, and the best one marked."""
    ordered, remarks = [], []
    for place, rivals in by_place(groups).items():
        for variants in families(rivals):
            if len(variants) > 1 and not _rank(variants):
                remarks.append(
                    f"On {place.title()}, {', '.join(group.agent for group in variants)} are settings of one learner. "
                    'They are not ranked: to choose one, add their results with split="validation".'
                )
            ordered += variants
    return ordered, remarks


def _rank(variants: list[Group]) -> bool:
    scores = {group: np.mean([_validation_score(entry) for entry in group.entries]) for group in variants}
    if np.isnan(list(scores.values())).any():
        return False
    variants.sort(key=lambda group: -scores[group])
    for group in variants:
        group.validation_score = float(scores[group])
    variants[0].notes.append("chosen on validation")
    return True


def _validation_score(entry: Entry) -> float:
    if entry.validation:
        return entry.validation.summary["score"]
    return np.nan if entry.result.validation_score is None else entry.result.validation_score
