"""Writes the CMake project for an Extension."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from .request import Extension, digest

# Characters that CMake's lists, Ninja's depfiles or nvcc's shell would act on.
AWKWARD = re.compile(r"""[;,$`"'\\\[\]<>#&|*?^:=\n]""")


def quote(text: str) -> str:
    """One literal CMake argument."""
    fence = "=" * next(n for n in range(len(text) + 2) if f"]{'=' * n}]" not in text + "]")
    return f"[{fence}[{text}]{fence}]"


def write_if_changed(path: Path, text: str) -> None:
    data = text.encode(errors="surrogateescape")
    if not path.is_file() or path.read_bytes() != data:
        path.write_bytes(data)


class Generator:
    def __init__(self, extension: Extension, folder: Path) -> None:
        self.extension, self.folder = extension, folder
        self.extra_includes: list[str] = []

    def safe(self, path: str) -> str:
        """The same file or folder, through a link if its name would not survive the tools."""
        path = path.replace(os.sep, "/")
        if not AWKWARD.search(os.path.splitdrive(path)[1]):
            return path
        parent, name = os.path.split(path)
        if not os.path.isdir(path) and not AWKWARD.search(name):
            return f"{self.safe(parent)}/{name}"
        if not os.path.isdir(path):
            self.extra_includes.append(self.safe(parent))
        link = self.folder / f"{digest(path)}-{AWKWARD.sub('_', name)}"
        if not link.is_symlink():
            link.symlink_to(path)
        return link.as_posix()

    def options(self, flags: Iterable[str]) -> list[str]:
        result: list[str] = []
        for flag in flags:
            option, path = re.fullmatch(r"(-I|@|)(.*)", flag, re.DOTALL).groups()  # type: ignore[union-attr]
            if os.path.isabs(path) and os.path.exists(path):
                flag = option + self.safe(path)
            # Joined, a macro's name cannot be taken for one of our keywords.
            if result and result[-1] in ("-D", "-U"):
                result[-1] += flag
            else:
                result.append(flag)
        return [word for flag in result for word in self.past_cmake(flag)]

    def past_cmake(self, flag: str) -> list[str]:
        """CMake has no way to quote these, so such a macro goes in through a header."""
        if "$<" not in flag and flag.count("[") == flag.count("]") and not flag.endswith("\\"):
            return [flag]
        if not flag.startswith("-D"):
            raise ValueError(f"CMake cannot pass on the flag {flag!r}")
        name, _, value = flag[2:].partition("=")
        header = self.folder / f"{digest(flag)}.h"
        write_if_changed(header, f"#define {name} {value}\n\n")
        return [f"/FI{header.as_posix()}"] if os.name == "nt" else ["-include", str(header)]

    def link_items(self) -> tuple[list[str], list[str]]:
        """The libraries and flags in their order, and the folders to search."""
        items, folders = [], []
        for word in self.extension.link_flags:
            if os.name == "nt":
                # CMake would take /DEBUG for a path.
                word = re.sub(r"^/(?=[A-Za-z]+(:|$))", "-", word)
            if word.startswith("-L"):
                folders.append(self.safe(word[2:]))
            elif word.startswith("-Wl,") and re.search(r"[^-\w.,/=+:@]", word):
                # CMake would hand this to the shell as it is.
                file = self.folder / f"{digest(word)}.rsp"
                escaped = [re.sub(r"(\W)", r"\\\1", part) for part in word[4:].split(",")]
                write_if_changed(file, "\n".join(escaped))
                items.append(f'-Wl,"@{file}"')
            else:
                items.append(word if word.startswith("-") else self.safe(word))
        return items, folders

    def lists(self) -> str:
        extension = self.extension
        name = extension.name
        sources = [self.safe(path) for path in extension.sources]
        sources += [(self.folder / file).as_posix() for file in extension.texts]
        libraries, link_dirs = self.link_items()
        arguments = {
            "SOURCES": sources,
            "CXX_OPTIONS": self.options(extension.cxx_flags),
            "CUDA_OPTIONS": self.options(extension.cuda_flags),
            "SYCL_OPTIONS": self.options(extension.sycl_flags),
            "DEFINITIONS": [f"-D{text.removeprefix('-D')}" for text in extension.definitions],
            "LIBRARIES": libraries + [f"-l{library}" for library in extension.functions],
            "INCLUDE_DIRECTORIES": [*map(self.safe, extension.include_dirs), *self.extra_includes],
        }
        call = "".join(
            f"\n  {keyword} {' '.join(map(quote, values))}"
            for keyword, values in arguments.items()
            if values
        )
        if extension.with_cuda and not extension.has_kernels:
            call += "\n  WITH_CUDA"
        if extension.with_sycl and not extension.has_sycl_kernels:
            call += "\n  WITH_SYCL"
        components = " CUDA" * extension.has_kernels + " SYCL" * extension.has_sycl_kernels

        lines = [
            "cmake_minimum_required(VERSION 3.25...4.1)",
            "project(jit NONE)",
            f"find_package(OpBuilder REQUIRED{components and ' COMPONENTS'}{components})",
            "_opbuilder_include(targets/requirements)",
            *(f"_opbuilder_require_command({name} {quote(c)})" for c in extension.commands),
        ]
        if extension.architectures and extension.has_kernels:
            supported = quote(";".join(extension.architectures))
            lines.append(f"_opbuilder_supported_architectures(kept {name} {supported})")
            call += "\n  CUDA_ARCHITECTURES ${kept}"
        # As in torch, whatever is not device code is C++.
        for path in sources:
            if not path.endswith((".cu", ".hip", ".sycl", ".cpp", ".h", ".hpp")):
                language = "CUDA" if path.endswith(".cuh") else "CXX"
                lines.append(f"set_property(SOURCE {quote(path)} PROPERTY LANGUAGE {language})")

        # The suffix keeps names such as `test` and `all` clear of CMake's own targets.
        target = f"{name}.jit"
        if extension.kind == "program":
            write_if_changed(self.folder / "empty.cpp", "")
            lines += [
                f"add_torch_library({target} STATIC{call})",
                "add_executable(program empty.cpp)",
                f"target_link_libraries(program $<LINK_LIBRARY:WHOLE_ARCHIVE,{target}>)",
                f"install(PROGRAMS $<TARGET_FILE:program> DESTINATION . "
                f"RENAME {name}${{CMAKE_EXECUTABLE_SUFFIX}})",
            ]
        else:
            lines.append(f"add_torch_extension({target} MODULE_NAME {quote(name)}{call})")
        lines += [f"target_link_directories({target} PUBLIC {quote(d)})" for d in link_dirs]
        for library, functions in extension.functions.items():
            lines.append(
                f"_opbuilder_require_functions({target} {quote(library)} {' '.join(functions)})"
            )
        return "\n".join(lines) + "\n"


def generate(extension: Extension, folder: Path) -> None:
    folder.mkdir(mode=0o775, exist_ok=True)
    for name, text in extension.texts.items():
        write_if_changed(folder / name, text + "\n")
    write_if_changed(folder / "CMakeLists.txt", Generator(extension, folder).lists())
