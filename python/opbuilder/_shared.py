"""The scripts that the CMake package and this one both use."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import opbuilder_cache as cache
    import opbuilder_cpu as cpu
    import opbuilder_dlls as dlls
    import opbuilder_includes as includes
else:
    from . import opbuilder_cache as cache
    from . import opbuilder_cpu as cpu
    from . import opbuilder_dlls as dlls
    from . import opbuilder_includes as includes

__all__ = ["cache", "cpu", "dlls", "includes"]
