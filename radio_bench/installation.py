"""What is installed: which packages are radio-gym's, which are libraries, and their versions."""

import hashlib
import importlib.util
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distribution, version
from pathlib import Path

from radio_gym.registry import installed_suites

MODEL_SOURCE = "model source"
"""The key in :func:`versions` that changes when someone edits the shipped models or solvers in their checkout."""
_RECORDED = ("radio-gym", "stable-baselines3", "gymnasium", "torch", "numpy", "cvxpy")


@cache
def own_packages() -> frozenset[str]:
    """The top-level packages of radio-gym itself."""
    return frozenset((distribution("radio-gym").read_text("top_level.txt") or "").split())


def model_packages() -> set[str]:
    """``radio_gym`` and every installed suite."""
    return {"radio_gym", *(suite.__name__.partition(".")[0] for suite in installed_suites())}


def suite_files(pattern: str) -> list[Path]:
    """The files that match in the packages of the installed suites."""
    folders = [Path(folder) for suite in installed_suites() for folder in getattr(suite, "__path__", ())]
    return [path for folder in folders for path in sorted(folder.glob(pattern))]


def package_files(packages: Iterable[str], pattern: str) -> list[Path]:
    """The files that match in some top-level packages, none of which is imported."""
    return [path for package in packages for path in sorted(_folder(package).glob(pattern))]


def is_users(module: str | None) -> bool:
    """Whether a module is the user's own code, which may change from one call to the next."""
    package = (module or "__main__").partition(".")[0]
    if package in sys.stdlib_module_names or package in own_packages():
        return False
    return package in model_packages() or not {"site-packages", "dist-packages"} & set(_folder(package).parts)


def _folder(package: str) -> Path:
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # a script, which has no spec
        return Path()
    return Path(next(iter(spec.submodule_search_locations or ()), spec.origin or "")) if spec else Path()


def source_hash(packages: Iterable[str]) -> str:
    """Changes with any Python file of the packages."""
    files = [path for package in sorted(packages) for path in sorted(_folder(package).rglob("*.py"))]
    return hashlib.sha256("".join(path.read_text(encoding="utf-8") for path in files).encode()).hexdigest()[:20]


@cache
def versions() -> dict[str, str]:
    """What every run and result records of the software that made it."""
    return {name: version(name) for name in _RECORDED} | {MODEL_SOURCE: source_hash(model_packages() & own_packages())}
