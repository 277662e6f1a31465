"""What the axes of an array mean: as the user says, or as they must be. Anything else is a question."""

import itertools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from radio_gym.data.variables import JoinedOnDemand, RefusedError, Variable

PARTS = "re_im"
"""The name of an axis of length 2 that holds real and imaginary parts."""
_UNIT_AXIS = "_"


@dataclass(frozen=True)
class Layout:
    """The shapes that a task's data may have, as in ``Layout((("samples", "users", "antennas"),))``."""

    axes: tuple[tuple[str, ...], ...]
    """The names of the axes in their usual order, for each number of dimensions. The first is split."""
    is_complex: bool = False
    """Whether real numbers are refused."""
    fault: Callable[[Mapping[str, int]], str | None] | None = None
    """From the axes' lengths by name, to what the data then has that the model cannot use, or None."""
    plausible: Callable[[tuple[int, ...]], bool] | None = None
    """Whether a shape is believable in the usual order."""
    read_text: Callable[[Path], Variable] | None = None
    advise: Callable[[Any], dict[str, Any]] | None = None
    """For ``radio-gym inspect``: from :class:`Channels` to the further arguments that they call for.
    ``...`` stands for a value that only the user knows."""


@dataclass(frozen=True)
class Order:
    """A name for each stored axis."""

    names: tuple[str, ...]
    shape: tuple[int, ...]
    axes: tuple[str, ...]
    """The layout's axes that are among them."""

    @property
    def sizes(self) -> dict[str, int]:
        """The lengths of the layout's axes."""
        return {axis: self.shape[self.names.index(axis)] for axis in self.axes}

    def __str__(self) -> str:
        return ",".join(self.names)

    def described(self) -> str:
        """As in ``'antennas,users' (30 users, 8 antennas)``."""
        return f"{str(self)!r} ({', '.join(f'{size} {axis}' for axis, size in self.sizes.items())})"

    def arranged(self, array: np.ndarray) -> Any:
        """The array as (first axis, any folded axes, other axes). A mapped file stays mapped."""
        picks = [_pick(name, size, self.axes) for name, size in zip(self.names, self.shape, strict=True)]
        array = array.reshape(self.shape)[tuple(picks)]
        names = [name for name, pick in zip(self.names, picks, strict=True) if isinstance(pick, slice)]
        folded = [name for name in names if name not in (*self.axes, PARTS)]
        order = [self.axes[0], *folded, *self.axes[1:], *[PARTS] * (PARTS in names)]
        array = array.transpose([names.index(name) for name in order])
        if PARTS not in names:
            return array
        joined = JoinedOnDemand(array)
        return joined if isinstance(array, np.memmap) else np.asarray(joined)


def _pick(name: str, size: int, axes: tuple[str, ...]) -> int | slice:
    """What is kept of an axis."""
    label, equals, choice = name.partition("=")
    if name in axes or (name == PARTS and size == 2) or choice == "all":
        return slice(None)
    if not equals and size == 1:
        return 0
    if choice.isdecimal() and int(choice) < size:
        return int(choice)
    if (span := re.fullmatch(r"(\d+):(\d+)", choice)) and int(span[1]) < int(span[2]) <= size:
        return slice(int(span[1]), int(span[2]))
    if equals:
        raise RefusedError(f"{name!r} must give an index from 0 to {size - 1}, a range such as 0:{size}, or 'all'")
    raise RefusedError(f"{label!r}, of length {size}, is not among the axes {', '.join(axes)}")


def _objection(order: Order, layout: Layout, stated: Mapping[str, int]) -> str | None:
    for axis, size in order.sizes.items():
        if stated.get(axis, size) != size:
            return f"num_{axis} is {stated[axis]}, but channels has {size}"
    fault = layout.fault and layout.fault(order.sizes)
    return f"channels has {fault}" if fault else None


def _orders(shape: tuple[int, ...], layout: Layout) -> list[Order]:
    """Every way to name the axes, the likeliest first: many samples, and then the axes by their length."""
    orders = []
    for kept in dict.fromkeys([tuple(range(len(shape))), tuple(at for at, size in enumerate(shape) if size > 1)]):
        for axes in (axes for axes in layout.axes if len(axes) == len(kept)):
            for names in itertools.permutations(axes):
                named = dict(zip(kept, names, strict=True))
                orders.append(Order(tuple(named.get(at, _UNIT_AXIS) for at in range(len(shape))), shape, axes))
    return sorted(orders, key=lambda order: (-order.sizes[order.axes[0]], list(order.sizes.values())[1:]))


