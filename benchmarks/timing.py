"""What the timing scripts share. Import it first: it limits the numerical libraries to one thread."""

import itertools
import os
import re
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def side_by_side(works, rounds=5):
    """The least time of each, taking turns, so that a busy moment hurts none of them alone."""
    times = [[seconds(work) for work in works] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def print_table(header, rows):
    """Each row appears as soon as it is measured."""
    text = ""
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        line = f"| {' | '.join(map(str, row))} |\n"
        print(line, end="", flush=True)
        text += line
    print()
    return text


def publish(name, header, rows, page="performance.md"):
    """Print a table, and put it in place of the one that follows ``<!-- name -->`` in the docs."""
    path, table = Path(__file__).parent.parent / "docs" / page, print_table(header, rows)
    before, mark, after = path.read_text(encoding="utf-8").partition(f"<!-- {name} -->\n")
    assert mark, f"{page} has no place for {name}"
    path.write_text(before + mark + table + re.sub(r"\A(\|.*\n)*", "", after), encoding="utf-8")
