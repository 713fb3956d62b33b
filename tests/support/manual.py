"""Reads the manual's code blocks and follows them, by the rules of docs/developing.md."""

import re
from typing import NamedTuple

from support.project import ROOT, Result, run

DOCS = ROOT / "docs"
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)
FILE = re.compile(r"(?:#|//) (Add to the end of )?([\w/-]+\.\w+)\n")


class Block(NamedTuple):
    remark: str
    language: str
    text: str

    @property
    def kind(self) -> str:
        if self.language == "console" or re.match(r"not run: \S", self.remark):
            return "shown"
        if FILE.match(self.text):
            return "file"
        kinds = {"sh": "command", "python": "command", "text": "output"}
        return kinds.get(self.language, "unknown") if self.remark in ("", "fails") else "unknown"


def blocks(page) -> list[Block]:
    return [Block(*found) for found in BLOCK.findall(page.read_text("utf-8"))]


def guides() -> list[str]:
    pages = [DOCS / "tutorial.md", *sorted(DOCS.glob("how-to/*.md"))]
    return [page.relative_to(DOCS).with_suffix("").as_posix() for page in pages]


def pattern(line: str) -> str:
    """OpBuilder's own lines name times, versions and folders, which differ between machines."""
    if not (line.startswith("opbuilder: ") or line.endswith(".whl")):
        return re.escape(line)
    parts = re.split(r"\(/.*?\)|\d+ (?:s|min)\b|\d+(?:\.\d+)*", line)
    return r"(?:\(.*?\)|\d+ (?:s|min)|[\d.]+)".join(map(re.escape, parts))


class Reader:
    """One shell, which keeps its folder and its variables from one block to the next."""

    def __init__(self, folder, env, state):
        self.folder, self.env, self.state = folder, env, state
        self.last = Result(0, "")

    def shell(self, text: str) -> Result:
        script = f'{text}\nenv -0 > "$0"'
        result = run("bash", "-ec", script, self.state, env=self.env, cwd=self.folder)
        if not result.status:
            items = self.state.read_text().split("\0")
            self.env = dict(item.split("=", 1) for item in items if item)
            self.folder = type(self.folder)(self.env["PWD"])
        return result

    def _save(self, block: Block) -> None:
        adds, name = FILE.match(block.text).groups()
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        assert not adds or (self.folder / name).is_file(), f"there is no {name} to add to"
        with open(self.folder / name, "a" if adds else "w") as file:
            file.write(block.text)

    def _run(self, block: Block) -> None:
        if block.language == "python":
            self.last = run("python", "-c", block.text, env=self.env, cwd=self.folder)
        else:
            self.last = self.shell(block.text)
        report = f"{block.text}\n{self.last.output}"
        print(report, flush=True)
        assert bool(self.last.status) == (block.remark == "fails"), report

    def follow(self, steps: list[Block]) -> None:
        for block in steps:
            if block.kind == "file":
                self._save(block)
            elif block.kind == "command":
                self._run(block)
            elif block.kind == "output":
                for line in block.text.splitlines():
                    found = re.search(pattern(line), self.last.output)
                    assert found, f"{line!r} is not in:\n{self.last.output}"
