"""Arrays that are slow to compute, kept on disk under a hash of all that determines them."""

import contextlib
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from radio_bench.installation import MODEL_SOURCE, versions
from radio_bench.storage import digest, replacing


def cache_folder() -> Path:
    """``RADIO_GYM_CACHE`` names it."""
    return Path(os.environ.get("RADIO_GYM_CACHE") or Path.home() / ".cache" / "radio-gym")


def cached(key: Any, numbers: Sequence[int], compute: Callable[[list[int]], Iterable[np.ndarray]]) -> list[np.ndarray]:
    """An array for each number. ``compute`` gets the missing ones in one call."""
    folder = cache_folder() / digest([key, versions()[MODEL_SOURCE]])
    found = {}
    for number in numbers:
        with contextlib.suppress(OSError, ValueError, EOFError):
            found[number] = np.load(folder / f"{number}.npy", allow_pickle=False)
    missing = [number for number in numbers if number not in found]
    for number, array in zip(missing, compute(missing) if missing else (), strict=True):
        found[number] = array
        with contextlib.suppress(OSError):  # a read-only cache costs time, not results
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(folder / f"{number}.npy") as scratch:
                np.save(scratch, array)
    return [found[number] for number in numbers]