def fitting_orders(variable: Variable, layout: Layout, stated: Mapping[str, int]) -> list[Order]:
    """The orders that the model can use at the ``stated`` lengths, the likeliest first."""
    return [order for order in _orders(variable.shape, layout) if not _objection(order, layout, stated)]


def likelier_but_unfit(variable: Variable, layout: Layout) -> str:
    """If the model can use the array only with few samples, why it cannot use it with many. Otherwise empty."""
    orders, fits = _orders(variable.shape, layout), fitting_orders(variable, layout, {})
    if not fits or fits[0].sizes[fits[0].axes[0]] == max(variable.shape):
        return ""
    return f"Read as {str(orders[0])!r}, {_objection(orders[0], layout, {})}"


def _named_order(shape: tuple[int, ...], layout: Layout, named: str) -> Order:
    names = ["".join(name.lower().split()) for name in named.split(",")]
    if len(names) == sum(size > 1 for size in shape):
        left = iter(names)
        names = [next(left) if size > 1 else _UNIT_AXIS for size in shape]
    shape += (1,) * (len(names) - len(shape))  # MATLAB drops the last axes if their length is 1
    if len(names) != len(shape):
        raise RefusedError(f"there are {len(shape)} axes, not {len(names)}")
    kept = [name for name, size in zip(names, shape, strict=True) if size > 1]
    if len(set(kept)) < len(kept):
        raise RefusedError("each name may stand once")
    for axes in sorted(layout.axes, key=len, reverse=True):
        if all(names.count(axis) == 1 for axis in axes):
            for name, size in zip(names, shape, strict=True):
                _pick(name, size, axes)
            return Order(tuple(names), shape, axes)
    raise RefusedError(f"it needs the names {' or '.join(repr(','.join(axes)) for axes in layout.axes)}")


def _evident_order(variable: Variable, layout: Layout, stated: Mapping[str, int]) -> Order | None:
    shape, fits = variable.shape, fitting_orders(variable, layout, stated)
    if variable.usual_order and (axes := next((axes for axes in layout.axes if len(axes) == len(shape)), None)):
        believable = not layout.plausible or layout.plausible(shape) or stated.get(axes[-1]) == shape[-1]
        return Order(axes, shape, axes) if believable or not fits else None
    if not fits:
        return next(iter(_orders(shape, layout)), None)  # for the error that it will get
    # A model's limits alone must not turn many samples into antennas. Cells may hide subcarriers.
    (first, *_, last), sizes = fits[0].axes, fits[0].sizes
    certain = (last in stated or sizes[first] >= sizes[last]) and not (variable.stacked and variable.long_axes > 2)
    return fits[0] if len(fits) == 1 and certain else None


def settle_order(variable: Variable, layout: Layout, named: str | None, stated: Mapping[str, int]) -> Order:
    """The order that the user ``named``, or else the one that leaves no doubt. Otherwise it lists the choices."""
    in_parts = named is not None and PARTS in named.lower()
    if variable.dtype.kind not in ("fiu" if in_parts else "c" if layout.is_complex else "fciu"):
        wanted = "real, to have parts" if in_parts else "complex amplitudes" if layout.is_complex else "numbers"
        raise RefusedError(
            f"channels {variable} must be {wanted}, got {variable.dtype}"
            + f". Name an axis of real and imaginary parts {PARTS!r} in channel_axes, or join two arrays by "
            "channel_variable='A+1j*B'" * (layout.is_complex and not in_parts)
        )
    try:
        order = _named_order(variable.shape, layout, named) if named else _evident_order(variable, layout, stated)
    except RefusedError as error:
        raise RefusedError(_question(variable, layout, named, stated, f" does not fit ({error})")) from None
    if order is None:
        raise RefusedError(_question(variable, layout, named, stated, ""))
    if objection := _objection(order, layout, stated):
        raise RefusedError(f"{objection}. The array {variable} is read as {str(order)!r}: see channel_axes")
    return order


def _question(variable: Variable, layout: Layout, named: str | None, stated: Mapping[str, int], why: str) -> str:
    choices = [order.described() for order in fitting_orders(variable, layout, stated)]
    shapes = " or ".join(f"({', '.join(axes)})" for axes in layout.axes)
    answer = f"One of {', '.join(choices)}" if choices else f"The model takes {shapes}, in any order"
    fewest = min(layout.axes, key=len)
    further = (
        f". If an axis is something else, pick from it, as in '{','.join(fewest)},subcarriers=0', or use all of it "
        "by 'subcarriers=all'"
    ) * (variable.long_axes > len(fewest))
    unfit = f". {text}" if (text := likelier_but_unfit(variable, layout)) else ""
    return f"channel_axes={named!r}{why}: name the axes of channels {variable}. {answer}{unfit}{further}"
