"""Write a .pyi file for a freshly built module, with pybind11-stubgen.

Usage: stubs FOLDER NAME
"""

import shutil
import sys
import tempfile
from pathlib import Path

import pybind11_stubgen
import torch  # noqa: F401  (a module with no loader needs it first)

if __name__ == "__main__":
    folder, name = sys.argv[1:]
    sys.path.insert(0, folder)
    with tempfile.TemporaryDirectory() as output:
        sys.argv = ["pybind11-stubgen", "--ignore-all-errors", "--output-dir", output, name]
        pybind11_stubgen.main()
        # A module with submodules becomes a folder.
        made = next(p for p in (f"{name}.pyi", f"{name}/__init__.pyi") if Path(output, p).exists())
        shutil.copyfile(Path(output, made), Path(folder, f"{name}.pyi"))
