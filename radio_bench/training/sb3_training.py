"""Trains an SB3-style algorithm, so that a run that is killed goes on as if it had not been."""

import copy
from typing import Any

import cloudpickle
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecNormalize
from tqdm.auto import tqdm

from radio_bench import process
from radio_bench.installation import versions
from radio_bench.storage import replacing
from radio_bench.training.runs import CHECKPOINT, Run
from radio_bench.training.validation import Floors, History, Validator
from radio_bench.training.weights import Weights, copied

_LOGS_A_RUN = 100
_INFOS_A_RUN = 2000
"""About this many infos are logged, since logging every one would slow a fast learner."""


class _CheckpointCallback(BaseCallback):
    """Logs, validates and saves between two rollouts, when no transition is half stored."""

    def __init__(self, validator: Validator, steps: int, generators: Any) -> None:
        super().__init__()
        self._validator, self._generators, self._config = validator, generators, validator.run.config
        task = self._config.problem("train").task
        self._info_keys = task.info_keys if task else ()
        # A stride that ends in 1 meets every slot of the usual horizons in turn.
        self._stride = self._config.timesteps // self._config.num_envs // _INFOS_A_RUN // 10 * 10 + 1
        self._logged_at = self._saved_at = steps

    def _on_training_start(self) -> None:
        if self._generators:
            process.restore_generators(self._generators)
        self._validator.restart_clock()

    def _on_step(self) -> bool:
        for info in self.locals.get("infos", ())[:1] if self.n_calls % self._stride == 0 else ():
            for key in info.keys() & self._info_keys:
                self.logger.record_mean(f"rollout/{key}", info[key])
        return True

    def _on_rollout_start(self) -> None:
        steps = self.model.num_timesteps
        if self._validator.is_due(steps, self._saved_at, self._config.checkpoints):
            self.validate()
            self._save()
        if self._validator.is_due(steps, self._logged_at, _LOGS_A_RUN):
            self.log()

    def log(self) -> None:
        self._logged_at = self.model.num_timesteps
        self._validator.show(self._logged_at)
        self.model.dump_logs()

    def validate(self) -> None:
        figures = self._validator.validate(self.model.num_timesteps, self.model, self.model.policy.state_dict())
        for key, value in figures.items():
            self.logger.record(f"validation/{key}", value)

    def _save(self) -> None:
        self._saved_at = self.model.num_timesteps
        model = copy.copy(self.model)
        del model._logger
        # VecNormalize leaves these two out of its pickle.
        inner = (model.env.venv, model.env.returns) if isinstance(model.env, VecNormalize) else None
        with replacing(self._validator.run.folder / CHECKPOINT) as scratch, scratch.open("wb") as file:
            cloudpickle.dump((model, inner, self._validator.history, process.generator_states()), file)
        self._validator.restart_clock()


def _resume(run: Run) -> tuple[BaseAlgorithm, History, Any]:
    if run.versions != versions():
        raise ValueError(f"{run.folder} was begun with {run.versions}. Finish it with those, or use a new folder")
    with (run.folder / CHECKPOINT).open("rb") as file:
        model, inner, history, generators = cloudpickle.load(file)
    if inner:
        model.env.set_venv(inner[0])
        model.env.returns = inner[1]
    return model, history, generators


def train_model(run: Run, fresh: BaseAlgorithm, bar: tqdm, floors: Floors) -> Weights:
    """Train ``fresh``, or the model of the run's checkpoint, to the end. Returns the final weights."""
    model, history, generators = _resume(run) if (run.folder / CHECKPOINT).exists() else (fresh, History(), None)
    model.set_logger(configure(str(run.folder / "tensorboard"), ["tensorboard"]))
    try:
        callback = _CheckpointCallback(Validator(run, history, bar, floors), model.num_timesteps, generators)
        quiet: Any = None
        model.learn(run.config.timesteps - model.num_timesteps, callback, log_interval=quiet, reset_num_timesteps=False)
        callback.validate()
        callback.log()
    finally:
        model.logger.close()
    return copied(model.policy.state_dict())
