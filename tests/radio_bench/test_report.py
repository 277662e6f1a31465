import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from reports import compiled, needs_latex
from scipy import stats as scipy_stats

import sb3_ext

NAMES = [r"=1+1 $\bad{ 50% a_b|c & <b>x</b>", r"_[link](x) `y` \input{z} #1 ~^ ε a__b__ _c_ d-e Λ≥é Ж " + "W" * 40]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    results = [
        sb3_ext.evaluate(
            lambda _, a=action + seed / 100: [a],
            "EHSR-v0",
            {"horizon": 10, "num_primaries": count},
            episodes=6,
            name=name,
            seed=seed,
        )
        for name, action in zip(NAMES, (0.7, -0.5), strict=True)
        for count in (2, 5)
        for seed in range(4)
    ]
    return sb3_ext.report(results, tmp_path_factory.mktemp("report")).parent


def test_the_table_recomputes_from_the_episodes(folder):
    sums = pd.read_csv(folder / "episodes.csv").groupby(["agent", "setting", "seed"]).sum(numeric_only=True)
    by_seed = sums["earned"] / sums["attainable"]
    for row in pd.read_csv(folder / "scores.csv").itertuples():
        scores = by_seed[row.agent, row.setting]
        interval = scipy_stats.ttest_1samp(scores, 0).confidence_interval()
        assert (row.score, row.score_low, row.score_high) == pytest.approx((scores.mean(), *interval))
        assert row.iqm_low <= row.iqm == pytest.approx(np.sort(scores)[1:3].mean())
    assert (pd.read_csv(folder / "comparisons.csv")["difference_low"] > 0).tolist() == [True, True]


def test_names_stay_text(folder):
    tokens = MarkdownIt().enable("table").parse((folder / "report.md").read_text())
    cells = [token.children for token in tokens if token.type == "inline"]
    assert set(NAMES) <= {"".join(child.content for child in cell if child.type == "text") for cell in cells}
    assert set(pd.read_csv(folder / "scores.csv")["agent"]) == {"'" + NAMES[0], NAMES[1]}
    assert r"\input" not in (folder / "scores.tex").read_text()


def test_figures_have_their_data_and_no_type_3_fonts(folder):
    pdf = (folder / "sweep-num_primaries-1.pdf").read_bytes()
    assert b"/Type3" not in pdf and b"/FontFile2" in pdf
    assert sorted(pd.read_csv(folder / "sweep-num_primaries-1.csv")["num_primaries"]) == [2, 2, 5, 5]


@needs_latex
def test_the_latex_compiles(folder, tmp_path):
    wide, narrow = ("scores", "comparisons", "timings"), ("compact-1", "parameters")
    tables = [
        rf"\begin{{{kind}}}{(folder / f'{name}.tex').read_text()}\end{{{kind}}}"
        for kind, names in [("table*", wide), ("table", narrow)]
        for name in names
    ]
    start = r"\documentclass{IEEEtran}\usepackage{booktabs,tabularx}\begin{document}Text"
    (tmp_path / "paper.tex").write_text("\n".join([start, *tables, r"\end{document}"]))
    assert "Overfull" not in compiled(tmp_path)


def test_latex_keeps_every_problem_and_note_in_few_columns(tmp_path):
    agents = ("optimum", "greedy")
    results = [sb3_ext.evaluate(a, "EHSR-v0", {"horizon": count}, episodes=1) for a in agents for count in (2, 3)]
    lines = (sb3_ext.report(results, tmp_path).parent / "scores.tex").read_text().splitlines()
    assert lines[0] == r"\begin{tabular}{lccc}"
    firsts = [line.split(" & ")[0] for line in lines if "horizon" in line or "textsuperscript" in line]
    rows = [r"optimum\textsuperscript{1}", r"greedy\textsuperscript{2}"]
    assert firsts[1:3] == firsts[4:6] == rows and "horizon=2" in firsts[0] and "horizon=3" in firsts[3]
    assert "{1} uses future channels" in firsts[6] and "{2} uses direct action" in firsts[7]


def test_nothing_is_overwritten_or_pooled_by_mistake(tmp_path):
    result = sb3_ext.evaluate("greedy", "EHSR-v0", episodes=2, seed=0)
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(FileExistsError, match="not a report"):
        sb3_ext.report(result, tmp_path)
    other = sb3_ext.evaluate(lambda _: [0.5], "EHSR-v0", episodes=2, seed=0, name="Mine")
    clash = sb3_ext.evaluate(lambda _: [0.6], "EHSR-v0", episodes=2, seed=0, name="Mine")
    with pytest.raises(ValueError, match="different names"):
        sb3_ext.report([other, clash], tmp_path / "new")
    assert "counts once" in sb3_ext.report([result, result], tmp_path / "new").read_text()
    assert pd.read_csv(tmp_path / "new/scores.csv")["seeds"].tolist() == [1]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_folder_holds_the_whole_new_report_or_the_whole_old_one(tmp_path, monkeypatch):
    results = [sb3_ext.evaluate(name, "EHSR-v0", {"horizon": 3}, episodes=2) for name in ("greedy", "random")]
    sb3_ext.report(results, tmp_path)
    (tmp_path / "scores-notes.csv").write_text("mine")
    old = contents(tmp_path)
    for failing, name in [(Figure, "savefig"), (Path, "rename")]:
        with monkeypatch.context() as patch, pytest.raises(OSError, match="disk is full"):
            patch.setattr(failing, name, failing_at_second_call(getattr(failing, name)))
            sb3_ext.report(results[0], tmp_path)
        assert contents(tmp_path) == old
    sb3_ext.report(results[0], tmp_path, show=[])
    assert set(old) - set(contents(tmp_path)) == {
        *(f"comparisons.{suffix}" for suffix in ("csv", "md", "tex")),
        *(f"scores-1.{suffix}" for suffix in ("csv", "pdf", "png")),
    }
    (tmp_path / "comparisons.csv").write_text("mine")
    with pytest.raises(FileExistsError, match=r"comparisons\.csv is not part of the report"):
        sb3_ext.report(results, tmp_path, show=[])


def failing_at_second_call(call):
    calls = itertools.count(1)

    def failing(*arguments, **options):
        if next(calls) == 2:
            raise OSError("The disk is full")
        return call(*arguments, **options)

    return failing
