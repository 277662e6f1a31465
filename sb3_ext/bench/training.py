"""Training into a run folder, so that a run that is killed goes on as if it had not been."""

import copy
import math
import pickle
import random
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch as th
from filelock import FileLock, Timeout
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from sb3_ext.bench.evaluation import score_agent
from sb3_ext.bench.presets import RunConfig
from sb3_ext.bench.runs import CURVE_FIGURES, Run, data_hashes, versions
from sb3_ext.bench.storage import replacing
from sb3_ext.bench.suites import suite_of

_CHECKPOINT = "checkpoint.pkl"
_LOGS_A_RUN = 100


@dataclass
class _Progress:
    """All that the rest of a run depends on."""

    model: BaseAlgorithm
    curve: list[dict[str, float]] = field(default_factory=list)
    best_merit: tuple[float, float] = (-math.inf, -math.inf)
    best_weights: dict[str, th.Tensor] = field(default_factory=dict)
    seconds: float = 0.0
    generators: Any = None


def _weights(model: BaseAlgorithm) -> dict[str, th.Tensor]:
    return {name: tensor.detach().cpu().clone() for name, tensor in model.policy.state_dict().items()}


class _Keeper(BaseCallback):
    """Logs, validates and saves between two rollouts, when no transition is half stored."""

    def __init__(self, run: Run, progress: _Progress, bar: tqdm) -> None:
        super().__init__()
        self._run, self._progress, self._bar = run, progress, bar
        suite = suite_of(run.config.env)
        self._figures = (suite.rate_key, "feasible", *suite.figures)
        self._logged_at = self._saved_at = progress.model.num_timesteps
        self._clock = time.perf_counter()

    def _on_training_start(self) -> None:
        if self._progress.generators:
            python, numpy, torch = self._progress.generators
            random.setstate(python)
            np.random.set_state(numpy)
            th.set_rng_state(torch)

    def _on_step(self) -> bool:
        for info in self.locals.get("infos", ())[:1]:
            for key in info.keys() & self._figures:
                self.logger.record_mean(f"rollout/{key}", info[key])
        return True

    def _due(self, since: int, times: int) -> bool:
        total = self._run.config.timesteps
        return self.model.num_timesteps * times // total > since * times // total

    def _on_rollout_start(self) -> None:
        if self._due(self._saved_at, self._run.config.checkpoints):
            self.validate()
            self._save()
        if self._due(self._logged_at, _LOGS_A_RUN):
            self.log()

    def log(self) -> None:
        self._logged_at = self.model.num_timesteps
        self._bar.update(min(self._logged_at, self._run.config.timesteps) - self._bar.n)
        self.model.dump_logs()

    def validate(self) -> None:
        config, progress = self._run.config, self._progress
        progress.seconds += time.perf_counter() - self._clock
        episodes = config.validation_episodes
        summary = score_agent(self.model, config.env, config.env_kwargs, (), episodes, "validation").summary
        figures = {key: summary[key] for key in CURVE_FIGURES}
        progress.curve.append({"timesteps": self.model.num_timesteps, "seconds": progress.seconds, **figures})
        for key, value in figures.items():
            self.logger.record(f"validation/{key}", value)
        self._bar.set_postfix_str(f"validation score {summary['score']:.3f}")
        # The reward decides among weights that are never feasible.
        if (merit := (summary["feasible_rate"], summary["reward"])) > progress.best_merit:
            progress.best_merit, progress.best_weights = merit, _weights(self.model)
        self._run.save_weights("best", progress.best_weights)
        lines = [",".join(progress.curve[0]), *(",".join(map(str, row.values())) for row in progress.curve)]
        with replacing(self._run.folder / "curve.csv") as scratch:
            scratch.write_text("\n".join(lines) + "\n")
        self._clock = time.perf_counter()

    def _save(self) -> None:
        self._saved_at = self.model.num_timesteps
        saved = copy.copy(self._progress)
        saved.generators = random.getstate(), np.random.get_state(), th.get_rng_state()
        saved.model = copy.copy(self.model)
        del saved.model._logger
        with replacing(self._run.folder / _CHECKPOINT) as scratch, scratch.open("wb") as file:
            pickle.dump((saved, saved.model.env and _inner_envs(saved.model.env)), file, pickle.HIGHEST_PROTOCOL)
        self._clock = time.perf_counter()


def _inner_envs(env: Any) -> Any:
    """``VecNormalize`` leaves these two out of its pickle."""
    return (env.venv, env.returns) if hasattr(env, "returns") else None


def _resume(run: Run) -> _Progress:
    if run.versions != versions():
        raise ValueError(f"{run.folder} was begun with {run.versions}. Finish it with those, or use a new folder")
    with (run.folder / _CHECKPOINT).open("rb") as file:
        progress, inner = pickle.load(file)
    if inner:
        progress.model.env.set_venv(inner[0])
        progress.model.env.returns = inner[1]
    return progress


def train_run(config: RunConfig, folder: str | Path, progress_bar: bool = False, device: str = "cpu") -> Run:
    """Train into ``folder``, or go on with the same run if it was interrupted there."""
    folder = Path(folder)
    fresh = config.build(device)  # any error in the arguments comes before the folder is touched
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # One thread is the fastest for networks this small, and makes the sums the same on every run.
        with FileLock(folder / ".lock", timeout=5), threadpool_limits(1):
            run = _claim(folder, config)
            _train(run, _resume(run) if (folder / _CHECKPOINT).exists() else _Progress(fresh), progress_bar)
    except Timeout:
        raise FileExistsError(f"Another process is training in {folder}") from None
    return run


def _claim(folder: Path, config: RunConfig) -> Run:
    if not (folder / "run.json").exists():
        if any(not path.name.startswith(".") for path in folder.iterdir()):
            raise FileExistsError(f"{folder} is not empty. Choose another folder")
        return Run.create(folder, config)
    run = Run.open(folder)
    if run.config.model_dump(mode="json") != config.model_dump(mode="json") or run.data != data_hashes(config):
        raise FileExistsError(f"{folder} holds a run with other settings or data. Choose another folder")
    if run.finished:
        raise FileExistsError(f"{folder} holds this run, finished. Choose another folder to train again")
    return run


def _train(run: Run, progress: _Progress, progress_bar: bool) -> None:
    model, total = progress.model, run.config.timesteps
    model.set_logger(configure(str(run.folder / "tensorboard"), ["tensorboard"]))
    try:
        with tqdm(total=total, initial=model.num_timesteps, disable=not progress_bar, unit="step") as bar:
            keeper = _Keeper(run, progress, bar)
            quiet: Any = None
            model.learn(total - model.num_timesteps, keeper, log_interval=quiet, reset_num_timesteps=False)
            keeper.validate()
            keeper.log()
    finally:
        model.logger.close()
    run.save_weights("final", _weights(model))
    for leftover in (run.folder / _CHECKPOINT, *run.folder.glob(".*.partial*")):
        leftover.unlink(missing_ok=True)
