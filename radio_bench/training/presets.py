"""Named settings for each algorithm. Each installed suite may bring some, in its ``presets.toml``."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import gymnasium as gym

from radio_bench import names
from radio_bench.installation import suite_files
from radio_bench.problem import registered_id
from radio_bench.storage import read_json, stored_format, write_json
from radio_bench.training.config import RunConfig, sb3_arguments
from radio_bench.training.learners import installed_learners, is_learner
from radio_gym.settings import unknown_name

SETTINGS_FORMAT = 1


def read_toml(path: str | Path) -> dict[str, Any]:
    """A user's TOML file."""
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not TOML in UTF-8: {error}") from None


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key. Anything else is replaced, and so is a passed object."""
    both = [
        key
        for key, change in changes.items()
        if isinstance(base.get(key), dict) and isinstance(change, dict) and "object" not in change
    ]
    return {**base, **changes, **{key: merged(base[key], changes[key]) for key in both}}


@cache
def _presets() -> dict[str, dict[str, Any]]:
    presets: dict[str, dict[str, Any]] = {}
    for path in suite_files("presets.toml"):
        for name, table in read_toml(path).items():
            presets[name] = merged(presets[table.pop("base")] if "base" in table else {}, table)
    return presets


def preset_names() -> list[str]:
    """Every preset of the installed suites."""
    return sorted(_presets())


def learner_names() -> list[str]:
    """All that can be trained without a ``module:``."""
    return [*installed_learners(), *preset_names()]


def is_settings_file(agent: str) -> bool:
    """Whether it names a user's TOML file of a run, or the JSON file that ``tune`` wrote."""
    return agent.lower().endswith((".toml", ".json"))


def save_settings(config: RunConfig, path: Path) -> None:
    """Write all of a run but its seed, so that the file means the same after a preset has changed."""
    write_json(path, {"format": SETTINGS_FORMAT, "settings": config.model_dump(mode="json", exclude={"seed"})})


def read_settings(path: str) -> dict[str, Any]:
    """The keys of a run in such a file. Those of a TOML file hold the ``agent`` that they change."""
    if path.lower().endswith(".toml"):
        if not isinstance(agent := (settings := read_toml(path)).get("agent"), str) or agent.lower().endswith(".toml"):
            raise ValueError(f'{path} must name an algorithm or a preset, as in agent = "NAME"')
        return settings
    stored = read_json(Path(path))
    if not isinstance(stored.get("settings"), dict):
        raise ValueError(f"{path} holds no settings of a learner. Give the best.json that tune wrote")
    stored_format(stored, SETTINGS_FORMAT, f"file of settings ({path})")
    return stored["settings"]


def trains(agent: str) -> bool:
    """Whether a name stands for a preset, a learner or a file of settings."""
    if is_settings_file(agent) or agent in _presets() or agent.lower() in installed_learners():
        return True
    return names.is_name(agent) and is_learner(names.load(agent))


def preset(name: str, env: Any = None) -> dict[str, Any]:
    """The constructor arguments of a preset. Give ``env`` if its action size is not the preset's own."""
    if name not in _presets():
        raise ValueError(unknown_name("preset", name, _presets()))
    table = _presets()[name]
    actions = (gym.make(table["env"]) if env is None else env).action_space
    return sb3_arguments({"policy": "MlpPolicy", **table.get("arguments", {})}, actions)


def requested_config(agent: Any, env: str | None, changes: Mapping[str, Any]) -> RunConfig:
    """From the arguments of ``train``, whose agent may also be a class, a function or a path."""
    settings: dict[str, Any] = dict(changes) | ({"env": env} if env else {})
    return run_config(names.name_of(agent) if callable(agent) else str(agent), **settings)


def run_config(agent: str, env: str | None = None, with_its_env: bool = True, **changes: Any) -> RunConfig:
    """A preset or a file with changes, checked. An algorithm's name stands for its preset for ``env``, if it has one.

    ``with_its_env=False`` leaves out the ``env_kwargs`` of a file.
    """
    base: dict[str, Any]
    if is_settings_file(agent):
        base = read_settings(agent) | ({} if with_its_env else {"env_kwargs": {}})
        if "agent" in base:
            return run_config(with_its_env=with_its_env, **merged(base, changes | ({"env": env} if env else {})))
        env = env or base.get("env")
    elif agent in _presets():
        base = _presets()[agent] | ({} if "algorithm" in changes else {"name": agent})
        env = env or base["env"]
    elif not names.is_name(agent) and not trains(agent):
        raise ValueError(f"{unknown_name('agent', agent, learner_names())}; or give module:Class")
    elif env is None:
        raise ValueError(f"env is required: {agent!r} is an algorithm, not a preset")
    else:
        algorithm = agent if names.is_name(agent) else agent.lower()
        base = _presets().get(f"{algorithm}-{registered_id(env)}", {"algorithm": algorithm})
    config = RunConfig.parse(merged(base, changes) | {"env": env})
    if config.algorithm not in installed_learners() and not names.is_name(config.algorithm):
        raise ValueError(f"{unknown_name('algorithm', config.algorithm, installed_learners())}; or give module:Class")
    return config.checked()
