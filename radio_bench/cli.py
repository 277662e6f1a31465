"""The command ``radio-gym``. Each of its subcommands imports only what it needs."""

import gc
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer(
    help="Train, score and compare agents on any Gymnasium env.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
"""A report makes many small objects and keeps them. At Python's usual 700, looking for garbage takes a fifth of it."""

Env = Annotated[str | None, typer.Option(help="A Gymnasium id, or module:ID for one that your module registers.")]
EnvArguments = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="An env argument; may be repeated.")
]
Learner = Annotated[
    str, typer.Argument(help="An installed algorithm, a preset, module:Class, a TOML file, or tune's best.json.")
]
Arguments = Annotated[
    list[str] | None, typer.Option("--arg", metavar="NAME=VALUE", help="An argument of the algorithm.")
]
Workers = Annotated[int | None, typer.Option(help="Local processes. The default is one a core.")]
Trust = Annotated[
    list[str] | None, typer.Option(metavar="MODULE", help="Code of yours that run folders may use; may be repeated.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to use instead.")]


def _parse(assignments: list[str] | None) -> dict[str, Any]:
    """Values are JSON where they can be, and text otherwise."""
    values = {}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not equals:
            raise ValueError(f"Expected NAME=VALUE, got {assignment!r}")
        try:
            values[name] = json.loads({"None": "null", "True": "true", "False": "false"}.get(value, value))
        except ValueError:
            values[name] = value
    return values


def _run_changes(env_arguments: list[str] | None, arguments: list[str] | None, **others: Any) -> dict[str, Any]:
    given = {name: value for name, value in others.items() if value is not None}
    return given | {"env_kwargs": _parse(env_arguments), "arguments": _parse(arguments)}


@app.command()
def train(
    agent: Learner,
    out: Annotated[Path, typer.Option(help="The run folder. The same command resumes a run that was killed.")],
    env: Env = None,
    env_arguments: EnvArguments = None,
    arguments: Arguments = None,
    timesteps: int | None = None,
    seed: int | None = None,
    device: str = "cpu",
) -> None:
    """Train an agent into a run folder."""
    from radio_bench import api

    changes = _run_changes(env_arguments, arguments, timesteps=timesteps, seed=seed)
    run = api.train(agent, env, out=out, progress_bar=True, device=device, **changes)
    best = run.curve["score"].max()
    shown = f"score {best:.1%}" if run.config.problem("validation").reference else f"return {best:.5g}"
    print(f"Best validation {shown}. Saved in {run.folder}")


