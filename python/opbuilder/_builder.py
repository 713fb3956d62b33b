"""OpBuilder: an op that a library declares once, and ships prebuilt or builds on first use."""

from __future__ import annotations

import inspect
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _settings
from ._errors import BuildError
from ._jit import flags, importing, store
from ._jit.request import Extension, PathLike, as_list, check_name

if TYPE_CHECKING:
    from ._prebuilt import Prebuilt


class Compatibility(NamedTuple):
    """True if the op can be built. Otherwise `reason` says why not, and how to fix it."""

    compatible: bool
    reason: str = ""

    def __bool__(self) -> bool:
        return self.compatible


def _folder_of(cls: type) -> str:
    try:
        return os.path.dirname(os.path.abspath(inspect.getfile(cls)))
    except (TypeError, OSError):  # Defined at a prompt.
        return os.getcwd()


class OpBuilder:
    """Subclass this, and set the attributes below. Each may be a property or a method instead.

    Relative paths start at the folder of the file that defines the subclass.
    """

    name: str = ""
    sources: Sequence[PathLike] = ()
    include_dirs: Sequence[PathLike] = ()
    definitions: Sequence[str] = ()
    cxx_flags: Sequence[str] = ()
    cuda_flags: Sequence[str] = ()
    link_flags: Sequence[str] = ()
    with_cuda: bool = False
    sycl_flags: Sequence[str] = ()
    with_sycl: bool = False
    #: Libraries to link, by name.
    libraries: Sequence[str] = ()
    #: Functions that must exist, by the name of their library, which is then linked too.
    required_functions: Mapping[str, Sequence[str]] | None = None
    required_commands: Sequence[str] = ()
    #: The GPUs that the kernels support, such as "8.0+", "8.6" or "9.0a". Empty means all.
    cuda_architectures: Sequence[str] = ()
    prebuilt_dir: PathLike = "prebuilt"

    _loaded: ModuleType | None = None

    def _get(self, attribute: str) -> Any:
        value = getattr(self, attribute)
        return value() if callable(value) else value

    def _paths(self, attribute: str) -> list[str]:
        owner = next(cls for cls in type(self).__mro__ if attribute in vars(cls))
        base = _folder_of(type(self) if owner is OpBuilder else owner)
        return [os.path.abspath(os.path.join(base, path)) for path in as_list(self._get(attribute))]

    def _request(self, verbose: bool = False, ahead_of_time: bool = False) -> Extension:
        functions = self._get("required_functions") or {}
        return Extension(
            name=self._get("name"),
            verbose=verbose,
            jit=True,
            ahead_of_time=ahead_of_time,
            sources=self._paths("sources"),
            include_dirs=self._paths("include_dirs"),
            definitions=as_list(self._get("definitions")),
            cxx_flags=as_list(self._get("cxx_flags")),
            cuda_flags=as_list(self._get("cuda_flags")),
            link_flags=as_list(self._get("link_flags"))
            + [f"-l{name}" for name in as_list(self._get("libraries"))],
            with_cuda=self._get("with_cuda"),
            sycl_flags=as_list(self._get("sycl_flags")),
            with_sycl=bool(self._get("with_sycl")),
            functions={library: as_list(names) for library, names in functions.items()},
            commands=as_list(self._get("required_commands")),
            architectures=as_list(self._get("cuda_architectures")),
        )

    def _prebuilt(self, folder: PathLike | None = None) -> Prebuilt:
        # `opbuilder.load` needs neither.
        from ._prebuilt import Prebuilt
        from ._recipe import Recipe

        check_name(self._get("name"))
        attributes = {name: self._paths(name) for name in ("sources", "include_dirs")}
        for name in ("cxx_flags", "cuda_flags", "sycl_flags", "link_flags"):
            attributes[name] = flags.split(as_list(self._get(name)))
        for name in ("definitions", "libraries", "cuda_architectures"):
            attributes[name] = as_list(self._get(name))
        attributes["required_functions"] = list(self._get("required_functions") or ())
        attributes["with_cuda"] = [str(bool(self._get("with_cuda")))]
        attributes["with_sycl"] = ["True"] if self._get("with_sycl") else []
        place = Path(self._paths("prebuilt_dir")[0] if folder is None else folder)
        return Prebuilt(place, self._get("name"), Recipe.of(_folder_of(type(self)), attributes))

    def is_compatible(self) -> Compatibility:
        """Whether the op can be built here. It configures, but compiles none of the sources."""
        import tempfile

        from ._jit.tree import Tree
        from ._progress import Progress

        try:
            request = self._request()
            with tempfile.TemporaryDirectory() as folder, Progress(request.name, False) as progress:
                tree = Tree(request, Path(folder), progress)
                tree.defer_trials = False
                tree.configure(choose_again=True)
        except (BuildError, FileNotFoundError) as error:
            return Compatibility(False, str(error))
        return Compatibility(True)

    def build(self, dest: PathLike | None = None, verbose: bool = False) -> Path:
        """Builds the op into `dest` (default: `prebuilt_dir`), and returns its importable file."""
        request = self._request(verbose, ahead_of_time=True)
        prebuilt = self._prebuilt(dest)
        prebuilt.check_writable()
        return prebuilt.write(store.get(request))

    def load(self, verbose: bool = False, jit: bool | None = None) -> Any:
        """The prebuilt module if it fits, else one built now. `jit` overrides OPBUILDER_JIT."""
        if self._loaded is not None:
            return self._loaded
        prebuilt = self._prebuilt()
        name, folder = prebuilt.name, prebuilt.folder
        why = f"{folder} holds no prebuilt {name}"
        if prebuilt.stamp.exists():
            try:
                self._loaded = prebuilt.load()
                return self._loaded
            except (ImportError, BuildError) as error:
                why = f"the prebuilt {name} in {folder} cannot be used: {error}"
                warnings.warn(why, stacklevel=2)
        if not (_settings.switch("OPBUILDER_JIT", True) if jit is None else jit):
            op = f"{type(self).__module__}:{type(self).__qualname__}"
            raise BuildError(
                f"{why}, and JIT builds are switched off.\n"
                f"Fix: {sys.executable} -m opbuilder build {op}"
            )
        request = self._request(verbose)
        self._loaded = importing.load(store.get(request), request)
        return self._loaded
