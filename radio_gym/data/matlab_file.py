"""Lists the arrays of a MATLAB or HDF5 file under the names that MATLAB uses, such as ``sim{1}.user(3).H``.

SciPy reads v4 to v7, and h5py reads v7.3. Both give axes of length 1 and lone cells as they were saved.
"""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io

from radio_gym.data.matlab_limits import check_limits
from radio_gym.data.variables import MAX_ARRAYS, MAX_DEPTH, RefusedError, Variable, as_complex, check_size

_NUMBERS = ("double", "single", "logical", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)))
_MATLAB_HEADER_BYTES = 512


def _places(name: str, container: np.ndarray, brackets: str) -> Iterator[tuple[str, Any]]:
    """Each entry of a cell array or a struct array, with its name. A lone struct needs no index."""
    if brackets == "()" and container.size == 1:
        yield name, container.flat[0]
        return
    entries = container.ravel() if container.size in container.shape else container
    for index, entry in np.ndenumerate(entries):
        yield f"{name}{brackets[0]}{','.join(str(each + 1) for each in index)}{brackets[1]}", entry


def classic_arrays(path: Path) -> Iterator[Variable]:
    """Those of a file before v7.3, which is read whole."""
    check_limits(path)
    try:
        with warnings.catch_warnings(action="ignore"):  # about MATLAB's objects, which hold no arrays for us
            loaded = scipy.io.loadmat(path, appendmat=False)
    except (scipy.io.matlab.MatReadError, IndexError, TypeError, NotImplementedError) as error:
        raise ValueError(error) from None
    for name, value in loaded.items():
        if not name.startswith("__"):
            yield from _within_classic(name, value)


def _within_classic(name: str, value: Any) -> Iterator[Variable]:
    if type(value) is not np.ndarray:  # a sparse matrix, an object or a function
        return
    if value.dtype.kind in "fciu":
        yield Variable.of(name, value, usual_order=False)
    elif value.dtype.names:
        for place, struct in _places(name, value, "()"):
            for field in value.dtype.names:
                yield from _within_classic(f"{place}.{field}", struct[field])
    elif value.dtype.kind == "O":
        for place, cell in _places(name, value, "{}"):
            yield from _within_classic(place, cell)


def _matlab_class(node: Any) -> str:
    return np.asarray(node.attrs.get("MATLAB_class", "")).astype(str).item()


def _is_from_matlab(node: Any) -> bool:
    """Whether an HDF5 dataset has its axes reversed, as MATLAB writes them."""
    return "MATLAB_class" in node.attrs or node.file.userblock_size == _MATLAB_HEADER_BYTES


class Hdf5Walk:
    """The arrays of a v7.3 or a plain HDF5 file. No numbers are read, and no other file is opened."""

    def __init__(self, file: h5py.File) -> None:
        self._file, self._count, self._entered = file, 0, set[Any]()

    def __iter__(self) -> Iterator[Variable]:
        return self._within("", self._file["/"], 0)

    def _expect(self, count: int) -> None:
        self._count += count
        check_size(self._file.filename, self._count, MAX_ARRAYS, "arrays")

    def _within(self, name: str, node: Any, depth: int) -> Iterator[Variable]:
        kind = _matlab_class(node)
        if (
            kind not in ("", "cell", "struct", *_NUMBERS)
            or "MATLAB_empty" in node.attrs
            or "MATLAB_sparse" in node.attrs
        ):
            return
        if isinstance(node, h5py.Group) or _holds_references(node):
            check_size(self._file.filename, depth, MAX_DEPTH, "levels of nesting")
            if node.id in self._entered:  # MATLAB never does this, and the walk might not end
                raise RefusedError(f"{self._file.filename}: {name} is a link to a cell or a group that it already has")
            self._entered.add(node.id)
            for place, inner in self._fields(name, node) if isinstance(node, h5py.Group) else self._cells(name, node):
                yield from self._within(place, inner, depth + 1)
        elif isinstance(node, h5py.Dataset) and node.shape is not None and not (node.external or node.is_virtual):
            yield from self._array(name, node)

    def _cells(self, name: str, node: h5py.Dataset, brackets: str = "{}") -> Iterator[tuple[str, Any]]:
        self._expect(math.prod(node.shape))
        return ((place, self._file[link]) for place, link in _places(name, np.asarray(node[()]).T, brackets) if link)

    def _fields(self, name: str, group: h5py.Group) -> Iterator[tuple[str, Any]]:
        self._expect(len(group))
        for field in group:
            if field.startswith("#") or not isinstance(group.get(field, getlink=True), h5py.HardLink):
                continue
            node = group[field]
            if _matlab_class(group) == "struct" and _holds_references(node) and not _matlab_class(node):
                # An array of structs is stored field by field.
                yield from ((f"{place}.{field}", inner) for place, inner in self._cells(name, node, "()"))
            else:
                yield f"{name}.{field}" if name else field, node

    def _array(self, name: str, node: h5py.Dataset) -> Iterator[Variable]:
        in_parts, reverse, link = node.dtype.names == ("real", "imag"), _is_from_matlab(node), node.ref
        dtype = np.result_type(node.dtype["real"], np.complex64) if in_parts else node.dtype

        def read() -> np.ndarray:
            values = np.asarray(self._file[link][()])
            values = as_complex(values["real"], values["imag"]) if in_parts else values
            return values.T if reverse else values

        if dtype.kind in "fciu":
            yield Variable(
                name,
                node.shape[::-1] if reverse else node.shape,
                dtype,
                read,
                usual_order=False,
                plain_hdf5=not reverse,
            )


def _holds_references(node: Any) -> bool:
    return isinstance(node, h5py.Dataset) and h5py.check_ref_dtype(node.dtype) is h5py.Reference
