"""Telling data files apart by their contents."""

import hashlib
from functools import lru_cache
from pathlib import Path


def file_version(path: Path) -> tuple[int, ...]:
    """Changes whenever the file does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def file_hash(path: Path) -> str:
    """SHA-256, computed again only when the file has changed."""
    return _hash(path, file_version(path))


@lru_cache(maxsize=64)
def _hash(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
