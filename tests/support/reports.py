"""Reading a report back."""

import tempfile
from pathlib import Path

import pandas as pd

import sb3_ext


def reported(sources, table="scores", show=(), **options):
    """One CSV file of a report, or None if it has none. No figure is drawn unless one is asked for."""
    with tempfile.TemporaryDirectory() as folder:
        sb3_ext.report(sources, folder, show, **options)
        path = Path(folder, f"{table}.csv")
        return pd.read_csv(path, converters={"setting": str, "notes": str}) if path.exists() else None
