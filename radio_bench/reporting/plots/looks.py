"""Each agent's colour, marker and dash.

An agent gets a number when it is first drawn, and a file in the cache keeps that number. So it looks the same in every
figure, whichever script or command draws it, and whichever agents stand beside it.
"""

import contextlib
import itertools
from collections.abc import Iterable
from typing import Any

import matplotlib as mpl

from radio_bench.cache import cache_folder
from radio_bench.storage import read_json, write_json

_MARKERS = "os^Dvx*P<>+X"
DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1, 1.2)), (0, (8, 2)), (0, (4, 1.2, 1, 1.2, 1, 1.2)))
_FILLS = ("none", "full")
_DISTINCT = len(_MARKERS) * len(DASHES) * len(_FILLS)
"""So many numbers differ without their colour."""


def look(number: int, variant: int = 0) -> dict[str, Any]:
    """The keywords of ``plot``. The ``variant`` changes only the dash, for one agent at several settings."""
    colours = mpl.rcParams["axes.prop_cycle"].by_key().get("color", ["black"])
    turn = number // len(_MARKERS)
    return {
        "color": colours[number % len(colours)],
        "marker": _MARKERS[_marker(number)],
        "linestyle": DASHES[(_marker(number) + turn + variant) % len(DASHES)],
        "fillstyle": _FILLS[turn // len(DASHES) % len(_FILLS)],
    }


def _marker(number: int) -> int:
    """Each turn through the colours pairs them with other markers."""
    return (number + number // len(_MARKERS)) % len(_MARKERS)


def numbers_of(agents: Iterable[str]) -> dict[str, int]:
    """The number of each agent in a figure. A new one gets a colour and a marker that the others there lack."""
    path, agents, known = cache_folder() / "looks.json", list(dict.fromkeys(agents)), {}
    with contextlib.suppress(OSError, ValueError):
        known = {name: number for name, number in read_json(path).items() if type(number) is int}
    here: dict[str, int] = {}
    for name in sorted(agents, key=lambda name: name not in known):
        is_free = name in known and all((known[name] - other) % _DISTINCT for other in here.values())
        here[name] = known[name] if is_free else _new_number({*known.values(), *here.values()}, list(here.values()))
    if known | here != known:
        with contextlib.suppress(OSError):  # without the file, agents are numbered anew in each figure
            path.parent.mkdir(parents=True, exist_ok=True)
            write_json(path, known | here)
    return here


def _new_number(taken: set[int], beside: list[int]) -> int:
    def likeness(number: int) -> tuple[int, int]:
        same_colour = sum((number - other) % len(_MARKERS) == 0 for other in beside)
        return same_colour, sum(_marker(number) == _marker(other) for other in beside)

    unused = (number for number in itertools.count() if number not in taken)
    return min(itertools.islice(unused, 2 * len(_MARKERS)), key=likeness)
