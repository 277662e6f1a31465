"""What a result is: its problem, its reference and its agent.

All grouping, pairing, caching and skipping follow from the keys here.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from radio_bench.fingerprint import fingerprint, names_a_file
from radio_bench.storage import digest

_LONGEST_TEXT = 60


def described(value: Any) -> Any:
    """A value as JSON data. A file or an object becomes a ``text`` for readers, and its ``content`` as a hash."""
    if names_a_file(value):
        return {"text": Path(value).name, "content": fingerprint(value, with_files=True)}
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    if type(value) in (list, tuple):
        return [described(each) for each in value]
    if isinstance(value, np.ndarray):
        text = f"array {value.shape}"
    elif (
        (is_dataclass(value) or isinstance(value, dict))
        and len(repr(value)) <= _LONGEST_TEXT
        and " at 0x" not in repr(value)
    ):
        text = repr(value)
    else:
        text = getattr(value, "__name__", type(value).__name__)
    return {"text": text, "content": fingerprint(value, with_files=True)}


def content(value: Any) -> Any:
    """All that counts of a described value: a file's name does not, and 2.0 is 2."""
    if isinstance(value, dict):
        return value["content"]
    if isinstance(value, list):
        return [content(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def text(value: Any) -> str:
    """A described value as readers see it."""
    if isinstance(value, dict):
        return value["text"]
    if isinstance(value, list):
        return f"[{', '.join(map(text, value))}]"
    return f"{value:g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class ProblemRecord:
    """What was scored, and against what."""

    env_id: str
    split: str
    arguments: dict[str, Any]
    """Every argument, described."""
    changed: list[str]
    """The arguments that are not at their class's default. Only they count, so a later release can add others."""
    agent_arguments: list[str] = field(default_factory=list)
    """Those that change what an agent sees and how it acts, but neither the draws nor the reference."""
    code: str = ""
    """The fingerprint of the user's own task or env."""
    reference: str = ""
    """The solver behind the score, with its version. Empty where the score is the return."""
    reference_code: str = ""
    """The fingerprint of the user's own solver."""
    readings: dict[str, Any] = field(default_factory=dict)
    """How each data file was read, by argument. Another reading of the same file is another problem."""
    titles: dict[str, str] = field(default_factory=dict, compare=False)
    """For each argument of a task that has an effect, the title of its field, or an empty text. No key counts it."""

    @classmethod
    def of(
        cls, env_id: str, split: str, values: Mapping[str, Any], defaults: Mapping[str, Any], **rest: Any
    ) -> ProblemRecord:
        """From the arguments' values, and their defaults."""
        arguments = {name: described(value) for name, value in values.items() if name != "split"}
        changed = [
            name
            for name, value in arguments.items()
            if name not in defaults
            or names_a_file(values[name])
            or content(value) != content(described(defaults[name]))
        ]
        return cls(env_id, split, arguments, changed, **rest)

    def _contents(self, without: Collection[str] = ()) -> dict[str, Any]:
        return {name: content(self.arguments[name]) for name in self.changed if name not in without}

    def _digest(self, *parts: Any) -> str:
        return digest([self.env_id, self.code, *parts, *[self.readings] * bool(self.readings)])

    @property
    def model(self) -> str:
        """The same for every split and reference: what a learner is trained on."""
        return self._digest(self._contents())

    @property
    def draws(self) -> str:
        """The same where episode ``i`` has the same channels and the same reference, so that scores can be paired."""
        reference = self.reference, self.reference_code
        return self._digest(self._contents(self.agent_arguments), self.split, reference)

    @property
    def key(self) -> str:
        """The same only for the very same problem."""
        return digest([self.model, self.draws])

    def differences(self, other: ProblemRecord) -> dict[str, Any]:
        """Its arguments that the other problem has otherwise."""
        ours, theirs = self._contents(), other._contents()
        return {name: value for name, value in self.arguments.items() if ours.get(name, ...) != theirs.get(name, ...)}


@dataclass(frozen=True)
class AgentRecord:
    """Who was scored. Its name, seed and steps stand beside this in a result."""

    kind: str
    """The algorithm, the baseline's name, or the class."""
    origin: str
    """``"learner"``, ``"baseline"`` or ``"other"``."""
    settings: dict[str, Any] = field(default_factory=dict)
    """All that is known to shape it, apart from the seed. Described."""
    code: str = ""
    """The fingerprint of a function's bytecode, without the values that it holds."""
    weights: str = ""
    """The fingerprint of all that it acts by."""
    named: bool = False
    """The user named it, and so says which of their agents are repeats."""

    @property
    def recipe(self) -> str:
        """The same for agents that may be repeats of one experiment."""
        settings = {name: content(value) for name, value in self.settings.items()}
        return digest([self.kind, settings, "" if self.named else self.code])

    @property
    def is_anonymous(self) -> bool:
        """Whether only its code tells it from another agent of the same name."""
        return self.origin == "other" and not self.named

    @property
    def family(self) -> str | None:
        """The same for one learner under several settings, among which a user chooses."""
        return digest([self.kind, content(self.settings.get("policy"))]) if self.origin == "learner" else None
