"""Python imports this as it starts, since its folder is on PYTHONPATH. Any version may do so."""

import os
import sys


def _start():  # type: () -> None
    import importlib.machinery
    import importlib.util

    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    runtime = os.path.join(os.path.dirname(os.path.dirname(here)), "__init__.py")
    ours = importlib.util.spec_from_file_location("_opbuilder_runtime", runtime)
    # The one that this file has hidden.
    hidden = importlib.machinery.PathFinder.find_spec("sitecustomize")
    for spec in (hidden, ours) if sys.version_info[:2] > (3, 9) else (hidden,):
        if spec and spec.loader:
            sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[spec.name])
            if spec is ours:
                importlib.import_module(spec.name + ".foreign.hooks").start()


if sys.version_info[0] > 2:  # noqa: UP036
    _start()
