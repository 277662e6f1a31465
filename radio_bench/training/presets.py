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
from radio_bench.training.config import RunConfig, sb3_arguments
from radio_bench.training.learners import installed_learners, is_learner
from radio_gym.settings import unknown_name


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


def trains(agent: str) -> bool:
    """Whether a name stands for a preset or a learner."""
    if agent in _presets() or agent.lower() in installed_learners():
        return True
    return names.is_name(agent) and is_learner(names.load(agent))


def preset(name: str, env: Any = None) -> dict[str, Any]:
    """The constructor arguments of a preset. Give ``env`` if its action size is not the preset's own."""
    if name not in _presets():
        raise ValueError(unknown_name("preset", name, _presets()))
    table = _presets()[name]
    actions = (gym.make(table["env"]) if env is None else env).action_space
    return sb3_arguments({"policy": "MlpPolicy", **table.get("arguments", {})}, actions)


def run_config(agent: str, env: str | None = None, **changes: Any) -> RunConfig:
    """A preset with changes, checked. An algorithm's name stands for its preset for ``env``, if it has one."""
    if agent in _presets():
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
