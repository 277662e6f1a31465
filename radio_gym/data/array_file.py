"""Opens a .npy, .npz, .mat or HDF5 file of numbers. Nothing is unpickled."""

import contextlib
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from radio_gym.data.variables import MAX_ARRAYS, Contents, RefusedError, Variable, check_size

ARRAY_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5")
MAX_MAPPED_BYTES = 200_000_000_000
"""Opening a .npy file streams through it once, which takes minutes at this size."""


def _mapped(path: Path) -> Variable:
    if path.stat().st_size > MAX_MAPPED_BYTES:
        raise RefusedError(f"{path} is past the limit of {MAX_MAPPED_BYTES:,} bytes")
    read = partial(np.lib.format.open_memmap, path, mode="r")
    array = read()
    if not array.size:
        raise RefusedError(f"{path} holds an empty array, of shape {array.shape}")
    return Variable("", array.shape, array.dtype, read)


def _zipped(archive: zipfile.ZipFile) -> Iterator[Variable]:
    def read(member: str) -> np.ndarray:
        with archive.open(member) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    check_size(archive.filename, len(archive.namelist()), MAX_ARRAYS, "arrays")
    for member in archive.namelist():
        with archive.open(member) as file:
            short = np.lib.format.read_magic(file) == (1, 0)
            header = np.lib.format.read_array_header_1_0 if short else np.lib.format.read_array_header_2_0
            shape, _, dtype = header(file)
        if dtype.kind in "fciu":
            yield Variable(member.removesuffix(".npy"), shape, dtype, partial(read, member))


@contextlib.contextmanager
def open_arrays(path: str | Path) -> Iterator[Contents]:
    """What the file holds. Its variables can be loaded inside the ``with`` block."""
    path = Path(path)
    if (suffix := path.suffix.lower()) not in ARRAY_SUFFIXES:
        raise ValueError(f"{path}: expected a file that ends in {', '.join(ARRAY_SUFFIXES)}")
    try:
        if suffix == ".npy":
            yield Contents(path, [_mapped(path)])
        elif suffix == ".npz":
            with zipfile.ZipFile(path) as archive:
                yield Contents(path, _zipped(archive))
        else:
            import h5py

            from radio_gym.data import matlab_file  # SciPy is slow to load

            if suffix == ".mat" and not h5py.is_hdf5(path):
                yield Contents(path, matlab_file.classic_arrays(path))
            else:
                with h5py.File(path) as file:
                    yield Contents(path, matlab_file.Hdf5Walk(file))
    except RefusedError as error:
        raise ValueError(str(error)) from None
    except (ValueError, OSError, EOFError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is not a readable {suffix} file of numbers: {error}") from None


def read_array(path: str | Path, variable: str | None = None) -> np.ndarray:
    """One numeric array of a .npy, .npz, .mat or HDF5 file, with its axes as NumPy or MATLAB showed them.

    A .npy file is mapped, not read, so that any number of envs and processes share one copy.

    :param variable: its name, such as ``"H"``, ``"campaign.H"`` or ``"sets{2}"``. A letter for an index stacks the
        cells along a new first axis, as in ``"user{j}.H"``, and ``"a+1j*b"`` joins real and imaginary parts. The name
        may be left out if the file has only one array with two or more long axes.
    """
    with open_arrays(path) as contents:
        return contents.choose(variable).load()
