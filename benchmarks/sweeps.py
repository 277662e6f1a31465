"""Time for a sweep with two workers and with one, and for its report."""

import timing  # isort: skip

import tempfile
from pathlib import Path

from waits import HEADER, alone, beside, command

import sb3_ext


def measure(scratch, runs):
    study = scratch / "study.toml"
    study.write_text(f'env = "EHSR-v0"\nseeds = {list(range(runs))}\nagents = ["lamddpg"]')
    two, one = (command("sweep", study, "--out", scratch / f"{runs}-{n}", "--workers", n) for n in "21")
    yield beside(f"`radio-gym sweep`, {runs} runs of LAMDDPG, 2 workers", two, "1 worker", one)
    yield alone("`radio-gym report` of that", command("report", scratch / f"{runs}-2", "--out", scratch / f"{runs}"))


for split in ("validation", "test"):  # so that the first sweep does not fill the cache for the others
    sb3_ext.evaluate("greedy", "EHSR-v0", split=split)
with tempfile.TemporaryDirectory() as folder:
    timing.publish("sweeps", HEADER, (row for runs in (4, 10) for row in measure(Path(folder), runs)))
