"""Checks a learner's arguments against its signature, so that a mistake is named before anything is trained."""

import inspect
import json
from collections.abc import Mapping
from typing import Any, ForwardRef

import pydantic

from radio_bench import names
from radio_bench.training import learners
from radio_gym.settings import unknown_name

_SPELLED_IN_TOML: dict[str, Any] = {
    "action_noise": [float],
    "learning_rate": [float, list[float]],
    "activation_fn": [str],
}
"""What ``sb3_arguments`` takes in place of an object."""
_ANY_CLASS = pydantic.ConfigDict(arbitrary_types_allowed=True)


def checked_keywords(call: Any, given: Mapping[str, Any], what: str, check_types: bool) -> dict[str, Any]:
    """The defaults of a call, once it is known to take the names and the types that are given."""
    known, takes_others = learners.parameters(call)
    known = {name: each for name, each in known.items() if not learners.is_set_by_the_run(name)}
    for name, value in given.items():
        if name not in known and (not takes_others or learners.is_set_by_the_run(name)):
            raise ValueError(unknown_name(what, name, known))
        if check_types and name in known and (expected := _mismatch(known[name], value)):
            hint = ". Write a number without quotes" * (isinstance(value, str) and not value[:1].isalpha())
            raise ValueError(f"{name}={value!r:.80}: this {what} must be {expected}{hint}")
    return {name: each.default for name, each in known.items()}


def _mismatch(parameter: inspect.Parameter, value: Any) -> str | None:
    """The type that the parameter wants, if the value is not of it."""
    if value is None or any(names.is_name(leaf) for _, leaf in names.leaves(value)):
        return None
    kind = parameter.annotation
    if kind is parameter.empty or isinstance(kind, str | ForwardRef):
        # The default shows the type, and 1 may stand for 1.0.
        kind = {bool: bool, int: float, float: float}.get(type(parameter.default), Any)
    kinds = [kind, *_SPELLED_IN_TOML.get(parameter.name, ())]
    if any(_accepts(each, value) for each in kinds):
        return None
    return " or ".join(map(inspect.formatannotation, _SPELLED_IN_TOML.get(parameter.name, [kind])))


def _accepts(kind: Any, value: Any) -> bool:
    """Judged as JSON, in which a list also stands for a tuple."""
    try:
        pydantic.TypeAdapter(list[kind], config=_ANY_CLASS).validate_json(json.dumps([value]), strict=True)
    except pydantic.ValidationError:
        return False
    except pydantic.PydanticUserError, NameError, TypeError:
        pass  # an annotation that pydantic cannot judge
    return True
