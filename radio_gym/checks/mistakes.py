"""How a check reports a mistake."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from radio_gym.episodes import Scene
from radio_gym.task import Task

_LIBRARIES = (str(Path(__file__).parent.parent), *map(sysconfig.get_path, ("stdlib", "purelib")))


class TaskError(ValueError):
    """A mistake that ``check_task`` found in a task."""

    def __init__(self, mistake: str, remedy: str = "") -> None:
        super().__init__(f"{mistake}.\n{remedy}." if remedy else mistake)


@contextmanager
def explained(mistake: str, remedy: str) -> Iterator[None]:
    """Turn any error in the task's code into a :class:`TaskError` that names the line."""
    try:
        yield
    except TaskError:
        raise
    except Exception as error:
        stack = traceback.extract_tb(error.__traceback__)
        users = [frame for frame in stack if not frame.filename.startswith(_LIBRARIES)]
        place = "".join(f"\n  in {frame.name}(), line {frame.lineno}: {frame.line}" for frame in users[-1:])
        # A misspelt name, or one of radio_gym's own errors, says all that there is to say.
        misspelt = isinstance(error, NameError | KeyError) or isinstance(getattr(error, "obj", None), Scene | Task)
        ours = stack[-1].filename.startswith(_LIBRARIES[0]) and (stack[-1].line or "").startswith("raise")
        text = f"{mistake}:{place}\n  {type(error).__name__}: {str(error).rstrip('.')}"
        raise TaskError(text, "" if misspelt or ours else remedy) from error
