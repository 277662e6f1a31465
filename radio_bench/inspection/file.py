"""Tells which kind of data a file holds, and puts its description together."""

from pathlib import Path
from typing import Any

import gymnasium as gym
from matplotlib.figure import Figure

from radio_bench.inspection.channels import describe_channels, likely_orders
from radio_bench.inspection.curves import describe_curves
from radio_bench.problem import registered_id
from radio_gym.data import Channels, Layout
from radio_gym.data.array_file import ARRAY_SUFFIXES, open_arrays
from radio_gym.data.axes import likelier_but_unfit, settle_order
from radio_gym.data.curve_file import curves_in
from radio_gym.data.text_file import NoHeaderError
from radio_gym.data.variables import MOST_LISTED, RefusedError, Variable
from radio_gym.registry import installed_suites, task_class_of


def inspect_file(
    path: Path, plot: Path, variable: str | None = None, axes: str | None = None, env_id: str | None = None
) -> str:
    """The description of a file. Its plot is saved as ``plot``, unless nothing in it can be used."""
    size, figure = path.stat().st_size, Figure(figsize=(9, 4.5), layout="constrained")
    tasks = _tasks(env_id)
    layouts = {task.channel_layout: name for name, task in reversed(tasks.items()) if task.channel_layout}
    if path.suffix.lower() in ARRAY_SUFFIXES:
        lines, call = _arrays(path, variable, axes, layouts, figure)
    else:
        lines, call = _text(path, tasks, layouts, figure)
    if figure.axes:
        figure.suptitle(path.name, parse_math=False)
        plot.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(plot)
        lines.append(f"The plot is {plot}")
    return "\n".join([f"{path}: {size:,} bytes", *lines, *["", call] * bool(call)])


def _tasks(env_id: str | None) -> dict[str, Any]:
    """The task behind each id of the installed suites, or behind the one that was named."""
    installed_suites()
    ids = [registered_id(env_id)] if env_id else [name for name, spec in gym.registry.items() if _is_ours(spec)]
    return {name: task for name in ids if (task := task_class_of(name))}


def _is_ours(spec: Any) -> bool:
    """Looking at Gymnasium's own envs would import them."""
    return bool(spec.vector_entry_point) and not str(spec.vector_entry_point).startswith("gymnasium.")


def _call(env_id: str, arguments: dict[str, Any]) -> str:
    texts = [f"{name}={'...' if value is ... else repr(value)}" for name, value in arguments.items()]
    return f"gym.make({', '.join([repr(env_id), *texts])})"


def _arrays(
    path: Path, name: str | None, axes: str | None, layouts: dict[Layout, str], figure: Figure
) -> tuple[list[str], str]:
    with open_arrays(path) as contents:
        overview = contents.overview()
        lines = [f"  {each.dtype} {each}" for each in overview[:MOST_LISTED]]
        lines += [f"  and {len(overview) - MOST_LISTED:,} more"] * (len(overview) > MOST_LISTED)
        tables = [contents.choose(name)] if name else [each for each in overview if each.long_axes >= 2]
        usable = [
            (variable, layout, orders)
            for variable in sorted(tables, key=lambda each: each.dtype.kind != "c")
            for layout in sorted(layouts, key=lambda each: not each.is_complex)
            if (orders := likely_orders(variable, layout, axes))
        ]
        if not usable:
            reasons = [f"{env_id}: {_refusal(tables[0], layout, axes)}" for layout, env_id in layouts.items() if tables]
            return [*lines, "No env can use any of this.", *reasons], ""
        variable, layout, (order, *others) = usable[0]
        if len({each.name for each, _, _ in usable}) > 1:
            lines.append(f"What follows is about {variable.name!r}. Choose another with --variable.")
        lines.append(f"{'Likely axes' if others else 'Axes'}: {order.described()}")
        if others:
            lines += ["That is a guess. Check it, or choose another with --axes:"]
            lines += [f"  {each.described()}" for each in others]
        if unfit := others and likelier_but_unfit(variable, layout):
            lines.append(f"{unfit}. So check that this env suits the data at all.")
        if rivals := [layouts[other] for each, other, _ in usable[1:] if each is variable]:
            lines.append(f"Its shape also fits {', '.join(rivals)}: choose that with --env.")
        found, advice = describe_channels(Channels.of(variable, order), layout, figure)
    named = {"channel_variable": variable.name} if variable.name else {}
    arguments = {"channels": str(path), **named, "channel_axes": ... if unfit else str(order), **advice}
    return lines + found, _call(layouts[layout], arguments) + "  # check the axes" * bool(others)


def _refusal(variable: Variable, layout: Layout, axes: str | None) -> str:
    try:
        return settle_order(variable, layout, axes, {}).described()
    except RefusedError as error:
        return str(error)


def _text(path: Path, tasks: dict[str, Any], layouts: dict[Layout, str], figure: Figure) -> tuple[list[str], str]:
    missing = []
    for layout, env_id in layouts.items():
        try:
            variable = layout.read_text and layout.read_text(path)
        except NoHeaderError as error:
            missing.append(str(error))
            continue
        if variable:
            order = settle_order(variable, layout, None, {})
            found, advice = describe_channels(Channels.of(variable, order), layout, figure)
            lines = [f"Columns: {', '.join(variable.headings)}", f"Axes: {order.described()}"]
            return lines + _left_out(variable.left_out) + found, _call(env_id, {"channels": str(path), **advice})
    try:
        curves = curves_in(path)
    except NoHeaderError as error:
        raise ValueError("\n".join([*missing, str(error)])) from None
    takers = {name: task for name, task in tasks.items() if "harvester" in task.Config.model_fields}
    if not takers or not curves:
        raise ValueError(f"{path} has no curve that {', '.join(tasks) or 'the env'} can use")
    env_id, task = next(iter(takers.items()))
    lines, chosen = describe_curves(curves, task.Config.model_fields["carrier_hz"].default, figure)
    call = "" if chosen is None else _call(env_id, {"harvester": str(path), **chosen})
    return lines + _left_out(curves[0].table.left_out), call


def _left_out(lines: Any) -> list[str]:
    return [f"Left out as totals: line {', '.join(map(str, lines[:MOST_LISTED]))}"] * bool(lines)
