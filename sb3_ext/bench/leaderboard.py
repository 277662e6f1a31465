"""The results that ship with the package, so that a report can stand beside them without retraining."""

import gzip
import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from sb3_ext.bench.results import Result
from sb3_ext.bench.suites import env_ids, plain_id

_FOLDER = Path(__file__).with_name("shipped")


def leaderboard(env_id: str | None = None) -> list[Result]:
    """The shipped results for an id with its default arguments, or for every id: one for each agent and seed."""
    paths = [_FOLDER / f"{name}.json.gz" for name in ([plain_id(env_id)] if env_id else env_ids())]
    stored = [data for path in paths if path.exists() for data in json.loads(gzip.decompress(path.read_bytes()))]
    # The mark keeps them apart from a user's own runs of the same algorithms.
    return [replace(Result.from_data(data), agent=f"{data['agent']} (shipped)") for data in stored]


def ship(env_id: str, results: Iterable[Result]) -> None:
    """Store results in the package, to five digits."""
    rounded = [replace(each, episodes=each.episodes.map(_five_digits)).as_data() for each in results]
    _FOLDER.mkdir(exist_ok=True)
    (_FOLDER / f"{env_id}.json.gz").write_bytes(gzip.compress(json.dumps(rounded).encode(), mtime=0))


def _five_digits(value: float) -> float:
    return float(f"{value:.5g}") if isinstance(value, float) else value
