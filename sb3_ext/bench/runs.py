"""A run folder: its files, and reading one without running any of its contents."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import torch as th
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from stable_baselines3.common.base_class import BaseAlgorithm

from sb3_ext.bench.evaluation import score_agent
from sb3_ext.bench.presets import RunConfig, checked
from sb3_ext.bench.results import Result
from sb3_ext.bench.storage import read_json, replacing, write_json
from sb3_ext.bench.suites import make_task
from sb3_ext.common.saving import check_format

if TYPE_CHECKING:
    import pandas as pd

RUN_FORMAT = 1
CURVE_FIGURES = ("score", "mean_rate", "feasible", "reward", "reference_rate")
_PACKAGES = ("radio-gym", "stable-baselines3", "gymnasium", "torch", "numpy", "cvxpy")


def versions() -> dict[str, str]:
    return {package: version(package) for package in _PACKAGES}


def data_hashes(config: RunConfig) -> dict[str, str]:
    return make_task(config.env, config.env_kwargs).config.file_hashes()


@dataclass(frozen=True)
class Run:
    folder: Path
    config: RunConfig
    versions: dict[str, str]
    data: dict[str, str]
    """The SHA-256 of each data file that the env reads, by argument."""

    @classmethod
    def create(cls, folder: Path, config: RunConfig) -> Self:
        run = cls(folder, config, versions(), data_hashes(config))
        contents = {"config": config.model_dump(mode="json"), "versions": run.versions, "data": run.data}
        write_json(folder / "run.json", {"format": RUN_FORMAT, **contents})
        return run

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        contents = read_json(Path(folder) / "run.json")
        check_format(f"run folder ({folder})", contents.get("format"), RUN_FORMAT)
        config = RunConfig.parse(contents.get("config", {}))
        return cls(Path(folder), config, contents.get("versions", {}), contents.get("data", {}))

    @property
    def finished(self) -> bool:
        return (self.folder / "final.safetensors").exists()

    @property
    def curve(self) -> "pd.DataFrame":
        """Validation figures at each checkpoint."""
        import pandas as pd

        return pd.read_csv(self.folder / "curve.csv")

    def save_weights(self, name: str, weights: Mapping[str, th.Tensor]) -> None:
        with replacing(self.folder / f"{name}.safetensors") as scratch:
            save_file(dict(weights), scratch)
            shutil.copymode(self.folder / "run.json", scratch)  # safetensors makes files private

    def load(self, weights: str = "best", **env_kwargs: Any) -> BaseAlgorithm:
        """The model with its ``"best"`` weights on validation, or its ``"final"`` ones.

        ``env_kwargs`` replace the run's own, for example to say where its data now lies.
        """
        return self._load(weights, self.config.env, self.config.env_kwargs | env_kwargs)

    def _load(self, weights: str, env_id: str, env_kwargs: dict[str, Any]) -> BaseAlgorithm:
        path = self.folder / f"{weights}.safetensors"
        if not path.exists():
            raise FileNotFoundError(f"{self.folder} has no {weights!r} weights (yet)")
        config = checked(self.config.model_copy(update={"env": env_id, "env_kwargs": env_kwargs}))
        with th.random.fork_rng(devices=[]):
            model = config.build(for_training=False)
        try:
            model.policy.load_state_dict(load_file(path))
        except (RuntimeError, SafetensorError) as error:
            raise ValueError(f"{path} is damaged, or does not fit {env_id} with {env_kwargs}") from error
        return model

    def evaluate(
        self,
        env_id: str | None = None,
        env_kwargs: Mapping[str, Any] | None = None,
        wrappers: Sequence[Any] = (),
        weights: str = "best",
        **options: Any,
    ) -> Result:
        """Score the run, on its own env unless told otherwise."""
        env_id, changes = env_id or self.config.env, dict(env_kwargs or {})
        kwargs = self.config.env_kwargs | changes
        for name, found in make_task(env_id, kwargs).config.file_hashes().items():
            if name not in changes and found != self.data.get(name):
                raise ValueError(f"{kwargs[name]} has changed since the run. To score on it anyway, pass {name}")
        result = score_agent(self._load(weights, env_id, kwargs), env_id, kwargs, wrappers, **options)
        return replace(
            result,
            agent=self.config.algorithm.upper(),
            seed=self.config.seed,
            timesteps=self.config.timesteps,
            training_s=float(self.curve["seconds"].iloc[-1]) if self.finished else None,
        )
