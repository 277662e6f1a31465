"""The examples, and the code blocks of the docs, run as a user would run them."""

import json
import re
import runpy
import shutil
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from helpers import run_python
from matplotlib import pyplot
from reports import compiled, needs_latex

import sb3_ext
from gym_ehsr.config import EHSRConfig
from gym_iscpt.config import ISCPTConfig

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GALLERY = ROOT / "docs/gallery.md"


def blocks(page, language):
    """A block that cannot run here is marked ```py instead."""
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def test_demo(tmp_path):
    printed = run_python(ROOT / "examples/demo.py", "--timesteps", 600, cwd=tmp_path)
    assert "| optimum | 100.0 |" in printed and "| LAMDDPG |" in printed
    assert (tmp_path / "output/demo/scores-1.png").exists()


def test_compare_solvers(tmp_path):
    assert re.search(r"sdr +solved", run_python(ROOT / "examples/compare_solvers.py", cwd=tmp_path))
    assert (tmp_path / "output/beam-patterns.png").exists()


def test_plain_pytorch():
    assert float(re.search(r"([\d.]+)% of optimum", run_python(ROOT / "examples/plain_pytorch.py"))[1]) > 95


def test_study(tmp_path):
    text = (
        (ROOT / "examples/study.toml")
        .read_text()
        .replace("200_000", "1")
        .replace("episodes", "validation_episodes = 1\nepisodes")
    )
    (tmp_path / "study.toml").write_text(text.replace("[0, 1, 2]", "[0]").replace("= 100", "= 2").replace("5, 10", "5"))
    assert sb3_ext.sweep(tmp_path / "study.toml", tmp_path / "out").ran == 6
    assert "sweep-num_primaries-1.png" in sb3_ext.report(tmp_path / "out", tmp_path / "report").read_text()


def test_the_notebook_leads_to_a_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    cells = json.loads((ROOT / "examples/from_install_to_figure.ipynb").read_text(encoding="utf-8"))["cells"]
    install, *others = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    assert install.startswith("%pip install") and (ROOT / "examples" / install.split()[-1] / "pyproject.toml").exists()
    code = re.sub(r"timesteps=[\d_]+", "timesteps=1", "\n".join(others)).replace("[0, 1, 2]", "[0]")
    exec(re.sub(r"episodes=\d+", "episodes=2", code), {})
    pyplot.close("all")
    rows = pd.read_csv("output/notebook/rate.csv")
    assert rows["agent"].value_counts().to_dict() == {"APG": 3, "Mine": 3, "Optimum": 3}


def test_the_gallery_runs_and_its_paper_has_no_overfull_box(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = re.sub(r"timesteps=[\d_]+", "timesteps=1, validation_episodes=2", "\n".join(blocks(GALLERY, "python")))
    code = code.replace("range(3)", "range(1)").replace("import evaluate, ", "import ")
    exec(code, {"evaluate": lambda *given, **named: sb3_ext.evaluate(*given, **named | {"episodes": 2})})
    pyplot.close("all")
    assert {path.name for path in Path("gallery").glob("*.png")} | {"page.png", "paper.tex"} == {
        path.name for path in (ROOT / "docs/gallery").iterdir()
    }
    if not needs_latex.args[0]:
        shutil.copy(ROOT / "docs/gallery/paper.tex", "gallery")
        assert "Overfull" not in compiled("gallery")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") and page != GALLERY], ids=lambda page: page.name
)
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    code = re.sub(r"(learn\(|timesteps=)[\d_]+", r"\g<1>600", "\n".join(blocks(page, "python")))  # train briefly
    (tmp_path / "page.py").write_text(code, encoding="utf-8")
    assert len(runpy.run_path("page.py", run_name="__main__")) > 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_page_of_arguments_is_what_the_code_says():
    written = runpy.run_path(str(ROOT / "docs_tools/arguments.py"))["page"]()
    assert (ROOT / "docs/arguments.md").read_text(encoding="utf-8") == written, "Run python docs_tools/arguments.py"
    assert all(f"`{name}`" in written for name in [*EHSRConfig.model_fields, *ISCPTConfig.model_fields])
