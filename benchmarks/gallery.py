"""Runs the code of docs/gallery.md, compiles its paper, and renews the pictures in docs/gallery.

Usage: python benchmarks/gallery.py [FOLDER]

It needs pdflatex with IEEEtran, and pdftoppm. A new FOLDER keeps all that was made, with paper.pdf.
"""

import timing  # noqa: F401  # isort: skip

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parent.parent / "docs"


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    os.environ["RADIO_GYM_CACHE"] = str(folder / "cache")  # so that the agents get the first looks
    page = (DOCS / "gallery.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)), {})
    os.chdir("gallery")
    shutil.copy(DOCS / "gallery/paper.tex", ".")
    log = subprocess.run(["pdflatex", "-halt-on-error", "paper"], check=True, capture_output=True, text=True).stdout
    print(f"{log.count('Overfull')} overfull boxes")
    subprocess.run(["pdftoppm", "-png", "-gray", "-r", "110", "-singlefile", "paper.pdf", "page"], check=True)
    for name in re.findall(r"\(gallery/([\w-]+\.png)\)", page):
        Image.open(name).convert("RGB").quantize(128).save(DOCS / "gallery" / name, optimize=True)


with tempfile.TemporaryDirectory() as scratch:
    main(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve())
