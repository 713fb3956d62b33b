"""The scripts that the CMake package and this one both use, each imported when it is needed."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["cache", "claims", "cpu", "dlls", "entries", "includes", "locks", "shadows"]

if TYPE_CHECKING:
    import opbuilder_cache as cache
    import opbuilder_claims as claims
    import opbuilder_cpu as cpu
    import opbuilder_dlls as dlls
    import opbuilder_entries as entries
    import opbuilder_includes as includes
    import opbuilder_locks as locks
    import opbuilder_shadows as shadows
else:

    def __getattr__(name: str) -> ModuleType:
        if name not in __all__:
            raise AttributeError(name)
        return importlib.import_module(f"{__package__}.opbuilder_{name}")
