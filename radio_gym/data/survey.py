"""One pass over an array of any size and order, in little memory."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

_SCAN_BYTES = 8_000_000
_ROWS_AT_ONCE = 250_000
_MOST_LISTED = 10

type Box = tuple[slice, ...]


@dataclass(frozen=True)
class Survey:
    """What the pass found. A row runs along the last axis, and its power is the mean of |x|²."""

    bad: np.ndarray
    """For each sample, whether it has a row of zeros, or NaN or infinity."""
    typical_power: float
    """The geometric mean over the rows of the good samples."""
    value_range: tuple[float, float]
    """Of the good samples, if they are real."""

    def listed_bad(self) -> str:
        """The indices of the first bad samples, as text."""
        first, count = [-1], int(np.count_nonzero(self.bad))
        for _ in range(min(count, _MOST_LISTED)):
            first.append(first[-1] + 1 + int(self.bad[first[-1] + 1 :].argmax()))
        return ", ".join(map(str, first[1:])) + f" and {count - _MOST_LISTED:,} more" * bool(count > _MOST_LISTED)


def _shape(box: Box) -> tuple[int, ...]:
    return tuple(each.stop - each.start for each in box)


def _halves(box: Box, strides: tuple[int, ...]) -> tuple[int, list[Box]]:
    """Cut along the axis, of those in ``strides``, whose entries lie farthest apart in the file."""
    axis = max(range(len(strides)), key=lambda at: (_shape(box)[at] > 1, abs(strides[at])))
    start, stop = box[axis].start, box[axis].stop
    parts = slice(start, (start + stop) // 2), slice((start + stop) // 2, stop)
    return axis, [(*box[:axis], part, *box[axis + 1 :]) for part in parts]


def read_box(view: Callable[[], np.ndarray], box: Box, reduce: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """``reduce`` of a part of the array. It must add up along the last axis, unless it keeps that axis.

    Each piece is read through a mapping of its own, which lets go of its pages when it is dropped.
    """
    strides = view().strides

    def read(box: Box) -> np.ndarray:
        if sum((size - 1) * abs(stride) for size, stride in zip(_shape(box), strides, strict=True)) <= _SCAN_BYTES:
            return reduce(np.asarray(view()[box]))
        axis, (first, second) = _halves(box, strides)
        one, other = read(first), read(second)
        return one + other if axis == one.ndim else np.concatenate([one, other], axis)

    return read(box)


def _boxes(box: Box, strides: tuple[int, ...]) -> Iterator[Box]:
    if math.prod(_shape(box)[:-1]) <= _ROWS_AT_ONCE:
        yield box
    else:
        for half in _halves(box, strides[:-1])[1]:
            yield from _boxes(half, strides)


def _squares(values: np.ndarray) -> np.ndarray:
    """Summed along the last axis. Unlike ``vecdot``, this is quick in any memory order."""
    return np.einsum("...i,...i->...", values, values)


def survey(view: Callable[[], np.ndarray]) -> Survey:
    """Of the array that ``view()`` gives, whose first axis holds the samples."""
    array = view()
    bad, log_sum, rows, extremes = np.zeros(len(array), bool), 0.0, 0, [math.inf, -math.inf]

    def energies(piece: np.ndarray) -> np.ndarray:
        if piece.dtype.kind == "c":
            return _squares(piece.real) + _squares(piece.imag)
        piece = piece.astype(float, copy=False)
        found = _squares(piece)
        good = np.isfinite(found) & (found > 0)
        piece = piece if good.all() else piece[good]
        extremes[:] = piece.min(initial=extremes[0]), piece.max(initial=extremes[1])
        return found

    for box in _boxes(tuple(slice(0, size) for size in array.shape), array.strides):
        with np.errstate(all="ignore"):
            logs = np.log(read_box(view, box, energies) / array.shape[-1]).reshape(_shape(box)[0], -1)
        good = np.isfinite(logs).all(axis=1)
        bad[box[0]] |= ~good
        logs = logs if good.all() else logs[good]
        log_sum, rows = log_sum + logs.sum(dtype=float), rows + logs.size
    return Survey(bad, float(np.exp(log_sum / max(rows, 1))), (float(extremes[0]), float(extremes[1])))
