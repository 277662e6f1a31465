"""``tune``: rounds of trials on the workers of a sweep, and then the best few again on fresh seeds."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout
from tqdm.auto import tqdm

from radio_bench.scoring.achievable import require_reach
from radio_bench.sweeps.running import run_cells
from radio_bench.training.presets import requested_config, save_settings
from radio_bench.tuning import proposing
from radio_bench.tuning.search import BEST, INDEX, Plan, Search
from radio_bench.tuning.space import Point, space_for
from radio_bench.tuning.trial import Trial

_FIRST_CONFIRMING_SEED, _FIRST_TRIAL_SEED, _SEED_STEP = 10**6, 10**7, 10**4
"""Far from the seeds of a study, and from each other: SB3 gives its env i the seed plus i."""


@dataclass(frozen=True)
class Tuned:
    """What ``tune`` found."""

    file: Path
    """The best settings. ``train`` and studies take this path as their agent."""
    settings: dict[str, Any]
    """What the best trial changed, by the names of the space. Empty if no trial beat the preset."""
    score: float
    """On validation: the mean over the fresh seeds, or the trial's own score if nothing was confirmed."""
    trials: pd.DataFrame = field(repr=False)
    """The rows of ``trials.csv``."""


def tune(
    agent: Any,
    env_id: str | None = None,
    *,
    out: str | Path,
    space: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    trials: int = 30,
    finalists: int = 3,
    seeds: int = 3,
    at_once: int = 4,
    sampler: str = "tpe",
    prune: bool = True,
    try_preset: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    progress_bar: bool = False,
    **changes: Any,
) -> Tuned:
    """Search a learner's settings on validation episodes. Called again, it goes on where it stopped.

    :param agent: anything that ``train`` takes.
    :param space: a TOML file or its table. The default is the one that ships for the learner.
    :param trials: how many settings to try. A second call may raise it.
    :param finalists: so many of the best are trained again, and the best mean wins. 0 takes the best trial as it is.
    :param seeds: how many fresh seeds each of those gets.
    :param at_once: the trials of one round, which run side by side. It shapes the search, and ``workers`` does not.
    :param sampler: ``"tpe"`` or ``"random"``.
    :param prune: stop a trial that falls below the median of the finished ones.
    :param try_preset: make the learner's own settings the first trial.
    :param workers: local processes, as for ``sweep``; or give a Dask ``scheduler``.
    :param changes: what all trials share, as for ``train``: ``timesteps``, ``env_kwargs``, ``arguments`` and so on.
        A ``seed`` gives another search.
    """
    proposing.load_optuna()
    budget = {"trials": trials, "finalists": finalists, "seeds": seeds, "at_once": at_once}
    plan = Plan.parse(budget | {"sampler": sampler, "prune": prune, "try_preset": try_preset})
    base, out = requested_config(agent, env_id, changes), Path(out)
    chosen = space_for(base, space)
    unsaved = Search.open(out, base, chosen)
    for point in chosen.extremes():
        unsaved.config(point)
    require_reach(base.problem("validation"))
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".tuning", timeout=5), tqdm(disable=not progress_bar, unit="run") as bar:
            search = Search.open(out, base, chosen)
            bar.reset(max(plan.trials, len(search.trials)) + min(plan.finalists, plan.trials) * plan.seeds)

            def run(some: Sequence[Trial]) -> None:
                _run(search, some, workers, scheduler)
                bar.update(sum(each.status != "waiting" for each in search.trials + search.confirmations) - bar.n)

            run(search.trials)
            while len(search.trials) < plan.trials:
                _add_round(search, plan)
                run(search.trials)
            return _conclude(search, plan, run)
    except Timeout:
        raise FileExistsError(f"Another search is running in {out}") from None


def _add_round(search: Search, plan: Plan) -> None:
    earlier, base = list(search.trials), search.base
    count, starts = min(plan.at_once, plan.trials - len(earlier)), plan.try_preset and not earlier
    points: list[Point] = [{}] * starts + proposing.propose(
        search.space, earlier, count - starts, plan.sampler, base.seed
    )
    floors = proposing.floors(earlier, base.checkpoints) if plan.prune else []
    for number, point in enumerate(points, len(earlier)):
        seed = (_FIRST_TRIAL_SEED + _SEED_STEP * number + base.seed) % 2**32
        search.trials.append(Trial(f"trial-{number}", point, seed, floors))


def _run(search: Search, trials: Sequence[Trial], workers: int | None, scheduler: str | None) -> None:
    """Those that are waiting. They are stored first, so a search that is killed takes up the very same ones."""
    if not (waiting := [trial for trial in trials if trial.status == "waiting"]):
        return
    search.save()
    cells = [trial.cell(search.config(trial.point, seed=trial.seed)) for trial in waiting]
    run_cells(cells, search.folder, None, workers, scheduler, progress_bar=False)
    for trial in waiting:
        trial.read_outcome(search.folder / "cells" / trial.name)
    if all(trial.status == "failed" for trial in search.trials):
        # The cause is hardly the settings. They stay stored as waiting, to run again once it is mended.
        raise RuntimeError(
            f"Every trial of the first round failed. The error of {waiting[0].name}:\n{waiting[0].error}"
        )
    search.save()


def _conclude(search: Search, plan: Plan, run: Callable[[Sequence[Trial]], None]) -> Tuned:
    """A trial's own score is the best of many, and so too high. Only the fresh seeds decide among the finalists."""
    ranked = sorted((each for each in search.trials if each.status == "finished"), key=lambda each: -(each.score or 0))
    distinct = [trial for n, trial in enumerate(ranked) if all(trial.point != other.point for other in ranked[:n])]
    finalists = distinct[: plan.finalists]
    known = {each.name: each for each in search.confirmations if each.status == "finished"}
    wanted = [
        Trial(f"{trial.name}-seed-{number}", trial.point, _FIRST_CONFIRMING_SEED + _SEED_STEP * number)
        for trial in finalists
        for number in range(plan.seeds)
    ]
    search.confirmations = [known.get(each.name, each) for each in wanted]
    run(search.confirmations)
    search.save()
    scores = [search.confirmed_score(each) for each in finalists] if finalists else [each.score for each in ranked[:1]]
    if not (valid := [(score, n) for n, score in enumerate(scores) if score is not None and not math.isnan(score)]):
        raise RuntimeError(f"No settings got through all their runs. The errors are in {search.folder / INDEX}")
    score, position = max(valid, key=lambda each: each[0])
    point = distinct[position].point
    spent = len(search.trials) + (search.base.trials or 0)
    save_settings(search.config(point, trials=spent), search.folder / BEST)
    return Tuned(search.folder / BEST, search.space.values(point), score, search.table())
