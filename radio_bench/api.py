"""The calls that users make: ``evaluate``, ``train`` and ``report``."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from radio_bench import names
from radio_bench.problem import Problem
from radio_bench.results import Result
from radio_bench.scoring.agents import as_player
from radio_bench.scoring.evaluation import check_episodes, score
from radio_bench.training.presets import requested_config
from radio_bench.training.running import train_run
from radio_bench.training.runs import Run, is_run_folder


def evaluate(
    agent: Any,
    env_id: str | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    wrappers: Sequence[Any] = (),
    episodes: int = 100,
    *,
    split: str = "test",
    batched: bool = False,
    name: str | None = None,
    seed: int | None = None,
    trust: Any = (),
) -> Result:
    """Score an agent against the reference, or by its return where there is none.

    Episode ``i`` is the test split's ``reset(seed=i)``.

    :param agent: anything with SB3's ``predict``; a function from an observation to an action; a baseline's name;
        a run folder; or ``"module:factory"``, which is called with an env of the training split.
    :param env_id: any registered Gymnasium id. It may be left out for a run folder.
    :param wrappers: what the agent was trained under, innermost first: functions from env to env,
        ``VecEnvWrapper`` classes or their ``functools.partial``, and ``VecNormalize`` objects.
    :param batched: the function takes a batch of observations.
    :param name: what tables call the agent.
    :param seed: the seed that the agent was trained with, so that a report can tell repeats apart.
    :param trust: the modules or classes of your own that a run folder may use.
    """
    check_episodes(episodes)
    seed = None if seed is None else operator.index(seed)
    names.trust(trust)
    if isinstance(agent, Run) or is_run_folder(agent):
        run = agent if isinstance(agent, Run) else Run.open(agent)
        result = run.evaluate(env_id, env_kwargs, wrappers, episodes=episodes, split=split)
    elif env_id is None:
        raise ValueError(f"An env id is required: {agent!r:.80} is not a run folder")
    else:
        problem = Problem(env_id, env_kwargs or {}, split)
        result = score(as_player(agent, problem, wrappers, batched), problem, episodes, wrappers)
    if name:
        result = replace(result, agent=name, identity=replace(result.identity, named=True))
    return result if seed is None else replace(result, seed=seed)


def train(
    agent: Any,
    env_id: str | None = None,
    *,
    out: str | Path,
    progress_bar: bool = False,
    device: str = "cpu",
    **changes: Any,
) -> Run:
    """Train into the run folder ``out``. Called again after an interruption, it goes on from there.

    :param agent: an installed algorithm (which takes its preset for the env), a preset, a TOML file, the file that
        ``tune`` wrote, or a learner of your own, as ``"module:name"`` or as the class or function itself.
    :param changes: fields of ``RunConfig``, such as ``seed``, ``timesteps``, ``env_kwargs``, ``arguments``,
        ``wrappers``.
    """
    return train_run(requested_config(agent, env_id, changes), out, progress_bar, device)


def report(
    sources: Any,
    out: str | Path,
    show: Sequence[str] | None = None,
    leaderboard: bool = False,
    trust: Any = (),
    **options: Any,
) -> Path:
    """Write tables and figures into the folder ``out``, and return the page that gathers them.

    :param sources: one or a list of: sweep folders, run folders, result files, ``Result`` objects.
    :param show: what figures plot: ``"score"``, any key of ``info``, ``"cdf:KEY"``, ``"outage:KEY"``,
        ``"outage:KEY,THRESHOLD"``, ``"tradeoff:X,Y"``, ``"sweep:KEY,ARGUMENT"``, ``"episode"``, ``"beams"`` and
        ``"actions"``. The default is the objective and the score.
    :param leaderboard: add the shipped results for the sources' env ids, or for all ids if there is no source.
    :param trust: the modules or classes of your own that run folders may use.
    :param options: ``width``, ``style`` and ``looks``, as the plotting functions take them.
    """
    from radio_bench.reporting.page import write_report  # matplotlib and SciPy's statistics are slow to load
    from radio_bench.reporting.sources import as_sources

    names.trust(trust)
    show = [show] if isinstance(show, str) else show
    return write_report(as_sources(sources), Path(out), show, with_leaderboard=leaderboard, **options)
