"""How a check reports a mistake."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
        frames = [
            each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(_LIBRARIES)
        ]
        place = "".join(f"\n  in {each.name}(), line {each.lineno}: {each.line}" for each in frames[-1:])
        raise TaskError(f"{mistake}:{place}\n  {type(error).__name__}: {str(error).rstrip('.')}", remedy) from error
