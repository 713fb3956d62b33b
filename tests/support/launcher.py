"""The compilers' launcher by itself, with headers that pass for torch's."""

import json
import shutil
import sys

from support.project import ROOT, Project, write


class Launcher(Project):
    def __init__(self, folder, tools):
        super().__init__(folder)
        self.folder, self.cache = folder, folder / "cache"
        self.include = folder / "torch/include"
        write(self.include / "c10/macros/Macros.h", "")
        if tools:
            shutil.copytree(tools / "cache", self.cache, ignore=shutil.ignore_patterns("failures"))
        self.settings = {"trim": "ON", "cache": str(self.cache), "limit": "", "ccache": ""}
        self.settings.update(work=str(folder), compiler=shutil.which("g++"), reloads=False)

    def sources(self, header, source, name="m.cpp"):
        write(self.include / "torch/extension.h", header)
        self.file = write(self.source / name, "#include <torch/extension.h>\n" + source)
        self.object = self.source / "m.o"
        return self

    def compile(self, *flags, compiler="g++", **settings):
        file = write(self.folder / "settings.json", json.dumps(self.settings | settings))
        launcher = sys.executable, "-ISB", ROOT / "python/opbuilder/_runtime/__main__.py"
        words = "-std=c++17", f"-I{self.include}", *flags, "-c", self.file, "-o", self.object
        return self.run(*launcher, "launcher.compile", file, compiler, *words, cwd=self.source)

    def result(self, *others):
        """The exit status of the program."""
        self.run("g++", self.object, *others, "-o", self.folder / "program").ok()
        return self.run(self.folder / "program").status

    @property
    def failures(self):
        return [path.read_text() for path in self.cache.glob("tools/*/failures/*")]
