"""Writing files so that a kill leaves either the old one or the new one, and naming things by content."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of ``path`` if the block succeeds."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    try:
        yield scratch
        os.replace(scratch, path)  # noqa: PTH105
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, data: Any) -> None:
    """Write the whole file, or leave the old one."""
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(data, indent=1), encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    """The table in a JSON file."""
    try:
        data = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    if not isinstance(data, dict):
        raise ValueError(f"{path} was not written by radio-gym")
    return data


def stored_format(data: Mapping[str, Any], newest: int, what: str) -> int:
    """The version of stored data, if this release can read it."""
    if (found := data.get("format")) not in range(1, newest + 1):
        raise ValueError(f"This {what} has format {found!r}; this release of radio-gym reads formats 1 to {newest}")
    return int(data["format"])


def digest(data: Any) -> str:
    """A short hash of JSON data."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:20]
