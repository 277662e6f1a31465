"""The calls that users make: ``evaluate``, ``train`` and ``report``."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sb3_ext.bench.agents import is_run_folder
from sb3_ext.bench.evaluation import score_agent
from sb3_ext.bench.presets import merged, read_toml, run_config
from sb3_ext.bench.results import Result
from sb3_ext.bench.runs import Run
from sb3_ext.bench.training import train_run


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
) -> Result:
    """Score an agent against the reference solver. Episode ``i`` is the split's ``reset(seed=i)``.

    :param agent: anything with SB3's ``predict``; a function from an observation to an action; a
        baseline's name; a run folder; or ``"module:factory"``, which is called with the env.
    :param env_id: may be left out for a run folder.
    :param wrappers: what the agent was trained under, innermost first: functions from env to env,
        ``VecEnvWrapper`` classes or their ``functools.partial``, and ``VecNormalize`` objects.
    :param batched: the function takes a batch of observations.
    :param name: what tables call the agent.
    :param seed: the seed that the agent was trained with, so that a report can tell repeats apart.
    """
    options: dict[str, Any] = {"episodes": episodes, "split": split, "batched": batched}
    if isinstance(agent, Run) or is_run_folder(agent):
        run = agent if isinstance(agent, Run) else Run.open(agent)
        result = run.evaluate(env_id, env_kwargs, wrappers, **options)
    elif env_id is None:
        raise ValueError(f"An env id is required: {agent!r:.80} is not a run folder")
    else:
        result = score_agent(agent, env_id, env_kwargs or {}, wrappers, **options)
    result.agent = name or result.agent
    result.seed = result.seed if seed is None else seed
    return result


def train(
    agent: str | Path,
    env_id: str | None = None,
    *,
    out: str | Path,
    progress_bar: bool = False,
    device: str = "cpu",
    **changes: Any,
) -> Run:
    """Train into the run folder ``out``. Called again after an interruption, it goes on from there.

    :param agent: an algorithm (which takes its preset for the env), a preset, or a TOML file.
    :param changes: fields of ``RunConfig``, such as ``seed``, ``timesteps``, ``env_kwargs``, ``arguments``.
    """
    settings = read_toml(agent) if str(agent).lower().endswith(".toml") else {"agent": agent}
    if "agent" not in settings:
        raise ValueError(f'{agent} must name an algorithm or a preset, as in agent = "lamddpg"')
    settings = merged(settings, changes | ({"env": env_id} if env_id else {}))
    return train_run(run_config(**settings), out, progress_bar, device)


def report(
    sources: Any, out: str | Path, show: Sequence[str] = ("mean_rate", "score"), leaderboard: bool = False
) -> Path:
    """Write tables and figures into the folder ``out``, and return the page that gathers them.

    :param sources: one or a list of: sweep folders, run folders, result files, ``Result`` objects.
    :param show: the keys of ``Result.summary`` that figures plot, and ``"actions"`` for histograms of those.
    :param leaderboard: add the shipped results for the sources' env ids, or for all ids if there is no source.
    """
    from sb3_ext.bench.reporting.page import write_report  # matplotlib and SciPy's statistics are slow to load

    sources = [sources] if isinstance(sources, str | Path | Result | Run) else sources
    return write_report(sources, Path(out), [show] if isinstance(show, str) else show, with_leaderboard=leaderboard)
