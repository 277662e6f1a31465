"""Rows of a table of how long users wait, for calls and for whole processes."""

import timing  # isort: skip

import os
import subprocess
import sys
from functools import partial

HEADER = ["Work", "Seconds", "Peer", "Peer's seconds", "Times as fast"]
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode, as the peers do


def python(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def command(*arguments):
    return python("-m", "radio_bench", *arguments)


def alone(name, work, rounds=1):
    return name, f"{timing.side_by_side([work], rounds)[0]:.3g}", "", "", ""


def beside(name, work, peer_name, peer, rounds=1):
    ours, theirs = timing.side_by_side([work, peer], rounds)
    return name, f"{ours:.3g}", peer_name, f"{theirs:.3g}", f"{theirs / ours:.2f}"
