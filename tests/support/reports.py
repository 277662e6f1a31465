"""Reading a report back."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
import pytest

import sb3_ext

_has_latex = shutil.which("pdflatex") and subprocess.run(["kpsewhich", "IEEEtran.cls"], capture_output=True).stdout
needs_latex = pytest.mark.skipif(not _has_latex, reason="needs pdflatex with IEEEtran")


def compiled(folder):
    """What pdflatex prints for the folder's paper.tex."""
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=folder, capture_output=True, text=True, errors="replace"
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def reported(sources, table="scores", show=(), **options):
    """One CSV file of a report, or None if it has none. No figure is drawn unless one is asked for."""
    with tempfile.TemporaryDirectory() as folder:
        sb3_ext.report(sources, folder, show, **options)
        path = Path(folder, f"{table}.csv")
        if not path.exists():
            return None
        rows = pd.read_csv(path, dtype={"setting": object, "notes": object})
        return rows.fillna(dict.fromkeys(rows.columns.intersection(["setting", "notes"]), ""))
