"""Runs a module of this package, as `python -m` would if the package were installed alone.

Usage: python __main__.py MODULE ARGUMENT...
"""

import importlib.util
import os
import runpy
import sys

folder = os.path.dirname(os.path.realpath(__file__))
# Python puts a script's folder first, where our modules would hide the user's of the same names.
sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != folder]

name = "_opbuilder_runtime"
spec = importlib.util.spec_from_file_location(name, os.path.join(folder, "__init__.py"))
assert spec and spec.loader
sys.modules[name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[name])

if not sys.argv[1:]:
    sys.exit(__doc__)
del sys.argv[0]
runpy.run_module(f"{name}.{sys.argv[0]}", run_name="__main__")
