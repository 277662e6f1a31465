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
        if not path.exists():
            return None
        rows = pd.read_csv(path, dtype={"setting": object, "notes": object})
        return rows.fillna(dict.fromkeys(rows.columns.intersection(["setting", "notes"]), ""))
