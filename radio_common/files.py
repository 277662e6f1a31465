"""Telling data files apart by their contents."""

import hashlib
from functools import lru_cache
from pathlib import Path


def file_hash(path: Path) -> str:
    """SHA-256, computed again only when the file has changed."""
    status = path.stat()
    return _hash(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=64)
def _hash(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
