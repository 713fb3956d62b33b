"""Sphinx's settings for the manual, which .ci/docs builds."""

import re
from pathlib import Path
from typing import Any

project = html_title = "OpBuilder"
extensions = ["myst_parser", "sphinx_copybutton"]
html_theme = "furo"
html_show_copyright = html_copy_source = False
html_static_path = ["site.css"]
html_css_files = ["site.css"]
highlight_language = "text"
# The pages link to headings as they do on a code host, and quote options such as --arch.
myst_heading_anchors = 3
smartquotes = False


def _navigation(index: str) -> str:
    """From the index's own lists, so that it needs no directive and reads as plain Markdown."""
    trees = []
    for section in index.split("\n## ")[1:]:
        if pages := re.findall(r"(?m)^- \[.*?\]\((.*?)\.md\)", section):
            caption = section.partition("\n")[0]
            trees += ["```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```"]
    return "\n".join(trees)


def _complete(app: Any, name: str, source: list[str]) -> None:
    if name == "index":
        source[0] += f"\n{_navigation(source[0])}\n"
    elif name == "changelog":
        text = Path(app.srcdir, "../CHANGELOG.md").read_text("utf-8")
        source[0] = text.replace("](docs/", "](")


def setup(app: Any) -> None:
    app.connect("source-read", _complete)
