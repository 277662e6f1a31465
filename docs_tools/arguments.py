"""Writes docs/arguments.md from the tasks' Config classes, so that each default stands once."""

from pathlib import Path

import gymnasium as gym

from gym_ehsr import EHSRTask
from gym_iscpt import ISCPTTask
from radio_bench.problem import class_defaults
from radio_bench.reporting.labels import argument
from radio_gym.config import Config, DataConfig, HarvesterConfig
from radio_gym.registry import make_config, task_class_of

INTRODUCTION = """\
# Env arguments

<!-- docs_tools/arguments.py writes this page. Change the Config classes, and run that script. -->

Pass these by keyword, as in `gym.make("EHSR-v0", num_primaries=5)`. The symbols are those of [EHSR](ehsr.md) and
[ISCPT](iscpt.md). A suite's own table has precedence over the first two.
"""


def table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def shown(value):
    return f"`{value:g}`" if isinstance(value, float) else f"`{value!r}`"


def section(title, fields):
    rows = [
        (f"`{name}`", shown(field.default), argument(name, {}).unit, field.description)
        for name, field in fields.items()
    ]
    return f"## {title}\n\n{table(['Argument', 'Default', 'Unit', 'Meaning'], rows)}"


def beyond(config, known):
    """The fields that a class adds, or gives another default."""
    fields = config.model_fields.items()
    return {name: field for name, field in fields if name not in known or field.default != known[name].default}


def ids_of(task):
    """What each id of a task changes."""
    for env_id in gym.registry:
        if env_id.startswith(("EHSR", "ISCPT")) and task_class_of(env_id) is task:
            config = make_config(env_id)
            changed = [name for name, default in class_defaults(config).items() if getattr(config, name) != default]
            yield f"`{env_id}`", ", ".join(f"`{name}={getattr(config, name)!r}`" for name in changed) or "None"


def page():
    common = Config.model_fields
    shared = beyond(HarvesterConfig, common) | beyond(DataConfig, common)
    parts = [INTRODUCTION, section("Every task", common), section("Both suites", shared)]
    for title, task in (("EHSR", EHSRTask), ("ISCPT", ISCPTTask)):
        parts += [section(title, beyond(task.Config, common | shared)), table(["Id", "Other defaults"], ids_of(task))]
    return "\n".join(parts)


if __name__ == "__main__":
    (Path(__file__).parent.parent / "docs/arguments.md").write_text(page(), encoding="utf-8")
