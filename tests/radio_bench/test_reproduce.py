import re

import numpy as np
import pandas as pd
import pytest
from helpers import ENV_IDS, run_python
from scipy import stats

import sb3_ext
from radio_bench.sweeps import reproduction

TINY = """
[common]
env = "EHSR-v0"
env_kwargs = { fading = "fixed", horizon = 10 }
draw_per_seed = true
episodes = 1
validation_episodes = 1
show = ["mean_rate", "score"]
[budgets.quick]
seeds = [0, 1, 2]
checkpoints = 2
timesteps.apg = 1280
[agents]
APG = { agent = "apg" }
linear = { agent = "optimum", env_kwargs.harvester = "linear" }
[figures.1]
title = "Rates"
agents = ["APG", "optimum", "linear"]
[figures.2]
title = "Actions"
agents = ["APG", "optimum"]
show = ["actions"]
"""


@pytest.mark.parametrize(
    ("study", "figures"),
    [
        ("ehsr", range(5, 12)),
        ("iscpt", range(3, 11)),
        ("leaderboard", ENV_IDS),
        ("hardware", ["floor", "circuit"]),
        ("variations", ["chains", "efficiency", "tradeoff"]),
    ],
)
@pytest.mark.parametrize("budget", ["quick", "paper"])
def test_every_figure_is_a_valid_study(study, figures, budget):
    assert {figure.name for figure in reproduction.paper_figures(study, budget, seeds=1)} == set(map(str, figures))


def test_figures_share_cells_and_pair_their_draws(tmp_path, monkeypatch):
    (tmp_path / "tiny.toml").write_text(TINY)
    monkeypatch.setattr(reproduction, "suite_files", lambda _: [tmp_path / "tiny.toml"])
    out = tmp_path / "out"
    assert sb3_ext.reproduce("tiny", out).ran == 9
    episodes = pd.read_csv(out / "quick/figure-1/episodes.csv").set_index(["agent", "seed"])
    assert episodes.loc["optimum", "mean_rate"].nunique() == 3
    gaps = (
        (episodes.loc["APG", "mean_rate"] - episodes.loc["optimum", "mean_rate"])
        / episodes.loc["APG", "reference_rate"]
    ).values
    [row] = pd.read_csv(out / "quick/figure-1/comparisons.csv").itertuples()  # none across harvesters
    assert (row.difference_low, row.difference_high) == pytest.approx(stats.ttest_1samp(gaps, 0).confidence_interval())
    levels = pd.read_csv(out / "quick/figure-1/curves-1.csv").query("timesteps.isna()").set_index("agent")["mean_rate"]
    rates = episodes["mean_rate"].groupby("agent").mean().drop("APG")  # validation has the same fixed channels
    assert levels.to_dict() == pytest.approx(rates.to_dict())
    shares = pd.read_csv(out / "quick/figure-2/actions-1.csv").groupby("agent")["share"].sum()
    assert shares.to_dict() == pytest.approx({"APG": 1, "optimum": 1})


def test_a_shipped_figure_from_the_command_line(tmp_path):
    options = ("--figure", "tradeoff", "--out", tmp_path)
    assert "15 cells ran" in run_python("-m", "radio_bench", "reproduce", "variations", *options)
    assert "among rate, harvest and sensing" in (tmp_path / "quick/figure-tradeoff/report.md").read_text()


@pytest.mark.parametrize("arguments", [{"study": "eshr"}, {"budget": "quik"}, {"figures": [55]}])
def test_a_mistyped_name_is_refused(arguments, tmp_path):
    with pytest.raises(ValueError, match="Did you mean"):
        sb3_ext.reproduce(**{"study": "ehsr", "out": tmp_path / "out"} | arguments)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_the_shipped_results_come_from_todays_channels_and_reference(env_id):
    shipped = {result.agent.removesuffix(" (shipped)"): result for result in sb3_ext.leaderboard(env_id)}
    assert {"LAMDDPG", "APG", "DDPG", "TD3", "SAC", "PPO", "constant", "random"} <= shipped.keys()
    fresh = sb3_ext.evaluate("random", env_id, episodes=3)
    columns = ["episode", "solved", "mean_rate", "reward", "reference_rate"]
    pd.testing.assert_frame_equal(shipped["random"].episodes[columns][:3], fresh.episodes[columns], rtol=1e-3)
    assert {result.reference for result in shipped.values()} == {fresh.reference}


def test_a_report_stands_beside_the_leaderboard(tmp_path):
    mine = sb3_ext.evaluate(lambda _: [0.3], "EHSRDeadline-v0", episodes=5, name="APG", seed=0)
    sb3_ext.report(mine, tmp_path, leaderboard=True)
    rows = pd.read_csv(tmp_path / "comparisons.csv").query("agent == 'APG' and against == 'optimum (shipped)'")
    assert rows["difference"].item() == pytest.approx(mine.summary["score"] - 1, abs=1e-4)
    assert set(pd.read_csv(tmp_path / "scores.csv")["env"]) == {"EHSRDeadline-v0"}


def test_the_docs_show_the_shipped_scores(repository):
    sections = re.split(r"^## ", (repository / "docs/leaderboard.md").read_text(encoding="utf-8"), flags=re.MULTILINE)
    for env_id in ENV_IDS:
        [section] = [each for each in sections if each.startswith(f"{env_id}\n")]
        scores = {}
        for result in sb3_ext.leaderboard(env_id):
            scores.setdefault(result.agent.removesuffix(" (shipped)"), []).append(result.summary["score"])
        for agent, by_seed in scores.items():
            assert f"| {agent} | {100 * np.mean(by_seed):.1f}" in section


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_a_shipped_row_is_tuned_just_where_the_study_has_tuned_settings(env_id):
    [figure] = reproduction.paper_figures("leaderboard", "paper", [env_id], seeds=1)
    wanted = {f"{cell.name} (shipped)": cell.run.trials for cell in figure.cells if cell.run}
    assert {each.agent: each.trials for each in sb3_ext.leaderboard(env_id) if each.timesteps} == wanted
