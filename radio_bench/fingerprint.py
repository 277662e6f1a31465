"""Short hashes of Python values, by what they hold and by the code that they would run.

Libraries count by name. The user's own functions and classes count by their bytecode and by all that it refers to.
So an edit to a helper or a constant changes the hash, while a comment or a moved file does not.
"""

import contextlib
import dataclasses
import dis
import functools
import hashlib
import importlib
import os
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pydantic

from radio_bench.installation import is_users
from radio_gym.data.files import file_hash

_MAX_DEPTH = 60
"""Far deeper than any model nests, and shallow enough for Python's stack."""
_CLASS_BOOKKEEPING = ("_abc_impl", "model_config", "__annotate_func__")


def fingerprint(value: Any, with_files: bool = False) -> str:
    """``with_files`` makes each file that the value names count by its contents, and not by its path."""
    return _Walk(with_files).hash(value)


def users_code(value: Any, with_files: bool = False) -> str:
    """The fingerprint if any of the user's own code is in the value, and otherwise an empty text."""
    walk = _Walk(with_files)
    found = walk.hash(value)
    return found if walk.met_users_code else ""


def names_a_file(value: Any) -> bool:
    """Whether the value is the path of an existing file. Plain text must have a suffix to count as a path."""
    is_path = isinstance(value, Path) or (isinstance(value, str) and bool(Path(value).suffix))
    return is_path and os.path.isfile(os.path.expanduser(value))  # noqa: PTH111, PTH113  (these never raise)


class _Walk:
    def __init__(self, with_files: bool) -> None:
        self.with_files = with_files
        self.met_users_code = False
        self._seen: dict[int, tuple[Any, str]] = {}  # holding the value keeps its id from being used again
        self._depth = 0

    def hash(self, value: Any) -> str:
        if self.with_files and names_a_file(value):
            return file_hash(Path(value).expanduser())
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, int | float | complex | str):
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "a cycle"
            self._depth += 1
            parts = [self.hash(part) for part in self._parts(value)] if self._depth < _MAX_DEPTH else []
            self._depth -= 1
            self._seen[id(value)] = value, hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        match value:
            case bytes() | bytearray():
                return [hashlib.sha256(value).hexdigest()]
            case np.ndarray() if value.dtype.kind in "biufc":
                return [value.dtype.str, value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()]
            case list() | tuple():
                return list(value)
            case set() | frozenset():
                return sorted(map(self.hash, value))
            case Mapping():
                return sorted((self.hash(key), self.hash(item)) for key, item in list(value.items()))
            case Path():
                return [] if self.with_files else [str(value)]
            case types.ModuleType():
                return [value.__name__]
            case type():
                return self._class_parts(value)
            case types.FunctionType():
                return self._function_parts(value)
            case types.CodeType():
                return [value.co_code, value.co_names, value.co_consts]
            case types.MethodType():
                return [value.__func__, value.__self__]
            case staticmethod() | classmethod():
                return [value.__func__]
            case property():
                return [value.fget]
            case functools.cached_property():
                return [value.func]
        return [type(value), _state(value)]

    def _class_parts(self, cls: type) -> list[Any]:
        if not is_users(cls.__module__):
            return [cls.__qualname__]
        self.met_users_code = True
        members = {
            name: repr(member) if isinstance(member, gym.Space) else member  # seeding a space changes no env
            for name, member in vars(cls).items()
            if name not in _CLASS_BOOKKEEPING and (isinstance(member, types.FunctionType) or not name.startswith("__"))
        }
        fields = cls.model_fields if issubclass(cls, pydantic.BaseModel) else {}
        return [
            cls.__bases__,
            members,
            {name: field.default for name, field in fields.items() if not field.is_required()},
        ]

    def _function_parts(self, function: types.FunctionType) -> list[Any]:
        closure = []
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # a variable that is not yet assigned
                closure.append(cell.cell_contents)
        if not is_users(function.__globals__.get("__name__")):
            return [function.__name__, closure]  # a decorator may hold the user's function
        self.met_users_code = True
        code = function.__code__
        constants = [None if each is function.__doc__ else each for each in code.co_consts]
        defaults = function.__defaults__, function.__kwdefaults__
        return [code.co_code, code.co_names, constants, defaults, closure, _referred_to(function)]


def _state(value: Any) -> Any:
    """What an object holds."""
    kind = type(value)
    if isinstance(value, gym.Env | gym.vector.VectorEnv):
        return None  # an agent that keeps an env at hand is the same agent after that env has moved on
    if hasattr(kind, "detach") and hasattr(kind, "numpy"):
        return value.detach().cpu().double().numpy() if value.is_floating_point() else value.numpy(force=True)
    if hasattr(kind, "state_dict") and hasattr(kind, "modules"):
        return value.state_dict(), [(type(part), part.extra_repr(), _options(part)) for part in value.modules()]
    if hasattr(kind, "get_parameters") and hasattr(value, "policy"):
        return value.policy  # an SB3 model acts by this, and not by its replay buffer
    if hasattr(kind, "cache_info"):
        return value.__wrapped__
    if isinstance(value, pydantic.BaseModel):
        return {name: getattr(value, name) for name in kind.model_fields}
    try:
        reduced: Any = value.__reduce_ex__(4)
    except Exception:  # such as a lock or an open file, which hold nothing of a model
        return None
    if isinstance(reduced, str):
        return reduced
    arguments, state, contents = reduced[1], reduced[2] if len(reduced) > 2 else None, reduced[3:5]
    if isinstance(state, dict):  # what is merely remembered would make a used object differ from a new one
        state = {
            k: v for k, v in state.items() if not isinstance(getattr(kind, str(k), None), functools.cached_property)
        }
    given = (
        [getattr(value, field.name, None) for field in dataclasses.fields(value)]
        if dataclasses.is_dataclass(value)
        else []
    )
    return given or [arguments, state, [list(each) for each in contents if each]]


def _options(module: Any) -> dict[str, Any]:
    """What a torch module holds besides its weights. Scoring itself switches ``training``."""
    return {
        k: v for k, v in vars(module).items() if k[0] != "_" and k != "training" and isinstance(v, int | float | str)
    }


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _instructions(inner)


def _referred_to(function: types.FunctionType) -> dict[str, Any]:
    """The globals that a function reads, and what it reads from other modules of the user's."""
    steps = list(_instructions(function.__code__))
    read = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    attributes = {step.argval for step in steps if step.opname in ("LOAD_ATTR", "IMPORT_FROM")}
    found = {name: function.__globals__[name] for name in read & function.__globals__.keys() - {"__name__"}}
    for index, step in enumerate(steps):
        if step.opname == "IMPORT_NAME" and ((dots := "." * (steps[index - 2].argval or 0)) or is_users(step.argval)):
            with contextlib.suppress(ImportError):
                found[dots + step.argval] = importlib.import_module(
                    dots + step.argval, function.__globals__.get("__package__")
                )
    waiting, visited = sorted(found.items()), set()
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, types.ModuleType) and is_users(value.__name__) and value not in visited:
            visited.add(value)
            members = {f"{name}.{each}": vars(value)[each] for each in sorted(attributes & vars(value).keys())}
            found |= members
            waiting += members.items()
    return found
