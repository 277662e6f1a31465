"""A report's folder holds the whole new report or the whole old one. The user's own files in it are left alone."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PAGE, HEADING = "report.md", "# radio-gym report\n"
_LINK = re.compile(r"(?<!\\)\]\(([\w.-]+\.(?:csv|pdf|png|tex))\)")


def report_files(out: Path) -> set[str]:
    """The names of the old report's files: its page, and what that links to. Refuses a folder of something else."""
    page = (out / PAGE).read_text(encoding="utf-8") if (out / PAGE).is_file() else ""
    if page.startswith(HEADING):
        linked = set(_LINK.findall(page))
        return {PAGE, *linked, *(name.replace(".tex", ".md") for name in linked)}
    if any(out.glob("[!.]*")):
        raise FileExistsError(f"{out} holds files that are not a report. Choose another folder")
    return set()


@contextmanager
def replacing_report(out: Path) -> Iterator[Path]:
    """A scratch folder whose files take the place of the old report if the block succeeds."""
    ours = report_files(out)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as scratch:
        yield Path(scratch)
        new = sorted(Path(scratch).iterdir(), key=lambda path: path.name == PAGE)
        if theirs := [path.name for path in new if path.name not in ours and (out / path.name).exists()]:
            raise FileExistsError(
                f"{out / theirs[0]} is not part of the report there. Move it, or choose another folder"
            )
        old = [(out / name, Path(scratch, f"old-{name}")) for name in ours if (out / name).exists()]
        _move_all([*old, *((path, out / path.name) for path in new)])


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """A move can fail, as on Windows for a PDF that is open."""
    done = []
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise
