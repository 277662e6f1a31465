"""A run folder: its files, and reading one without running any of its contents."""

import math
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import gymnasium as gym
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from radio_bench import names
from radio_bench.fingerprint import names_a_file
from radio_bench.installation import versions
from radio_bench.migrations import reading_arguments_2
from radio_bench.problem import Problem
from radio_bench.record import AgentRecord, ProblemRecord, described
from radio_bench.results import Result
from radio_bench.scoring.agents import as_player
from radio_bench.scoring.evaluation import check_episodes, score
from radio_bench.storage import read_json, replacing, stored_format, write_json
from radio_bench.training.config import RunConfig
from radio_bench.training.learners import installed_learners
from radio_bench.training.weights import Weights, agent_with
from radio_gym.data.files import file_hash
from radio_gym.registry import installed_suites

if TYPE_CHECKING:
    import pandas as pd

RUN_FORMAT = 2
CHECKPOINT = "checkpoint.pkl"


def is_run_folder(agent: Any) -> bool:
    """Whether it is the path of one."""
    return isinstance(agent, str | os.PathLike) and (Path(agent) / "run.json").is_file()


def validated(config: RunConfig, agent: Any) -> Result:
    """An agent's result on a run's validation episodes."""
    problem, wrappers = config.problem("validation"), config.loaded_wrappers()
    player = as_player(agent, problem, wrappers, batched=True)
    return score(player, problem, config.validation_episodes, wrappers, timed=False)


