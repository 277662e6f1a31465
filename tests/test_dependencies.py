"""What an old dependency breaks without any other test noticing. ``make test-lowest`` runs these on the oldest."""

import subprocess
import sys


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, encoding="utf-8")


def test_the_command_shows_its_help_and_asks_for_a_missing_argument():
    assert "--timesteps" in python("-m", "radio_bench", "train", "--help").stdout
    assert "Missing" in python("-m", "radio_bench", "train").stderr


def test_tensorboard_starts():
    started = python("-m", "tensorboard.main", "--version")
    assert started.returncode == 0, started.stderr
