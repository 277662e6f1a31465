"""Which figures a report holds. The public plotting functions draw them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from radio_bench.reporting import labels
from radio_bench.reporting.grouping import Group, by_place, sorted_into
from radio_bench.reporting.places import unnamed_differences
from radio_bench.reporting.plots.distributions import plot_actions, plot_cdf, plot_outage
from radio_bench.reporting.plots.episodes import plot_beams, plot_episode
from radio_bench.reporting.plots.learning import plot_curves
from radio_bench.reporting.plots.ranking import plot_scores
from radio_bench.reporting.plots.sweeps import plot_sweep, plot_tradeoff
from radio_bench.results import Result
from radio_gym.settings import unknown_name

_OF_ANY_EPISODE = {"action", "reward"}
_FORMS = {
    "sweep": ((2,), "sweep:METRIC,ARGUMENT"),
    "tradeoff": ((1, 2, 3), "tradeoff:X,Y or tradeoff:X,Y,ARGUMENT"),
    "cdf": ((0, 1), "cdf:METRIC"),
    "outage": ((0, 1, 2), "outage:METRIC or outage:METRIC,THRESHOLD"),
    "episode": (range(9), "episode:METRIC,METRIC, with at most 8"),
    "beams": ((0,), "beams"),
    "actions": ((0,), "actions"),
}
"""The kinds of figure that ``show`` takes beside metrics: how many values may follow the colon, and how to write it."""


@dataclass(frozen=True)
class Request:
    """One entry of ``show``."""

    kind: str
    """Empty for a plain metric."""
    metrics: tuple[str, ...] = ()
    threshold: float | None = None
    along: str = ""
    """With an argument, one figure holds the whole grid, and each value of the others has a line."""

    @property
    def metric(self) -> str | None:
        """For a figure of one metric. None stands for the objective."""
        return self.metrics[0] if self.metrics else None

    def suits(self, groups: Sequence[Group]) -> bool:
        """Whether one of the groups has all that it names."""
        extra = _OF_ANY_EPISODE if self.kind == "episode" else set()
        return any(set(self.metrics) <= {*labels.metric_names(group.first), *extra} for group in groups)

    def words(self, groups: Sequence[Group]) -> list[str]:
        """The labels of its metrics, or that of the objective."""
        first = next(group.first for group in groups if self.suits([group]))
        return [labels.metric(first, name).label for name in self.metrics or [None]]


@dataclass(frozen=True)
class Plan:
    """A figure that is yet to be drawn."""

    name: str
    title: str
    request: Request
    draw: Callable[..., Any]
    """It takes the options of a plotting function, and returns the axes."""


def requests(show: Sequence[str], groups: Sequence[Group]) -> list[Request]:
    """The entries of ``show``, checked."""
    known = {name for group in groups for name in labels.metric_names(group.first)}
    swept = {name for group in groups for name in group.place.axes}
    return [Request("", (each,)) if each in known else _request(each, known, swept) for each in dict.fromkeys(show)]


def _request(entry: str, metrics: set[str], swept: set[str]) -> Request:
    kind, _, rest = entry.partition(":")
    if kind not in _FORMS:
        raise ValueError(unknown_name("figure to show", kind, [*metrics, *_FORMS]))
    values, (counts, form), threshold, along = (
        [each.strip() for each in rest.split(",") if rest],
        _FORMS[kind],
        None,
        "",
    )
    if len(values) not in counts:
        raise ValueError(f"Cannot show {entry!r}: write {form}")
    if (kind, len(values)) == ("outage", 2):
        try:
            threshold = float(values.pop())
        except ValueError:
            raise ValueError(f"Cannot show {entry!r}: the threshold must be a number") from None
    if (kind, len(values)) in (("sweep", 2), ("tradeoff", 3)) and (along := values.pop()) not in swept:
        raise ValueError(unknown_name("swept argument", along, swept))
    for name in set(values) - metrics - (_OF_ANY_EPISODE if kind == "episode" else set()):
        raise ValueError(unknown_name("metric", name, metrics))
    return Request(kind, tuple(values), threshold, along)


def plans(groups: Sequence[Group], asked: Sequence[Request] | None) -> Iterator[Plan]:
    """The figures of each problem, and then those of each sweep. ``asked`` is None for the default."""
    counts: Counter[str] = Counter()
    slices = _slices(groups)
    in_slices = {group for members in slices.values() for group in members}
    for rivals in by_place(groups).values():
        wanted = [Request("", ("score",))] if asked is None else asked
        yield from _numbered(_of_a_problem(rivals, wanted, rivals[0] in in_slices), counts)
    for (along, title, *_), members in slices.items():
        wanted = _usual(members[0].first) if asked is None else [each for each in asked if not each.along]
        yield from _numbered(_of_a_sweep(members, wanted, along, title), counts)
    for (along, title, *_), members in _slices(groups, whole_grid=True).items():
        yield from _numbered(
            _of_a_sweep(members, [each for each in asked or () if each.along == along], along, title), counts
        )


def _numbered(found: Iterator[tuple[str, Request, str, Any]], counts: Counter[str]) -> Iterator[Plan]:
    """The first figure of a kind here takes the next number, and the others add their metrics to that name."""
    taken: dict[str, set[str]] = {}
    for kind, request, title, draw in found:
        counts[kind] += kind not in taken
        ending = [*request.metrics, *[f"{request.threshold}"] * (request.threshold is not None)] * (kind in taken)
        name = re.sub(r"[^A-Za-z0-9_]", "-", "-".join([kind, str(counts[kind]), *ending]))  # it may be any text
        while name in taken.setdefault(kind, set()):
            name += "-again"
        taken[kind].add(name)
        yield Plan(name, title, request, draw)


def _usual(result: Result) -> list[Request]:
    is_task, minimised = "feasible" in result.metrics, result.metrics[result.objective].better == "lower"
    # A cost is low where constraints are ignored, so it stands beside how often they are met.
    names = [result.objective] * is_task + ["feasible"] * (minimised and "cost" in result.metrics) + ["score"]
    return [Request("", (name,)) for name in names]


def _of_a_problem(
    rivals: list[Group], asked: Sequence[Request], is_swept: bool
) -> Iterator[tuple[str, Request, str, Any]]:
    title = rivals[0].place.title()
    # The score's bars come first, whatever else is asked for.
    for each in sorted(asked, key=lambda each: each.metrics != ("score",)) if not is_swept else ():
        if not each.kind and each.suits(rivals):
            yield "scores", each, f"{each.words(rivals)[0]} on {title}", partial(plot_scores, rivals, each.metric)
    for each in filter(lambda each: each.suits(rivals), asked):
        if each.kind == "episode":
            yield "episode", each, f"The first episode on {title}", partial(plot_episode, rivals, each.metrics)
        elif each.kind == "beams":
            yield "beams", each, f"Beam patterns in the first episode on {title}", partial(plot_beams, rivals)
        elif each.kind == "actions":
            yield "actions", each, f"Actions on {title}", partial(plot_actions, rivals)
        elif each.kind == "cdf":
            yield (
                "cdf",
                each,
                f"{each.words(rivals)[0]} over draws on {title}",
                partial(plot_cdf, rivals, each.metric),
            )
        elif each.kind == "outage" and not (is_swept and each.threshold is not None):
            draw = partial(plot_outage, rivals, each.metric, threshold=each.threshold)
            yield "outage", each, f"{each.words(rivals)[0]}: outage on {title}", draw
        elif not each.kind and any(group.runs for group in rivals):
            caption = f"{each.words(rivals)[0]} on {title}, on validation episodes"
            yield "curves", each, caption, partial(plot_curves, rivals, each.metric)


def _of_a_sweep(
    members: list[Group], asked: Sequence[Request], along: str, where: str
) -> Iterator[tuple[str, Request, str, Any]]:
    title = f"on {where}, by {along}"
    if others := unnamed_differences(list(by_place(members))):
        title += f" (also changing: {', '.join(others)})"
    for each in filter(lambda each: each.suits(members), asked):
        if each.kind in ("", "sweep"):
            draw = partial(plot_sweep, members, each.metric, along=along)
            yield f"sweep-{along}", each, f"{each.words(members)[0]} {title}", draw
        elif each.kind == "tradeoff":
            draw = partial(plot_tradeoff, members, each.metrics[0], (*each.metrics, None)[1], along)
            yield f"tradeoff-{along}", each, f"{' and '.join(each.words(members))} {title}", draw
        elif each.threshold is not None:
            draw = partial(plot_outage, members, each.metric, threshold=each.threshold, along=along)
            yield f"outage-{along}", each, f"{each.words(members)[0]}: outage at {each.threshold:g} {title}", draw


def _slices(groups: Sequence[Group], whole_grid: bool = False) -> dict[tuple[str, ...], list[Group]]:
    """The groups whose titles differ in one argument only, or all of an id. Another objective has another axis."""
    pairs = [(argument, group) for group in groups for argument in group.place.axes]

    def key(pair: tuple[str, Group]) -> tuple[str, ...]:
        argument, group = pair
        title = group.place.env_id if whole_grid else group.place.title(argument)
        return argument, title, group.first.objective, str(bool(group.first.reference))

    slices = {key: [group for _, group in members] for key, members in sorted_into(pairs, key).items()}
    return {key: members for key, members in slices.items() if len(by_place(members)) > 1}
