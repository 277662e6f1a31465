"""Arrays that are slow to compute, kept on disk under a hash of all that determines them."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sb3_ext.bench.storage import digest, replacing


class Cache:
    """One folder of arrays. ``RADIO_GYM_CACHE`` names the root. With no key, nothing is kept."""

    def __init__(self, key: Any) -> None:
        root = Path(os.environ.get("RADIO_GYM_CACHE") or Path.home() / ".cache" / "radio-gym")
        self._folder = None if key is None else root / digest(key)

    def get(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        if self._folder is None:
            return compute()
        path = self._folder / f"{name}.npy"
        with contextlib.suppress(OSError, ValueError, EOFError):
            return np.load(path, allow_pickle=False)
        array = compute()
        with contextlib.suppress(OSError):  # a read-only cache costs time, not results
            self._folder.mkdir(parents=True, exist_ok=True)
            with replacing(path) as scratch:
                np.save(scratch, array)
        return array
