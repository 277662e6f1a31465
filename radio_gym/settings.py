"""Checked, immutable settings with errors that name the cause."""

import annotationlib
import difflib
import inspect
from collections.abc import Callable, Collection, Generator, Mapping
from typing import Any, Self

import pydantic


def unknown_name(kind: str, name: str, known: Collection[str]) -> str:
    """The message for a mistyped name, with the nearest right one."""
    nearest = difflib.get_close_matches(name, known, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {kind} {name!r}.{hint} Known: {', '.join(sorted(known))}"


def parameters_of(call: Callable[..., Any]) -> list[inspect.Parameter]:
    """What a user's function or class takes. Its annotations may name types that only a type checker imports."""
    return list(inspect.signature(call, annotation_format=annotationlib.Format.FORWARDREF).parameters.values())


def _describe(error: Mapping[str, Any]) -> str:
    name = ".".join(str(part) for part in error["loc"])
    if error["type"] == "value_error":
        cause = str(error["ctx"]["error"])
        return f"{name}: {cause}" if name else cause
    if error["type"] == "missing":
        return f"{name} is required"
    return f"{name}={error['input']!r:.80}: {error['msg']}"


class Settings(pydantic.BaseModel):
    """A frozen pydantic model that refuses unknown names, NaN and infinity."""

    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate, raising a plain ``ValueError`` without pydantic's links and type codes."""
        try:
            return cls.model_validate(dict(values))
        except pydantic.ValidationError as error:
            raise ValueError("; ".join(map(_describe, error.errors()))) from None

    def __iter__(self) -> Generator[tuple[str, Any]]:
        """Each setting as (name, value). pydantic would add the cached properties."""
        return ((name, getattr(self, name)) for name in type(self).model_fields)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, values: Any) -> Any:
        for name, value in values.items() if isinstance(values, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(unknown_name("argument", name, cls.model_fields))
            if isinstance(value, bool) and cls.model_fields[name].annotation in (int, float, int | None, float | None):
                raise ValueError(f"{name}={value}: expected a number")
        return values
