"""Reads one numeric array from a .npy, .npz or .mat file. Nothing is unpickled."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

ARRAY_SUFFIXES = (".npy", ".npz", ".mat")
_MATLAB_NUMBERS = (
    "double",
    "single",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)


class _NoChoiceError(ValueError):
    """The file is sound, but it is not clear which variable is meant."""


def _choose(path: Path, shapes: Mapping[str, tuple[int, ...]], variable: str | None) -> str:
    if variable is not None and variable in shapes:
        return variable
    tables = [name for name, shape in shapes.items() if sum(size > 1 for size in shape) >= 2]
    if variable is None and len(tables) == 1:
        return tables[0]
    choices = ", ".join(f"{name!r} {shape}" for name, shape in shapes.items()) or "no numeric array"
    raise _NoChoiceError(f"channel_variable={variable!r}: name a variable of {path}, which holds {choices}")


def _read_npz(path: Path, variable: str | None) -> np.ndarray:
    with zipfile.ZipFile(path) as archive:
        shapes = {}
        for member in archive.namelist():
            with archive.open(member) as file:
                short = np.lib.format.read_magic(file) == (1, 0)
                read = np.lib.format.read_array_header_1_0 if short else np.lib.format.read_array_header_2_0
                shape, _, dtype = read(file)
            if dtype.kind in "fciu":
                shapes[member.removesuffix(".npy")] = shape
    with np.load(path, allow_pickle=False) as arrays:
        return arrays[_choose(path, shapes, variable)]


def _read_mat(path: Path, variable: str | None) -> np.ndarray:
    import h5py
    import scipy.io

    if not h5py.is_hdf5(path):
        try:
            shapes = {name: shape for name, shape, kind in scipy.io.whosmat(path) if kind in _MATLAB_NUMBERS}
        except (scipy.io.matlab.MatReadError, IndexError) as error:
            raise ValueError(error) from None
        name = _choose(path, shapes, variable)
        return scipy.io.loadmat(path, variable_names=[name])[name]
    with h5py.File(path) as file:  # version 7.3: axes are reversed, and complex numbers are records
        arrays = {name: each for name, each in file.items() if isinstance(each, h5py.Dataset)}
        kinds = {
            name: np.asarray(each.attrs.get("MATLAB_class", "double")).astype(str) for name, each in arrays.items()
        }
        shapes = {name: each.shape[::-1] for name, each in arrays.items() if kinds[name] in _MATLAB_NUMBERS}
        values = arrays[_choose(path, shapes, variable)][()]
    return (values["real"] + 1j * values["imag"] if values.dtype.names else values).T


def read_array(path: str | Path, variable: str | None = None) -> np.ndarray:
    """One numeric array of a .npy, .npz or .mat file, with its axes as NumPy or MATLAB showed them.

    A .npy file is mapped, not read, so that any number of envs and processes share one copy.

    :param variable: its name. It may be left out if the file has only one array with two or more long axes.
    """
    path = Path(path)
    if (suffix := path.suffix.lower()) not in ARRAY_SUFFIXES:
        raise ValueError(f"{path}: expected a file that ends in {', '.join(ARRAY_SUFFIXES)}")
    if suffix == ".npy" and variable is not None:
        raise ValueError(f"channel_variable={variable!r}: a .npy file holds one array, with no name")
    try:
        if suffix == ".npy":
            return np.lib.format.open_memmap(path, mode="r")
        return _read_npz(path, variable) if suffix == ".npz" else _read_mat(path, variable)
    except _NoChoiceError as error:
        raise ValueError(str(error)) from None
    except (ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is not a readable {suffix} file of numbers: {error}") from None
