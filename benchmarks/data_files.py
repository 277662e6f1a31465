"""``radio-gym inspect`` on files of 1 GB, and the share of draws that thresholds from data leave solvable."""

import timing  # isort: skip

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import gym_iscpt
from radio_gym.references import reference_for

FILES = {
    "Scenes": ((244_141, 4, 64), complex, "C"),
    "Scenes, samples last": ((4, 64, 244_141), complex, "C"),
    "A pool, in Fortran order": ((976_563, 128), np.complex64, "F"),
    "A pool, parts first": ((2, 976_563, 64), float, "C"),
    "A trace": ((41_666_667, 3), float, "C"),
}


def inspected(shape, dtype, order):
    """The seconds, of the clock and of the processor, and the most megabytes that the command takes."""
    with tempfile.TemporaryDirectory() as folder:
        header = {"descr": np.dtype(dtype).str, "fortran_order": order == "F", "shape": shape}
        block = np.random.default_rng(0).uniform(1e-5, 1e-4, 10**7 // np.dtype(dtype).itemsize).astype(dtype)
        with Path(folder, "h.npy").open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            for _ in range(101):
                block.tofile(file)
        command, start = [sys.executable, "-m", "radio_bench", "inspect", "h.npy"], time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        return (
            f"{time.perf_counter() - start:.1f}",
            f"{usage.ru_utime + usage.ru_stime:.1f}",
            f"{usage.ru_maxrss * 1024 / 1e6:.0f}",
        )


def solved(antennas, spread_db, share):
    """A pool of 1,000 Rayleigh channels, whose gains spread evenly over so many decibels below -60."""
    rng = np.random.default_rng(0)
    gains = 10 ** (rng.uniform(-60 - spread_db, -60, (1000, 1)) / 10)
    pool = np.sqrt(gains / 2) * (rng.normal(size=(1000, antennas, 2)) @ [1, 1j])
    start = time.process_time()
    thresholds = gym_iscpt.thresholds_from_data(share, channels=pool)
    seconds = time.process_time() - start
    task = gym_iscpt.ISCPTTask(channels=pool, split="test", horizon=1, **thresholds)
    found = np.mean(reference_for(task).play(task, range(100))[0, :, 1] > 0)
    return antennas, f"{spread_db} dB", f"{share:.0%}", f"{found:.0%}", f"{seconds:.0f}"


if "thresholds" not in sys.argv:
    rows = ((f"{name}, {file[0]}", *inspected(*file)) for name, file in FILES.items())
    timing.publish("inspect", ["File", "Seconds", "CPU seconds", "Peak MB"], rows, "own-data.md")
if "inspect" not in sys.argv:
    rows = (solved(*case) for case in [(8, 10, 0.9), (24, 40, 0.9), (64, 20, 0.7)])
    header = ["Antennas", "Spread of gains", "`share`", "Test draws solved", "CPU seconds of the call"]
    timing.publish("thresholds", header, rows, "own-data.md")
