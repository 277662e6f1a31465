"""What a learner is: an SB3-style algorithm, or a function marked with :func:`learner`.

Installed packages name theirs under the entry point ``radio_gym.learners``. Any other is ``module:name``.
"""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from radio_bench import names
from radio_bench.fingerprint import users_code
from radio_bench.record import described
from radio_gym.settings import parameters_of

_SET_BY_THE_RUN = ("self", "env", "seed", "timesteps", "device", "verbose", "tensorboard_log", "_init_setup_model")


def learner[LearnerT: Callable[..., Iterator[tuple[int, Any, Mapping[str, Any]]]]](function: LearnerT) -> LearnerT:
    """Mark a training loop of your own as a learner, for ``train`` and for studies.

    It is called as ``function(env, seed, timesteps, **arguments)``, with one Gymnasium env of the training split.
    It yields ``steps, agent, weights``: once before it trains, and then as often as it likes.

    - ``steps`` counts the env steps so far. The run ends when they reach ``timesteps``.
    - ``agent`` is a function from a batch of observations to actions, or anything with SB3's ``predict``.
    - ``weights`` is a dict of the very arrays or tensors that the agent acts by, such as ``net.state_dict()``.
      A run is loaded by copying the stored values into those of the first yield.
    """
    if not inspect.isgeneratorfunction(inspect.unwrap(function)):
        raise TypeError(
            f"{function.__name__} must yield steps, agent, weights: once before it trains, and then as it goes"
        )
    function.is_plain_learner = True  # type: ignore[attr-defined]
    return function


def is_plain(thing: Any) -> bool:
    """Whether it is marked with :func:`learner`."""
    return getattr(thing, "is_plain_learner", False) is True


def is_learner(thing: Any) -> bool:
    """Whether a class or a function can be trained. Asking does not load SB3."""
    base = sys.modules.get("stable_baselines3.common.base_class")
    return is_plain(thing) or bool(base and isinstance(thing, type) and issubclass(thing, base.BaseAlgorithm))


@cache
def installed_learners() -> dict[str, EntryPoint]:
    """By their short names."""
    return {point.name.lower(): point for point in entry_points(group="radio_gym.learners")}


def load_learner(name: str) -> Any:
    """The class or function behind a short name or ``module:name``."""
    found = installed_learners()[name].load() if name in installed_learners() else names.load(name)
    if not is_learner(found):
        raise ValueError(f"{name} is no learner: neither a subclass of SB3's BaseAlgorithm, nor marked with @learner")
    return found


def parameters(thing: Any) -> tuple[dict[str, inspect.Parameter], bool]:
    """Each keyword of a call, following ``**kwargs`` up a class's bases; and whether others pass."""
    found: dict[str, inspect.Parameter] = {}
    calls = (
        [vars(base)["__init__"] for base in thing.__mro__[:-1] if "__init__" in vars(base)]
        if isinstance(thing, type)
        else [thing]
    )
    for call in calls:
        taken = parameters_of(call)
        named = [each for each in taken if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
        found |= {each.name: each for each in named if each.name not in found}
        if all(each.kind is not each.VAR_KEYWORD for each in taken):
            return found, False
    return found, True


def is_set_by_the_run(name: str) -> bool:
    """Whether a learner's argument is not the user's to give."""
    return name in _SET_BY_THE_RUN


def flat_settings(values: Mapping[str, Any], learner: Any) -> dict[str, Any]:
    """Settings as an agent's record holds them. A user's own learner counts with its code."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        inner = {f"{name}.{key}": each for key, each in value.items()} if isinstance(value, dict) else {name: value}
        flat |= {key: described(each) for key, each in inner.items()}
    return flat | ({"code": {"text": "version", "content": code}} if (code := users_code(learner)) else {})


def settings_of_model(model: Any) -> dict[str, Any]:
    """What an SB3 model shows of the arguments that it was built with, and of its budget."""
    given = [name for name in parameters(type(model))[0] if not is_set_by_the_run(name) and hasattr(model, name)]
    values = {name: getattr(model, name) for name in given} | {"policy": type(model.policy).__name__}
    if values.get("action_noise") is not None:
        values["action_noise"] = repr(values["action_noise"])  # without the state that it has reached
    return flat_settings(values | {"timesteps": model._total_timesteps}, type(model))
