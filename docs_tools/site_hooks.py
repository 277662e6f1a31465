"""MkDocs hooks. A page may link to a file outside docs/, as it does in the repository: the site gets a copy as text."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent
OUTSIDE = re.compile(r"\]\(\.\./([^)#]+)\)")


def on_files(files, config):
    for path in {path for page in files.documentation_pages() for path in OUTSIDE.findall(page.content_string)}:
        files.append(File.generated(config, f"source/{path}.txt", abs_src_path=str(ROOT / path)))


def on_page_markdown(markdown, **_):
    return OUTSIDE.sub(r"](source/\1.txt)", markdown)
