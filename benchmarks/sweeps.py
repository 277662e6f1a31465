"""Time for a sweep with two workers and with one, and for its report."""

import timing  # isort: skip

import tempfile
from pathlib import Path

import numpy as np
from waits import HEADER, alone, beside, command

import sb3_ext


def training_s(folder):
    return np.mean([sb3_ext.Result.load(path).training_s for path in folder.glob("cells/*/result.json")])


def measure(scratch):
    study = scratch / "study.toml"
    study.write_text('env = "EHSR-v0"\nseeds = [0, 1, 2, 3]\nagents = ["lamddpg"]')
    for turn in range(1, 4):
        folders = {workers: scratch / f"{turn}-{workers}" for workers in "21"}
        two, one = (command("sweep", study, "--out", out, "--workers", workers) for workers, out in folders.items())
        yield beside(f"`radio-gym sweep`, 2 workers, try {turn}", two, "1 worker", one)
        shared, lone = map(training_s, folders.values())
        yield "One run's training in it", f"{shared:.3g}", "1 worker", f"{lone:.3g}", f"{lone / shared:.2f}"
    yield alone("`radio-gym report` of one", command("report", scratch / "1-2", "--out", scratch / "report"))


for split in ("validation", "test"):  # so that the first sweep does not fill the cache for the others
    sb3_ext.evaluate("greedy", "EHSR-v0", split=split)
with tempfile.TemporaryDirectory() as folder:
    timing.publish("sweeps", HEADER, measure(Path(folder)))
