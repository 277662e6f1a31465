"""The results that ship with each suite, so that a report can stand beside them without retraining."""

import gzip
import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from radio_bench.installation import suite_files
from radio_bench.problem import registered_id
from radio_bench.results import Result


def leaderboard(env_id: str | None = None) -> list[Result]:
    """The shipped results for an id with its default arguments, or for every id: one for each agent and seed."""
    paths = [
        path
        for path in suite_files("shipped/*.json.gz")
        if not env_id or path.name == f"{registered_id(env_id)}.json.gz"
    ]
    # The mark keeps them apart from a user's own runs of the same algorithms.
    return [replace(each, agent=f"{each.agent} (shipped)") for path in paths for each in read_shipped(path)]


def read_shipped(path: Path) -> list[Result]:
    """The results in a file that :func:`ship` wrote."""
    return [Result.from_data(data, path) for data in json.loads(gzip.decompress(path.read_bytes()))]


def ship(path: Path, results: Iterable[Result]) -> None:
    """Store results as a suite's ``shipped/ID.json.gz``, to five digits and without their timelines."""
    rounded = [replace(each, episodes=each.episodes.map(_five_digits), timeline=None).as_data() for each in results]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(json.dumps(rounded).encode(), mtime=0))


def _five_digits(value: float) -> float:
    return float(f"{value:.5g}") if isinstance(value, float) else value
