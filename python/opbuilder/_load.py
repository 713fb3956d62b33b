"""load, load_inline and load_project."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ._jit import importing, store
from ._jit.request import Extension, PathLike, Project, Request, as_list, check_name


def _load(request: Request) -> Any:
    build = store.get(request)
    try:
        return importing.load(build, request)
    except (ImportError, OSError):
        if build.is_intact():
            raise
    # Another process pruned it in between.
    return importing.load(store.get(request), request)


def _check_sycl(request: Extension) -> None:
    """Torch 2.7 put SYCL's parameters among the others, where an older call has its own."""
    uses_sycl = request.with_sycl or request.has_sycl_kernels
    if uses_sycl and (request.with_cuda or request.has_kernels):
        raise ValueError(f"{request.name} cannot have both SYCL and CUDA code")
    misplaced = [flag for flag in request.sycl_flags if flag.startswith(("-l", "-L", "-Wl,"))]
    if misplaced and not uses_sycl:
        raise ValueError(f"extra_sycl_cflags has {misplaced[0]}. Pass arguments by keyword")


def _as_torch_does(request: Extension) -> Extension:
    """Adds what torch's loader takes from the environment, or passes on by itself."""
    import torch

    _check_sycl(request)
    if not (request.with_cuda or request.has_kernels):
        return request
    if getattr(torch.version, "hip", None):
        host_flags = [flag for flag in request.cxx_flags if os.name != "nt" or flag[0] != "/"]
        request.cuda_flags[:0] = ["-DWITH_HIP", *host_flags]
        return request
    if (more := os.environ.get("CUDA_INC_PATH")) and more != "/usr/include" and os.name != "nt":
        # As a flag, it comes after the toolkit that was chosen.
        for flags in (request.cxx_flags, request.cuda_flags):
            flags += ["-isystem", os.path.abspath(more)]
    if cudnn := os.environ.get("CUDNN_HOME") or os.environ.get("CUDNN_PATH"):
        cudnn = os.path.abspath(cudnn)
        request.include_dirs.append(os.path.join(cudnn, "include"))
        folders = [os.path.join(cudnn, name) for name in ("lib64", "lib", "lib/x64")]
        for folder in filter(os.path.isdir, folders):
            library = os.path.join(folder, "libcudnn.so")
            if os.path.exists(library):
                # By name, it would be the toolkit's.
                request.link_flags = [library if f == "-lcudnn" else f for f in request.link_flags]
            request.link_flags.append(f"-L{folder}")
    return request


def load(
    name: str,
    sources: PathLike | Sequence[PathLike],
    extra_cflags: Sequence[str] | None = None,
    extra_cuda_cflags: Sequence[str] | None = None,
    extra_sycl_cflags: Sequence[str] | None = None,
    extra_ldflags: Sequence[str] | None = None,
    extra_include_paths: Sequence[PathLike] | None = None,
    build_directory: PathLike | None = None,
    verbose: bool = False,
    with_cuda: bool | None = None,
    with_sycl: bool | None = None,
    is_python_module: bool = True,
    is_standalone: bool = False,
    keep_intermediates: bool = True,
) -> Any:
    """Builds an extension unless the cache has it, and loads it, as torch's namesake does.

    Returns the module. With `is_python_module=False` it registers the operators and returns the
    library's path, and with `is_standalone=True` it returns the path of a program.
    """
    if is_python_module and is_standalone:
        raise ValueError("is_standalone=True needs is_python_module=False")
    request = Extension(
        name=name,
        sources=as_list(sources),
        include_dirs=as_list(extra_include_paths),
        cxx_flags=as_list(extra_cflags),
        cuda_flags=as_list(extra_cuda_cflags),
        link_flags=as_list(extra_ldflags),
        with_cuda=bool(with_cuda),
        sycl_flags=as_list(extra_sycl_cflags),
        with_sycl=bool(with_sycl),
        kind="program" if is_standalone else "module" if is_python_module else "library",
        build_directory=build_directory,
        verbose=verbose,
    )
    return _load(_as_torch_does(request))


