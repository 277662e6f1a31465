"""``module:name``: how a class or a passed object is written in TOML, in a stored file and on a cluster.

A stored file never causes an import. A name in it is loaded only once the user has given it in this process.
"""

import dataclasses
import functools
import importlib
import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

from radio_bench.fingerprint import fingerprint, names_a_file
from radio_bench.installation import is_users, model_packages
from radio_gym.data.files import file_hash
from radio_gym.settings import parameters_of, unknown_name

_NAME = re.compile(r"[^\W\d]\w*(\.\w+)*:[^\W\d]\w*(\.\w+)*")
_MAX_STORED_NUMBERS = 100_000
"""A longer array belongs in a file."""

_given: set[str] = set()
"""The modules and names that the user has given in this process."""
_imported_source: dict[str, str] = {}


def is_name(value: Any) -> bool:
    """Whether the value has the form ``module:name``."""
    return isinstance(value, str) and bool(_NAME.fullmatch(value))


def name_of(thing: Any) -> str:
    """``module:name`` of a class or a function."""
    module = "__main__" if thing.__module__ == "__mp_main__" else thing.__module__
    if not is_name(name := f"{module}:{thing.__qualname__}"):
        raise ValueError(f"{thing.__qualname__} cannot be stored by name: define it at the top level of a module")
    return name


def import_module(name: str) -> ModuleType:
    """The module as its file now stands, which is how a sweep's workers will find it."""
    if name.endswith(".py"):
        raise ValueError(f"{name!r} names a file. Name its module: {name.removesuffix('.py')}")
    module = importlib.import_module(name)
    if name != "__main__" and is_users(name) and names_a_file(path := getattr(module, "__file__", None)):
        source = file_hash(Path(str(path)))
        if _imported_source.setdefault(name, source) != source:
            module = importlib.reload(module)
            _imported_source[name] = source
    return module


def load(name: str) -> Any:
    """What ``module:name`` stands for. Pass a name from a stored file through :func:`require_trust` first."""
    module, _, attribute = name.partition(":")
    found: Any = import_module(module)
    for part in attribute.split("."):
        if not hasattr(found, part):
            raise ValueError(unknown_name(f"name in {module}", part, [each for each in dir(found) if each[0] != "_"]))
        found = getattr(found, part)
    _given.add(name)
    return found


def trust(names: Any) -> None:
    """Let stored files use these modules, ``module:name`` texts or classes. The modules are imported."""
    for each in [names] if isinstance(names, str | type) else names:
        name = each if isinstance(each, str) else name_of(each)
        import_module(name.partition(":")[0])
        _given.add(name)


def require_trust(names: Iterable[str], source: Any) -> None:
    """Refuse the names in a stored file that the user has not given."""
    strange = [name for name in names if not ({name, name.partition(":")[0]} & _given or _is_ready_part(name))]
    if strange:
        modules = sorted({name.partition(":")[0] for name in strange})
        raise ValueError(
            f"{source} needs {', '.join(strange)}, and a stored file runs no code by itself. If you trust that code, "
            f"pass trust={modules}, or {' '.join(f'--trust {module}' for module in modules)} on the command line"
        )


def _is_ready_part(name: str) -> bool:
    """A dataclass of ``radio_gym`` or of an installed suite only holds its arguments, and its wrappers only an env."""
    module, _, attribute = name.partition(":")
    if module.partition(".")[0] not in model_packages() or "__" in name:
        return False
    found = getattr(importlib.import_module(module), attribute, None)
    return (
        isinstance(found, type)
        and (dataclasses.is_dataclass(found) or issubclass(found, gym.Wrapper))
        and found.__module__.partition(".")[0] in model_packages()
    )


def leaves(data: Any, place: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value in nested tables and lists, with its dotted place."""
    if isinstance(data, Mapping | list | tuple):
        for key, value in data.items() if isinstance(data, Mapping) else enumerate(data):
            yield from leaves(value, f"{place}.{key}" if place else str(key))
    else:
        yield place, data


def with_texts_changed(data: Any, change: Callable[[str], str]) -> Any:
    """A copy of nested tables and lists, with each text passed through ``change``."""
    if isinstance(data, Mapping):
        return {key: with_texts_changed(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [with_texts_changed(value, change) for value in data]
    return change(data) if isinstance(data, str) else data


def as_objects(data: Any) -> Any:
    """Replace each ``"module:name"`` and ``{"object": "module:name", **arguments}`` by what it stands for.

    A class is called with the arguments, and a function gets them bound.
    """
    if is_name(data):
        data = {"object": data}
    if type(data) in (list, tuple):
        return type(data)(map(as_objects, data))
    if not isinstance(data, dict):
        return data
    arguments = {key: as_objects(value) for key, value in data.items() if key != "object"}
    if "object" not in data:
        return arguments
    if not is_name(data["object"]):
        raise ValueError(f"object={data['object']!r}: expected module:name")
    found = load(data["object"])
    try:
        if isinstance(found, type):
            return found(**arguments)
        return functools.partial(found, **arguments) if arguments else found
    except TypeError as error:
        raise ValueError(f"{data['object']} cannot be built from {arguments}: {error}") from None


def as_data(value: Any) -> Any:
    """The inverse of :func:`as_objects`: JSON data, with files by their full path."""
    if names_a_file(value):
        return str(Path(value).expanduser().resolve())
    if isinstance(value, np.ndarray | np.generic):
        if value.size > _MAX_STORED_NUMBERS or value.dtype.kind not in "biufU":
            raise ValueError("Arguments are stored as JSON: give large or complex arrays as files")
        return value.tolist()
    if value is None or isinstance(value, int | float | str | Path):
        return str(value) if isinstance(value, Path) else value
    if type(value) in (list, tuple):
        return [as_data(each) for each in value]
    if isinstance(value, Mapping):
        return {key: as_data(each) for key, each in value.items()}
    if isinstance(value, type):
        return name_of(value)
    data = _recipe(value)
    if fingerprint(as_objects(data), with_files=True) != fingerprint(value, with_files=True):
        raise ValueError(
            f"{data['object']} cannot be built again from its attributes. Make it a dataclass of plain values"
        )
    return data


def _recipe(value: Any) -> dict[str, Any]:
    if inspect.isfunction(value):
        return {"object": name_of(value)}
    if isinstance(value, functools.partial):
        return {"object": name_of(value.func), **as_data(value.keywords)}
    arguments = {
        each.name: getattr(value, each.name) for each in parameters_of(type(value)) if hasattr(value, each.name)
    }
    return {"object": name_of(type(value)), **as_data(arguments)}
