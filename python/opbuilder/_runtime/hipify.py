"""Compile a hipified copy of a source and of the project's headers that it includes.

Usage: hipify SETTINGS COMMAND...

The copies lie beside the object file, and are made anew for each compile. The dependency file and
the compiler's messages name the originals, so an edit rebuilds just what it would with CUDA.
"""

from __future__ import annotations

import contextlib
import importlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import types
from pathlib import Path

from .command import exit_status

INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*)(["<])([^">\n]+)[">]', re.MULTILINE)
TEXT = {"encoding": "utf-8", "errors": "surrogateescape"}


def load_hipify(folder: str) -> types.ModuleType:
    """Without importing torch, which would take seconds for each file."""
    for name, path in ("torch", "../.."), ("torch.utils", ".."):
        package = sys.modules[name] = types.ModuleType(name)
        package.__path__ = [os.path.normpath(os.path.join(folder, path))]
    return importlib.import_module("torch.utils.hipify.hipify_python")


def values_of(command: list[str], option: str) -> list[str]:
    return [
        command[at + 1] if word == option else word[len(option) :]
        for at, word in enumerate(command[:-1])
        if word.startswith(option)
    ]


class Copies:
    def __init__(self, folder: Path, include_dirs: list[str], theirs: list[str]) -> None:
        self.folder, self.include_dirs = folder, include_dirs
        self.theirs = tuple(os.path.join(os.path.abspath(path), "") for path in theirs)
        self.names: dict[str, str] = {}
        self.originals: dict[str, str] = {}
        self.hidden: list[str] = []

    def add(self, path: str) -> str:
        """Stages the file and all that it includes. Returns its copy's name."""
        real = os.path.realpath(path)
        if real not in self.names:
            name = f"{len(self.names)}-" + re.sub(r"[^\w.]", "_", Path(path).name, flags=re.ASCII)
            self.names[real], self.originals[name] = name, path
            text = Path(path).read_text(**TEXT).removeprefix("\ufeff")
            text = INCLUDE.sub(lambda match: self.redirect(match, path), text)
            text = self.hide(f"#line 1 {json.dumps(path, ensure_ascii=False)}") + f"\n{text}\n"
            # Hipify reads UTF-8 alone, and knows only the usual suffixes.
            text = re.sub("[\udc80-\udcff]+", lambda match: self.hide(match[0]), text)
            (self.folder / "staged" / f"{name}.cpp").write_text(text, encoding="utf-8")
        return self.names[real]

    def hide(self, text: str) -> str:
        """From hipify, which would take a project's own cuda.h for NVIDIA's."""
        self.hidden.append(text)
        return f"__opbuilder_hidden_{len(self.hidden) - 1}__"

    def locate(self, name: str, first: list[str]) -> str | None:
        """The project's file that an #include means, if it is not torch's or the system's."""
        for folder in [*first, *self.include_dirs]:
            path = os.path.join(os.getcwd(), folder, name)
            if os.path.isfile(path):
                return None if os.path.abspath(path).startswith(self.theirs) else path
        return None

    def redirect(self, match: re.Match[str], includer: str) -> str:
        path = self.locate(match[3], [os.path.dirname(includer)] if match[2] == '"' else [])
        return self.hide(f'{match[1]}"{self.add(path)}"') if path else match[0]

    def convert(self, hipify: types.ModuleType) -> None:
        stage = self.folder / "staged"
        files = {name: str(stage / f"{name}.cpp") for name in self.originals}
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            results = hipify.hipify(
                project_directory=str(stage),
                output_directory=str(stage),
                includes=[],
                extra_files=list(files.values()),
                show_progress=False,
                hip_clang_launch=True,
                is_pytorch_extension=True,
                hipify_extra_files_only=True,
            )
        for name, file in files.items():
            text = Path(results[file].hipified_path or file).read_text(encoding="utf-8")
            text = re.sub(r"__opbuilder_hidden_(\d+)__", lambda m: self.hidden[int(m[1])], text)
            (self.folder / name).write_text(text, **TEXT)
        shutil.rmtree(stage)

    def name_originals(self, depfile: Path) -> None:
        def original(match: re.Match[str]) -> str:
            folder, _, name = match[0].rpartition("/")
            if name not in self.originals or not folder.endswith(self.folder.name):
                return match[0]
            return re.sub(r"[ #]", r"\\\g<0>", self.originals[name]).replace("$", "$$")

        depfile.write_text(re.sub(r"(?:\\.|[^\s\\])+", original, depfile.read_text(**TEXT)), **TEXT)


def main() -> int:
    settings = json.loads(Path(sys.argv[1]).read_text(**TEXT))
    command = sys.argv[2:]
    # Older releases read ROCm's version from there as they are imported.
    os.environ.update(ROCM_HOME=settings["sdk"], ROCM_PATH=settings["sdk"])
    hipify = load_hipify(settings["hipify"])

    # Launchers that come after this one may have such options of their own.
    at_source = len(command) - command[::-1].index("-c")
    output = command[len(command) - command[::-1].index("-o")]
    folder = Path(os.path.dirname(output), re.sub(r"[^\w.]", "_", Path(output).name) + ".hip")
    folder = folder.absolute()
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "staged").mkdir(parents=True)

    dirs = values_of(command, "-iquote") + values_of(command, "-I")
    copies = Copies(folder, dirs, settings["theirs"])
    source = os.path.abspath(command[at_source])
    command[at_source] = str(folder / copies.add(source))
    for at, word in enumerate(command[:-1]):
        if word == "-include" and (header := copies.locate(command[at + 1], ["."])):
            command[at + 1] = str(folder / copies.add(header))
    copies.convert(hipify)

    # An #include of a macro still finds the original.
    command += ["-iquote", os.path.dirname(source)]
    command += [w.replace("CUDA", "HIP", 1) for w in command if w.startswith("-U__CUDA_NO_")]
    status = subprocess.call(command, close_fds=False)
    for depfile in values_of(command, "-MF"):
        if os.path.exists(depfile):
            copies.name_originals(Path(depfile))
    return exit_status(status)


if __name__ == "__main__":
    sys.exit(main())