def _bindings(functions: object, error_handling: bool, gil_not_used: bool) -> list[str]:
    if isinstance(functions, str):
        functions = [functions]
    if isinstance(functions, (list, tuple)):
        functions = {name: name for name in functions}
    if not isinstance(functions, Mapping):
        raise ValueError(f"functions must be a list or a dict, not {type(functions).__name__}")
    option = ", pybind11::mod_gil_not_used()" if gil_not_used else ""
    lines = [f"PYBIND11_MODULE(TORCH_EXTENSION_NAME, m{option}) {{"]
    for name, doc in functions.items():
        bound = f"torch::wrap_pybind_function({name})" if error_handling else name
        lines.append(f'  m.def("{name}", {bound}, {json.dumps(doc, ensure_ascii=False)});')
    return [*lines, "}"]


def load_inline(
    name: str,
    cpp_sources: str | Sequence[str],
    cuda_sources: str | Sequence[str] | None = None,
    sycl_sources: str | Sequence[str] | None = None,
    functions: str | Sequence[str] | Mapping[str, str] | None = None,
    extra_cflags: Sequence[str] | None = None,
    extra_cuda_cflags: Sequence[str] | None = None,
    extra_sycl_cflags: Sequence[str] | None = None,
    extra_ldflags: Sequence[str] | None = None,
    extra_include_paths: Sequence[PathLike] | None = None,
    build_directory: PathLike | None = None,
    verbose: bool = False,
    with_cuda: bool | None = None,
    with_sycl: bool | None = None,
    is_python_module: bool = True,
    with_pytorch_error_handling: bool = True,
    keep_intermediates: bool = True,
    use_pch: bool = False,
    no_implicit_headers: bool = False,
    gil_not_used: bool = False,
) -> Any:
    """Like `load`, for sources given as text. `functions` names those to bind."""
    cpp, cuda = as_list(cpp_sources), as_list(cuda_sources or None)
    sycl = as_list(sycl_sources or None)
    if not no_implicit_headers:
        cpp.insert(0, "#include <torch/extension.h>")
        if cuda:
            cuda[:0] = [f"#include <{h}>" for h in ("torch/types.h", "cuda.h", "cuda_runtime.h")]
        if sycl:
            sycl[:0] = [f"#include <{h}>" for h in ("torch/types.h", "sycl/sycl.hpp")]
    if functions is not None:
        cpp += _bindings(functions, with_pytorch_error_handling, gil_not_used)
    texts = {"main.cpp": "\n".join(cpp)}
    if cuda:
        texts["cuda.cu"] = "\n".join(cuda)
    if sycl:
        texts["sycl.sycl"] = "\n".join(sycl)
    # Torch writes the sources there, so they can include their neighbours.
    neighbours = [build_directory] if build_directory else []
    request = Extension(
        name=name,
        texts=texts,
        include_dirs=as_list(extra_include_paths) + as_list(neighbours),
        cxx_flags=as_list(extra_cflags),
        cuda_flags=as_list(extra_cuda_cflags),
        link_flags=as_list(extra_ldflags),
        with_cuda=bool(with_cuda),
        sycl_flags=as_list(extra_sycl_cflags),
        with_sycl=bool(with_sycl),
        kind="module" if is_python_module else "library",
        build_directory=build_directory,
        verbose=verbose,
    )
    return _load(_as_torch_does(request))


def load_project(
    directory: PathLike,
    name: str | None = None,
    *,
    cmake_options: Sequence[str] | None = None,
    build_directory: PathLike | None = None,
    verbose: bool = False,
) -> Any:
    """Builds the CMake project in `directory` unless the cache has it, and loads its extension.

    If it has several, `name` is the MODULE_NAME or the target of the one to load.
    """
    for part in name.split(".") if name is not None else ():
        check_name(part)
    request = Project(
        name=name or "",
        directory=os.path.abspath(directory),
        options=as_list(cmake_options),
        build_directory=build_directory,
        verbose=verbose,
    )
    return _load(request)
