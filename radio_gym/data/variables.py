"""The arrays in a file, by name, and those that several of them make together: stacks and complex pairs."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from radio_gym.settings import unknown_name

MAX_LOADED_BYTES = 4_000_000_000
MAX_ARRAYS = 100_000
MAX_DEPTH = 32
MOST_LISTED = 30

_INDEX = re.compile(r"(?<=[{(,])(\d+)(?=[,})])")
_ANY_INDEX = re.compile(r"(?<=[{(,])[a-z:](?=[,})])")
_PLUS_J = re.compile(r"\+1?[ij]\*")
_PARTS = (("real", "imag"), ("real", "imaginary"), ("re", "im"))


class RefusedError(ValueError):
    """The file is sound, but it is past a limit, or it is not clear what is meant."""


def check_size(what: Any, count: int, limit: int = MAX_LOADED_BYTES, unit: str = "bytes") -> None:
    """Refuse what is past a limit, before it takes the memory or the time."""
    if count > limit:
        raise RefusedError(f"{what} is past the limit of {limit:,} {unit}. Save what is needed as one .npy file")


@dataclass(frozen=True)
class Variable:
    """An array of numbers that is read only on request."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[], np.ndarray] = field(repr=False)
    usual_order: bool = True
    """False where the format has no custom for the order of axes, as in MATLAB."""
    plain_hdf5: bool = False
    """True for an HDF5 dataset that MATLAB did not write, whose axes are therefore not reversed."""
    stacked: int = 0
    """How many of its first axes run over cells or structs."""
    headings: tuple[str, ...] = ()
    """Of a text file's columns."""
    left_out: tuple[int, ...] = ()
    """The lines of a text file that hold totals."""

    @classmethod
    def of(cls, name: str, array: np.ndarray, **rest: Any) -> Variable:
        """For an array that is at hand."""
        return cls(name, array.shape, array.dtype, lambda: array, **rest)

    @property
    def long_axes(self) -> int:
        """How many of its axes are longer than 1."""
        return sum(size > 1 for size in self.shape)

    def load(self) -> np.ndarray:
        """The numbers. Those of a .npy file, which has no names, are mapped and so may be more."""
        if self.name:
            check_size(self, math.prod(self.shape) * self.dtype.itemsize)
        return self.read()

    def __str__(self) -> str:
        text = f"{self.name!r} {self.shape}" if self.name else f"of shape {self.shape}"
        cells = f" [{math.prod(self.shape[: self.stacked])} arrays of {self.shape[self.stacked :]}; a number picks one]"
        return text + cells * bool(self.stacked)


def as_complex(real: np.ndarray, imaginary: np.ndarray) -> np.ndarray:
    """real + j·imaginary, with no copy on the way."""
    values = np.empty(real.shape, np.result_type(real, imaginary, np.complex64))
    values.real, values.imag = real, imaginary
    return values


class JoinedOnDemand:
    """Stands for the complex array whose parts lie along the last axis of ``parts``. Only what is indexed is read."""

    def __init__(self, parts: np.ndarray) -> None:
        self._real, self._imaginary = parts[..., 0], parts[..., 1]
        self.shape, self.strides, self.ndim = self._real.shape, self._real.strides, self._real.ndim
        self.dtype = np.result_type(parts, np.complex64)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> np.ndarray:
        return as_complex(self._real[index], self._imaginary[index])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)


def _joined(real: Variable, imaginary: Variable) -> Variable | None:
    if real.shape != imaginary.shape or "c" in (real.dtype.kind, imaginary.dtype.kind):
        return None
    return Variable(
        f"{real.name}+1j*{imaginary.name}",
        real.shape,
        np.result_type(real.dtype, imaginary.dtype, np.complex64),
        lambda: as_complex(real.load(), imaginary.load()),
        real.usual_order,
        stacked=real.stacked,
    )


def _with_parts_joined(variables: list[Variable]) -> list[Variable]:
    """``h_re`` and ``h_im``, or ``realH`` and ``imagH``, become one."""
    left = {variable.name: variable for variable in variables}
    by_lower = {name.lower(): name for name in left}
    for name in list(left):
        lower = name.lower()
        places = ((found, part) for real, part in _PARTS for found in re.finditer(real, lower))
        for other in (by_lower.get(lower[: at.start()] + part + lower[at.end() :]) for at, part in places):
            if name in left and other in left and (pair := _joined(left[name], left[other])):
                left[name] = pair
                del left[other]
                break
    return list(left.values())


