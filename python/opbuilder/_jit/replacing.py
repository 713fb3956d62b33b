"""Makes room in this process for the next build of a module. The C++ is in retiring/."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib
import os
import re
import subprocess
import sys
import tempfile
from types import ModuleType
from typing import Any

from .._errors import BuildError
from .._runtime import symbols
from . import store
from .request import Extension, digest

REGISTRATION = re.compile(r"_Z(?!GV).*?\d(STABLE_)?TORCH_LIBRARY_(IMPL_|FRAGMENT_)?static_init_")
CUSTOM_CLASS = "_ZN5torch6detail10class_baseC"
DESCRIBE = """
import ctypes, os, sys
describe = ctypes.CDLL(sys.argv[1]).describe
describe.restype = ctypes.c_char_p
with open(sys.argv[3], "wb") as file:
    file.write(describe(os.fsencode(sys.argv[2])))
os._exit(0)
"""


def _refusal(name: str, reason: str) -> BuildError:
    return BuildError(f"{name} cannot replace its loaded build: {reason}\nFix: restart Python")


@functools.cache
def _helper(name: str) -> ctypes.PyDLL:
    request = Extension(
        name=f"opbuilder_helper_for_reloading_{name}",
        sources=[os.path.join(os.path.dirname(__file__), "retiring", f"{name}.cpp")],
        include_dirs=[],
        cxx_flags=["-O0", "-fno-access-control"],
        cuda_flags=[],
        link_flags=["-ldl"],
        with_cuda=False,
        kind="library",
    )
    build = store.get(request)
    return ctypes.PyDLL(f"{build.folder}/{build.facts['modules'][0]['binary']}")


def _base(library: ctypes.CDLL) -> int:
    """A handle points at the loader's link_map, which starts with this."""
    return ctypes.c_size_t.from_address(library._handle).value


def _registrations(name: str, library: ctypes.CDLL) -> list[int]:
    """The address of each torch::Library that its TORCH_LIBRARY blocks have made."""
    found = []
    for symbol in symbols.read(library._name) if os.path.exists(library._name) else ():
        if symbol.name.startswith(CUSTOM_CLASS):
            raise _refusal(name, "torch keeps a class of torch::class_ for ever")
        if symbol.is_variable and (match := REGISTRATION.match(symbol.name)):
            address = _base(library) + symbol.address
            # The stable ABI's object holds a pointer to one.
            found.append(ctypes.c_size_t.from_address(address).value if match[1] else address)
    return found


def _describe(name: str, helper: str, path: str) -> bytes:
    """In another process, since a fault in a TORCH_LIBRARY block aborts the one that loads it."""
    with tempfile.NamedTemporaryFile() as answer:
        command = [sys.executable, "-ISB", "-c", DESCRIBE, helper, path, answer.name]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            error = done.stderr.decode(errors="replace").partition("\nException raised")[0]
            raise BuildError(f"the new build of {name} fails as it loads:\n{error[-2000:]}")
        return answer.read()


def _forget_in_python(changed: list[str]) -> None:
    """Torch's Python side keeps what it knows of an operator by its name."""
    import torch

    for namespace in (item for item in vars(torch.ops).values() if isinstance(item, ModuleType)):
        for leaf, packet in list(vars(namespace).items()):
            name = isinstance(packet, torch._ops.OpOverloadPacket) and packet._qualified_op_name
            if name in {full.partition(".")[0] for full in changed}:
                delattr(namespace, leaf)
    registry = sys.modules.get("torch._library.simple_registry")
    kernels: set[str] = getattr(torch.library, "_impls", set())
    for name in changed:
        getattr(getattr(registry, "singleton", None), "_data", {}).pop(name, None)
        kernels -= {key for key in kernels if key.startswith(name.replace("::", "/") + "/")}
    getattr(sys.modules.get("torch.fx.operator_schemas"), "_SCHEMA_TO_SIGNATURE_CACHE", {}).clear()


def _forget_compiled_graphs(build: str) -> None:
    """They hold what the old code did, where torch has traced through an operator."""
    if dynamo := sys.modules.get("torch._dynamo"):
        dynamo.reset()
    # Part of the key of those on disk. Older torches keep none of them.
    with contextlib.suppress(ImportError, AttributeError):
        config: Any = importlib.import_module("torch.compiler.config")
        config.cache_key_tag += digest(build)


def retire_operators(name: str, old: ctypes.CDLL, new: str) -> bool:
    """Whether `old` had any. `new` is the file that is to take its place."""
    if not (addresses := _registrations(name, old)):
        return False
    try:
        helper = _helper("operators")
    except (BuildError, OSError) as error:
        raise _refusal(name, "this torch's dispatcher is unknown to OpBuilder") from error
    answer = _describe(name, helper._name, new)
    if not answer.startswith(b"!"):
        helper.retire.restype = ctypes.c_char_p
        libraries = (ctypes.c_void_p * len(addresses))(*addresses)
        answer = helper.retire(libraries, ctypes.c_size_t(len(addresses)), answer)
    if b"undefined symbol" in answer:
        raise ImportError(os.fsdecode(answer[1:]), name=name, path=new)
    if answer.startswith(b"!"):
        raise _refusal(name, os.fsdecode(answer[1:]))
    _forget_in_python(answer.decode().split())
    _forget_compiled_graphs(new)
    return True


def _has_classes(module: ModuleType) -> bool:
    """Of pybind11's: its own have a metaclass, and so do enums."""
    items = vars(module).values()
    inner = (item for item in items if isinstance(item, ModuleType))
    own = (item for item in inner if item.__name__.startswith(f"{module.__name__}."))
    bound = (item for item in items if isinstance(item, type) and type(item) is not type)
    return any(True for _ in bound) or any(map(_has_classes, own))


def retire_classes(name: str, old: ctypes.CDLL, module: ModuleType | None) -> bool:
    """Whether it may have had any. `module` is None if its import failed half-way."""
    if module and not _has_classes(module):
        return False
    try:
        helper = _helper("classes")
    except (BuildError, OSError) as error:
        raise _refusal(name, "this pybind11 is unknown to OpBuilder") from error
    helper.retire(ctypes.c_void_p(_base(old)))
    return True