@dataclass(frozen=True)
class Run:
    """A folder that ``train`` wrote."""

    folder: Path
    config: RunConfig
    versions: dict[str, str]
    data: dict[str, str]
    """The SHA-256 of each data file that the env reads, by argument."""
    key: str | None = None
    """``config.key()`` when the run began. Format 1 has none."""
    model: str | None = None
    """The same for the problem that its curve is on."""
    readings: dict[str, Any] = field(default_factory=dict)
    """How each data file of ``env_kwargs`` was read. Format 1 did not say."""

    @classmethod
    def create(cls, folder: Path, config: RunConfig) -> Self:
        """Begin a run in an existing folder."""
        record = config.problem("validation").record
        return cls(
            folder, config, versions(), config.data_hashes(), config.key(), record.model, record.readings
        ).written()

    def written(self) -> Self:
        """Write ``run.json``."""
        nearby = {place: os.path.relpath(path, self.folder) for place, path in self.config.data_files().items()}
        contents = {"config": self.config.model_dump(mode="json"), "versions": self.versions, "data": self.data}
        write_json(
            self.folder / "run.json",
            {
                "format": RUN_FORMAT,
                **contents,
                "readings": self.readings,
                "nearby": nearby,
                "key": self.key,
                "model": self.model,
            },
        )
        return self

    @classmethod
    def open(cls, folder: str | Path, trust: Any = ()) -> Self:
        """Read a run folder. ``trust`` lists the modules or classes of your own that it may use."""
        names.trust(trust)
        contents = read_json(Path(folder) / "run.json")
        stored_format(contents, RUN_FORMAT, f"run folder ({folder})")
        config, nearby = RunConfig.parse(contents.get("config", {})), contents.get("nearby", {})
        # A data file that moved together with the folder is found again.
        moved = {
            path: Path(folder, nearby[place]).resolve()
            for place, path in config.data_files().items()
            if place in nearby
        }
        config = config.with_files_at(
            {old: str(new) for old, new in moved.items() if new.is_file() and not Path(old).exists()}
        )
        stored = [contents.get(name, {}) for name in ("versions", "data", "readings")]
        return cls(Path(folder), config, stored[0], stored[1], contents.get("key"), contents.get("model"), stored[2])

    @property
    def finished(self) -> bool:
        """Whether training reached its last step."""
        return (self.folder / "final.safetensors").exists()

    @property
    def curve(self) -> pd.DataFrame:
        """Validation figures at each checkpoint."""
        import pandas as pd

        return pd.read_csv(self.folder / "curve.csv")

    @property
    def comparable_curve(self) -> pd.DataFrame:
        """The columns of the curve that mean what a result's do. Format 1 counted the rate of infeasible slots."""
        curve = self.curve
        return curve if self.key or (curve["feasible"] == 1).all() else curve[["timesteps", "score"]]

    def save_weights(self, name: str, weights: Weights) -> None:
        """Write ``NAME.safetensors``."""
        with replacing(self.folder / f"{name}.safetensors") as scratch:
            save_file(weights, scratch)
            shutil.copymode(self.folder / "run.json", scratch)  # safetensors makes files private

    def trusted_config(self, env_id: str | None = None, env_kwargs: Mapping[str, Any] | None = None) -> RunConfig:
        """The config with the user's changes, checked, once all the code that it names is the user's to run."""
        installed_suites()
        config, changes = self.config, dict(env_kwargs or {})
        kept = {name: value for name, value in config.env_kwargs.items() if name not in changes}
        stored = [config.arguments, kept, config.train_env_kwargs, config.wrappers]
        needed = [value for _, value in names.leaves(stored) if names.is_name(value)]
        needed += [config.algorithm] * (config.algorithm not in installed_learners())
        module, _, name = config.env.rpartition(":")
        if env_id is None and name not in gym.registry:
            needed += [config.env] * bool(module)
            name = config.env
        names.require_trust(needed, self.folder)
        if self.key is None:  # format 1, whose guesses about a file must now be arguments
            same = {place: value for place, value in changes.items() if self._is_its_file(place, value)}
            files = [place for place in self.data if place in kept or place in same]
            kept |= reading_arguments_2(name, config.env_kwargs | same, files)
        return config.model_copy(update={"env": env_id or name, "env_kwargs": kept | changes})

    def _is_its_file(self, place: str, value: Any) -> bool:
        return names_a_file(value) and file_hash(Path(value).expanduser()) == self.data.get(place)

    def load(self, weights: str = "best", **env_kwargs: Any) -> Any:
        """The model with its ``"best"`` weights on validation, or its ``"final"`` ones.

        ``env_kwargs`` replace the run's own, for example to say where its data now lies.
        """
        return self._load(weights, self.trusted_config(None, env_kwargs))[0]

    def _load(self, weights: str, config: RunConfig) -> tuple[Any, RunConfig]:
        path = self.folder / f"{weights}.safetensors"
        if not path.exists():
            raise FileNotFoundError(f"{self.folder} has no {weights!r} weights (yet)")
        # What only training needs may be gone, or unknown to another env.
        config = config.model_copy(update={"train_env_kwargs": {}}).with_defaults()
        try:
            return agent_with(config, load_file(path)), config
        except (RuntimeError, SafetensorError) as error:
            raise ValueError(f"{path} is damaged, or does not fit {config.env} with {config.env_kwargs}") from error

    def is_on(self, problem: ProblemRecord, env_kwargs: Mapping[str, Any] | None = None) -> bool:
        """Whether its curve is on this very problem. ``env_kwargs`` may say where its data now lies."""
        if self.model is not None:
            return self.model == problem.model
        # Format 1 has no record, so its problem is built again, if its files are still to be found.
        given = self.config.env_kwargs | dict(env_kwargs or {})
        files = {place: given[place] for place in self.data if place in given}
        if not all(self._is_its_file(place, path) for place, path in files.items()):
            return False
        return self.trusted_config(None, files).problem(problem.split).record.model == problem.model

    def is_unchanged(self) -> bool:
        """Whether its data files and the user's code are as they were when it was trained."""
        config = self.trusted_config()
        return config.data_hashes() == self.data and self.key in (None, config.key())

    def still_holds(self) -> bool:
        """Whether the final weights earn today what the curve says. If not, the model has changed since."""
        # Format 1 took the reward over solved draws only.
        figure = "reward" if self.key and "reward" in self.curve else "score"
        found = validated(self.trusted_config(), self.load("final")).summary[figure]
        return math.isclose(found, self.curve[figure].iloc[-1], rel_tol=1e-3)

    def evaluate(
        self,
        env_id: str | None = None,
        env_kwargs: Mapping[str, Any] | None = None,
        wrappers: Sequence[Any] = (),
        weights: str = "best",
        episodes: int = 100,
        split: str = "test",
    ) -> Result:
        """Score the run, on its own env unless told otherwise. ``wrappers`` go around the run's own."""
        check_episodes(episodes)
        config, changes = self.trusted_config(env_id, env_kwargs), env_kwargs or {}
        problem = Problem(config.env, config.env_kwargs, split)
        config = config.model_copy(update={"env_kwargs": problem.given})
        for place, found in config.data_hashes().items():
            if place.partition(".")[0] not in (*changes, "train_env_kwargs") and found != self.data.get(place):
                raise ValueError(
                    f"{config.data_files()[place]} has changed since the run. To score on it anyway, pass {place}"
                )
        agent, config = self._load(weights, config)
        further, wrappers = wrappers, [*config.loaded_wrappers(), *wrappers]
        player = as_player(agent, problem, wrappers, batched=True)
        curve, at_home = self.curve, self.is_on(problem.record, changes)
        settings = config.settings() | {"weights": weights} | self._training_settings(at_home)
        settings |= {name: value for name, value in player.identity.settings.items() if name == "wrappers"}
        identity = AgentRecord(
            config.algorithm.rpartition(":")[2].lower(), "learner", settings, weights=player.identity.weights
        )
        chosen = curve["score"].max() if weights == "best" else curve["score"].iloc[-1]
        return replace(
            score(replace(player, name=config.label, identity=identity), problem, episodes, wrappers),
            seed=config.seed,
            timesteps=int(curve["timesteps"].iloc[-1]),
            finished=self.finished,
            training_s=float(curve["seconds"].iloc[-1]),
            validation_score=float(chosen) if at_home and not further and math.isfinite(chosen) else None,
        )

    def _training_settings(self, at_home: bool) -> dict[str, Any]:
        """What it was trained on, with each data file as it then was."""
        hashes = {path: self.data.get(place, path) for place, path in self.config.data_files().items()}
        config = self.config.with_files_at(hashes)
        settings = {f"train_env_kwargs.{name}": described(value) for name, value in config.train_env_kwargs.items()}
        return settings | ({} if at_home else {"trained on": described([config.env, config.env_kwargs])})
