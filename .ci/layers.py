"""Checks the rules of docs/architecture.md in the CMake code. With --fix, rewrites the includes."""

from __future__ import annotations

import re
import sys
import textwrap
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# Lowest first. A layer may call those before it.
LAYERS = ["base", "probe", "choose", "explain", "enable", "targets", "foreign", "backends", "entry"]
MAY_CALL = {layer: set(LAYERS[: at + 1]) for at, layer in enumerate(LAYERS)}
MAY_CALL["explain"].remove("choose")
MAY_CALL["verify"] = {"base", "verify"}

INCLUDES = re.compile(r"(?m)^_opbuilder_include\([^)$]*\)\n")
# An include inside a function, and the rest of its block.
LATE = re.compile(r"(?m)^( +)_opbuilder_include\(([^)$]*)\)\n((?:\1.*\n|\n)*)")
# The includes come after a file's opening comment, and after the line that defines the command.
PLACE = re.compile(r'(?ms)\A.*?include\.cmake"\)\n|\A(?:#[^\n]*\n)+')
TABLES = re.compile(r"(?m)^_opbuilder_table\((\w+)")
USES_TABLE = re.compile(r"\b_opbuilder_(?:entry\(|(?:load_entry|entry_names)\(\S+ )(\w+)")
WRITES = re.compile(
    r"\b(set_property|set_target_properties|message|_opbuilder_(store|save|first_time))\("
    r"|(un)?set\((ENV\{|CMAKE_|[^)]* CACHE )"
)
READS_WORDS = re.compile(r"\b(\w+_(text|fix|whole|brief|summary|rejected)|fix|hint) MATCHES")


class File:
    def __init__(self, path: Path, detail: Path) -> None:
        self.path, self.text = path, path.read_text("utf-8")
        self.code = re.sub(r"(?ms)^#\[(=+)\[.*?\]\1\]|^ *#[^\n]*", "", self.text)
        self.defines = re.findall(r"(?m)^(?:function|macro)\(\s*(_opbuilder_\w+)", self.code)
        self.defines += [f"the table {name}" for name in TABLES.findall(self.code)]
        inside = path.is_relative_to(detail) and path.parent != detail
        self.name = path.relative_to(detail).with_suffix("").as_posix() if inside else ""
        self.folder = self.name.rpartition("/")[0].removesuffix("/vendors")
        self.layer = self.name.partition("/")[0]
        # A back end's file obeys the rules of the layer that it is named for.
        if self.layer == "backends" and (role := path.stem.partition("_")[0]) in LAYERS:
            self.layer = role
        elif self.layer in ("", "scripts"):
            self.layer = "entry"

    def may_call(self, other: File) -> bool:
        in_order = self.name.startswith("backends/") or not other.name.startswith("backends/")
        return self.layer == "entry" or (other.layer in MAY_CALL[self.layer] and in_order)

    def calls(self, owners: dict[str, File], code: str) -> set[str]:
        """The functions and tables in `code`. In _opbuilder_${system}_x, a variable is any word."""
        found, body = set(), re.sub(r"(?m)^(function|macro)\(\s*\w+", "", code)
        for name in re.findall(r"\b_opbuilder_(?:\w|\$\{\w+\})+(?![.\w$])", body):
            pattern = re.sub(r"\$\{\w+\}", r"\\w+", name)
            matches = {known for known in owners if re.fullmatch(pattern, known)}
            # A back end's own explanations are found through its registration.
            found |= {m for m in matches if m == name or self.may_call(owners[m])}
        return found | {f"the table {name}" for name in USES_TABLE.findall(body)} & set(owners)

    def needs(self, owners: dict[str, File], code: str, idle: set[str]) -> set[str]:
        """The files that `code` calls without including them. Needless includes join `idle`."""
        names = {owners[name].name for name in self.calls(owners, LATE.sub("", code))}
        for _, late, block in LATE.findall(code):
            inner = self.needs(owners, block, idle)
            idle |= set(late.split()) - inner
            names |= inner - set(late.split())
        return names - {"", self.name}


def with_includes(file: File, names: list[str]) -> str:
    text = INCLUDES.sub("", file.text)
    call = textwrap.fill(f"_opbuilder_include({' '.join(names)}", 99, subsequent_indent="  ")
    call += "\n)" if "\n" in call else ")"
    return PLACE.sub(lambda head: head[0] + f"{call}\n" * bool(names), text, count=1)


def faults(root: Path, fix: bool) -> Iterator[str]:
    detail = root / "cmake" / "detail"
    folders = "cmake", "modules", "toolchains"
    files = [File(p, detail) for name in folders for p in sorted((root / name).rglob("*.cmake"))]
    owners = {name: file for file in files for name in file.defines}
    code = "".join(file.code for file in files)
    python = "".join(path.read_text("utf-8") for path in (root / "python").rglob("*.py"))
    used = set(re.findall(r"_opbuilder_\w+", python))
    uses: dict[str, set[str]] = {}

    for file in files:
        where = file.path.relative_to(root)
        for name in set(re.findall(r"(?m)^ *(_opbuilder_\w+)\(", file.code)) - set(owners):
            yield f"{where}: {name} is not defined"
        for name in file.defines:
            if owners[name] is not file:
                yield f"{where}: {name} is defined twice"
        calls = file.calls(owners, file.code)
        used |= calls
        others = {owners[name] for name in calls if owners[name].name} - {file}
        for name in sorted(calls):
            if owners[name] in others and not file.may_call(owners[name]):
                yield f"{where}: calls {name} in {owners[name].name}, which is not below it"
        uses.setdefault(file.folder, set()).update({o.folder for o in others} - {file.folder})

        idle: set[str] = set()
        needed = file.needs(owners, file.code, idle)
        for name in sorted(idle):
            yield f"{where}: includes {name} in a block that does not call it"
        if file.name.startswith("backends/") and file.layer == "choose":
            # Nothing below knows of a back end's words, so what returns their codes brings them.
            needed |= {f.name for f in files if f.name == f"{file.folder}/explain"}
        wanted = with_includes(file, sorted(needed))
        if fix and wanted != file.text:
            file.path.write_text(wanted, "utf-8")
        elif wanted != file.text:
            yield f"{where}: does not include just what it calls. Run .ci/lint --fix"
        if file.layer == "choose" and (match := WRITES.search(file.code)):
            yield f"{where}: choosing changes nothing, but it has {match[0]}"
        if match := READS_WORDS.search(file.code):
            yield f"{where}: branches on the words of a message: {match[0]}"
        for word in re.findall(r"\b(?:code|verdict)=([a-z_]+)\b(?!\\)", file.code):
            used.add(f"_opbuilder_explain_{word}")
            if not re.search(rf"_opbuilder_(explain_{word}\)|wording\({word}\s)", code):
                yield f"{where}: nothing puts the code {word} into words"

    for name in sorted(set(owners) - used):
        yield f"{owners[name].path.relative_to(root)}: nothing calls {name}"
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        yield f"these folders call each other: {', '.join(error.args[1])}"


if __name__ == "__main__":
    found = list(faults(Path.cwd(), "--fix" in sys.argv))
    sys.exit("\n".join(found) or None)
