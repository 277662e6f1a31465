"""What the timing scripts share. Import it first: it limits the numerical libraries to one thread."""

import os
import time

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
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
