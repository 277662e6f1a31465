"""The tables of a paper say no more than the results support."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from reports import reported

import sb3_ext
from radio_bench.reporting import text
from radio_bench.results import BOUND


@pytest.fixture(scope="module")
def optimum():
    return sb3_ext.evaluate("optimum", "EHSR-v0", {"horizon": 3}, episodes=4)


def scoring(template, name, score, seed=None, uses=""):
    rows = template.episodes
    identity = dataclasses.replace(template.identity, kind=name, origin="other", named=True, weights=str(score))
    rows = rows.assign(earned=score * rows["attainable"], mean_rate=score * rows["mean_rate"])
    return dataclasses.replace(template, agent=name, identity=identity, episodes=rows, seed=seed, uses=uses)


@pytest.mark.parametrize(
    ("ours", "is_bold"),
    [([0.90, 0.91, 0.92], True), ([0.80, 0.91, 0.99], False), ([0.91], False)],
    ids=["clear", "within the spread", "one seed"],
)
def test_the_best_is_bold_only_if_it_is_clearly_ahead(optimum, ours, is_bold, tmp_path):
    results = [optimum, scoring(optimum, "Rule", 0.85)]
    results += [scoring(optimum, "Ours", score, seed) for seed, score in enumerate(ours)]
    lines = (sb3_ext.report(results, tmp_path, []).parent / "compact-1.tex").read_text().splitlines()
    assert [line.split(" & ")[0] for line in lines if "textbf" in line] == ["Ours"] * is_bold


def test_the_parameters_are_those_that_have_an_effect():
    results = [
        sb3_ext.evaluate("random", "EHSR-v0", {"horizon": 2, "harvester": "linear", "max_power_w": power}, episodes=3)
        for power in (0.1, 0.02)
    ]
    values = reported(results, "parameters").set_index("Parameter")["Value"]
    assert values[["Maximum power", "Noise density", "Test episodes"]].tolist() == ["20, 100 mW", "−170 dBm/Hz", "3"]
    assert not values.index.str.contains("saturation|Correlation|Split").any()


def test_only_the_tightest_bound_is_shown_at_each_point():
    templates = [sb3_ext.evaluate("optimum", "EHSR-v0", {"horizon": count}, episodes=2) for count in (2, 3)]
    bounds = {"A": (1.1, 1.4), "B": (1.3, 1.2)}
    results = [scoring(templates[n], name, each[n], uses=BOUND) for name, each in bounds.items() for n in (0, 1)]
    table = reported(results)
    assert table["score"].tolist() == pytest.approx([1.1, 1.2]) and set(table["agent"]) == {"tightest bound"}
    assert table["notes"].str[-1].tolist() == ["A", "B"] and reported(results[::2])["agent"].tolist() == ["A"]


def test_the_quick_writer_agrees_with_pandas(tmp_path):
    frames = [pd.DataFrame({"n": [0, 1], "x": [1 / 3, np.nan]}), pd.DataFrame({"n": [2, 3], "y": [-np.inf, 1e-300]})]
    labels = [{"agent": '=a, "null" NaN\n],[', "seed": None}, {"agent": "b", "seed": 3}]
    text.write_labelled_numbers(list(zip(labels, frames, strict=True)), tmp_path / "quick.csv")
    text.write_csv(
        pd.concat(frame.assign(**each) for frame, each in zip(frames, labels, strict=True)), tmp_path / "plain.csv"
    )
    pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / f"{n}.csv") for n in ("quick", "plain")), check_like=True)