def _indices(variables: Iterable[Variable]) -> np.ndarray:
    return np.array([list(map(int, _INDEX.findall(variable.name))) for variable in variables])


def _stacked(members: Sequence[Variable]) -> Variable | None:
    """The arrays at the same place of several cells as one, if they are alike and none is missing."""
    indices, first = _indices(members), members[0]
    counts = [len(set(column)) for column in indices.T.tolist()]
    if len({member.shape for member in members}) > 1 or math.prod(counts) != len(members):
        return None
    pieces, varying = _INDEX.split(first.name), [place for place, count in enumerate(counts) if count > 1]
    for letter, place in zip("jklmnopqrstuvwxyz", varying, strict=False):
        pieces[2 * place + 1] = letter
    shape = (*(counts[place] for place in varying), *first.shape)
    ordered = [members[row] for row in np.lexsort(indices.T[::-1])]
    return Variable(
        "".join(pieces),
        shape,
        np.result_type(*{member.dtype for member in members}),
        lambda: np.array([member.read() for member in ordered]).reshape(shape),
        usual_order=False,
        stacked=len(varying),
    )


def _gathered(members: list[Variable]) -> list[Variable]:
    if len(members) == 1:
        return members
    if stack := _stacked(members):
        return [stack]
    groups = defaultdict(list)
    outermost = next(column for column in _indices(members).T.tolist() if len(set(column)) > 1)
    for member, index in zip(members, outermost, strict=True):
        groups[index].append(member)
    return [variable for index in sorted(groups) for variable in _gathered(groups[index])]


class Contents:
    """What a file holds."""

    def __init__(self, path: Path, arrays: Iterable[Variable]) -> None:
        self.path = path
        self.arrays: Mapping[str, Variable] = {each.name: each for each in arrays if all(each.shape)}

    def overview(self) -> list[Variable]:
        """Every array once, with cells stacked and parts joined. Tables come before lists and single numbers."""
        alike = defaultdict(list)
        for name, variable in self.arrays.items():
            alike[_INDEX.sub("", name)].append(variable)
        gathered = [variable for name in sorted(alike) for variable in _gathered(alike[name])]
        return sorted(_with_parts_joined(gathered), key=lambda variable: variable.long_axes < 2)

    def choose(self, name: str | None, prefer_complex: bool = False) -> Variable:
        """The variable of that name. With no name, the only one that has two or more long axes."""
        if name is not None and (found := self._named(name)):
            return found
        if list(self.arrays) == [""]:
            if name is not None:
                raise RefusedError(f"channel_variable={name!r}: a .npy file holds one array, with no name")
            return self.arrays[""]
        overview = self.overview()
        tables = [variable for variable in overview if variable.long_axes >= 2]
        tables = [variable for variable in tables if prefer_complex and variable.dtype.kind == "c"] or tables
        if name is None and len(tables) == 1:
            return tables[0]
        listed = ", ".join(map(str, overview[:MOST_LISTED])) or "no numeric array"
        listed += f" and {len(overview) - MOST_LISTED:,} more" * (len(overview) > MOST_LISTED)
        hints = [unknown_name("name", name, [each.name for each in overview]).partition(" Known:")[0]] if name else []
        if prefer_complex and len(tables) > 1 and tables[0].dtype.kind != "c":
            hints.append("Real and imaginary parts of one shape are joined by 'A+1j*B'.")
        raise RefusedError(
            " ".join([f"channel_variable={name!r}: name a variable of {self.path}, which holds {listed}.", *hints])
        )

    def _named(self, name: str) -> Variable | None:
        if name in self.arrays:
            return self.arrays[name]
        name = "".join(name.split())
        if len(parts := _PLUS_J.split(name)) == 2:
            real, imaginary = map(self._named, parts)
            return _joined(real, imaginary) if real and imaginary else None
        pattern = re.compile(r"\d+".join(map(re.escape, _ANY_INDEX.split(name))))
        members = [variable for each, variable in self.arrays.items() if pattern.fullmatch(each)]
        return _stacked(members) if len(members) > 1 else next(iter(members), None)