@app.command()
def tune(
    agent: Learner,
    out: Annotated[Path, typer.Option(help="The search's folder. The same command resumes one that was killed.")],
    env: Env = None,
    env_arguments: EnvArguments = None,
    arguments: Arguments = None,
    timesteps: Annotated[int | None, typer.Option(help="Of each trial.")] = None,
    space: Annotated[Path | None, typer.Option(help="A TOML search space. The default is the learner's own.")] = None,
    trials: Annotated[int, typer.Option(help="How many settings to try.")] = 30,
    finalists: Annotated[int, typer.Option(help="So many of the best are trained again on fresh seeds.")] = 3,
    seeds: Annotated[int, typer.Option(help="The fresh seeds for each of those.")] = 3,
    at_once: Annotated[int, typer.Option(help="The trials of one round, which run side by side.")] = 4,
    sampler: Annotated[str, typer.Option(help="tpe or random.")] = "tpe",
    prune: Annotated[bool, typer.Option(help="Stop trials that fall below the median.")] = True,
    try_preset: Annotated[bool, typer.Option(help="Make the learner's own settings the first trial.")] = True,
    seed: Annotated[int | None, typer.Option(help="Another gives another search.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Search a learner's settings on validation episodes."""
    from radio_bench.tuning import running

    options = _run_changes(env_arguments, arguments, timesteps=timesteps, seed=seed)
    options |= {"trials": trials, "finalists": finalists, "seeds": seeds, "at_once": at_once, "sampler": sampler}
    options |= {"prune": prune, "try_preset": try_preset, "workers": workers, "scheduler": scheduler}
    tuned = running.tune(agent, env, out=out, space=space, progress_bar=True, **options)
    counts = tuned.trials["status"].value_counts()
    print(f"Trials: {', '.join(f'{count} {status}' for status, count in counts.items())}. See {out / 'trials.csv'}")
    print(f"The best validation score is {tuned.score:.4g}, with {tuned.settings or 'the settings that it began with'}")
    print(f"To train with them: radio-gym train {tuned.file} --out FOLDER")


@app.command()
def evaluate(
    agent: Annotated[str, typer.Argument(help="A run folder, a baseline's name, or module:factory.")],
    env: Env = None,
    env_arguments: EnvArguments = None,
    episodes: int = 100,
    split: str = "test",
    batched: Annotated[bool, typer.Option(help="The factory's function takes a batch of observations.")] = False,
    name: Annotated[str | None, typer.Option(help="What tables call the agent.")] = None,
    out: Annotated[Path | None, typer.Option(help="A new JSON file for the result, which report reads.")] = None,
    seed: Annotated[int | None, typer.Option(help="The seed that the agent was trained with.")] = None,
    trust: Trust = None,
) -> None:
    """Score an agent against the reference, or by its return where there is none."""
    from radio_bench import api

    if out and out.exists():
        raise FileExistsError(f"{out} exists. Choose another file")
    result = api.evaluate(
        agent,
        env,
        _parse(env_arguments),
        episodes=episodes,
        split=split,
        batched=batched,
        name=name,
        seed=seed,
        trust=trust or (),
    )
    print(result)
    for key, value in result.summary.items():
        print(f"  {key:<25}{value:.6g}")
    if out:
        result.save(out)


@app.command()
def sweep(
    study: Annotated[Path, typer.Argument(help="A TOML study.")],
    out: Annotated[Path, typer.Option(help="The sweep folder. Cells that are finished there are skipped.")],
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a study of agents, env arguments and seeds."""
    from radio_bench.sweeps import running

    _conclude(running.sweep(study, out, workers, scheduler, progress_bar=True), f"Saved in {out}")


def _conclude(outcome: Any, where: str) -> None:
    for cell, error in outcome.failures.items():
        print(f"Failed: {cell}\n{error}", file=sys.stderr)
    for cell, why in outcome.out_of_reach.items():
        print(f"Out of reach: {cell}. {why}")
    print(f"{outcome.ran} cells ran, {outcome.skipped} were skipped, {len(outcome.failures)} failed. {where}")
    raise typer.Exit(bool(outcome.failures))


@app.command()
def report(
    out: Annotated[Path, typer.Option(help="The folder for the report.")],
    sources: Annotated[list[Path] | None, typer.Argument(help="Sweep folders, run folders and result files.")] = None,
    show: Annotated[
        list[str] | None,
        typer.Option(
            help="What figures plot: score, a key of info, cdf:KEY, outage:KEY[,THRESHOLD], tradeoff:X,Y, episode, "
            "sweep:KEY,ARGUMENT, beams or actions; may be repeated."
        ),
    ] = None,
    leaderboard: Annotated[bool, typer.Option(help="Add the shipped results for the same env ids.")] = False,
    width: Annotated[str, typer.Option(help="Of each figure: column, double, or inches.")] = "column",
    style: Annotated[str | None, typer.Option(help="A matplotlib style or its file, on top of ours.")] = None,
    trust: Trust = None,
) -> None:
    """Write tables and figures."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from radio_bench import api

    page = api.report(sources or [], out, show or None, leaderboard, trust or (), width=width, style=style)
    print((out / "scores.md").read_text(encoding="utf-8"))
    print(f"The report is {page}")
    gc.freeze()  # or Python would go through them all once more as it ends


@app.command()
def reproduce(
    study: Annotated[str, typer.Argument(help="A study that ships with a suite, such as leaderboard.")],
    budget: Annotated[str, typer.Option(help="quick (minutes) or paper (hours).")] = "quick",
    out: Annotated[Path | None, typer.Option(help="The default is output/STUDY. Finished cells are skipped.")] = None,
    figure: Annotated[list[str] | None, typer.Option(help="Only this figure; may be repeated.")] = None,
    seeds: Annotated[int | None, typer.Option(help="This many seeds, in place of the budget's.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Rerun a paper's figures, or the leaderboard."""
    from radio_bench.sweeps import reproduction

    out = out or Path("output", study)
    outcome = reproduction.reproduce(study, out, budget, figure or (), seeds, workers, scheduler, progress_bar=True)
    _conclude(outcome, f"Each figure has a report.md under {out / budget}")


@app.command()
def inspect(
    file: Annotated[Path, typer.Argument(help="Channels, a trace or a harvester's curve.")],
    variable: Annotated[str | None, typer.Option(help="Which array of the file.")] = None,
    axes: Annotated[str | None, typer.Option(help="Its axes, as channel_axes takes them.")] = None,
    env: Env = None,
    out: Annotated[Path | None, typer.Option(help="The plot. The default is the file's name with .png, here.")] = None,
) -> None:
    """Say what a data file holds, plot it, and print the arguments that read it."""
    from radio_bench.inspection.file import inspect_file

    print(inspect_file(file, out or Path(f"{file.name}.png"), variable, axes, env))


@app.command()
def presets() -> None:
    """List the installed algorithms and the presets."""
    from radio_bench.training.presets import learner_names

    print("\n".join(learner_names()))


def main() -> None:
    """The ``radio-gym`` command."""
    sys.path.append(str(Path.cwd()))  # for module:factory
    try:
        app()
    except (ValueError, OSError, ImportError, RuntimeError) as error:
        if error.__cause__ and isinstance(error, RuntimeError):
            raise  # the user's own agent raised, and they need its traceback
        sys.exit(f"Error: {error}")
