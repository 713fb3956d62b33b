"""What a shared library needs and defines, read with pyelftools. Nothing is run."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any

from elftools.elf.elffile import ELFFile
from elftools.elf.hash import GNUHashTable

FOREIGN = {
    b"MZ": "a Windows binary",
    b"\xcf\xfa\xed\xfe": "a macOS binary",
    b"\xca\xfe\xba\xbe": "a macOS binary",
    b"!<arch>": "a static library",
    b"PK\x03\x04": "a zip archive, such as a wheel. Install it, and name its module",
    b"version https://git-lfs": "a Git LFS pointer.\nFix: git lfs pull",
}
# A damaged count must not keep us reading for ever.
MOST_VERSIONS = 1000


class NotALibrary(ValueError):
    def __init__(self, path: str, what: str) -> None:
        super().__init__(f"{path} is {what}")
        self.path = path


class Library:
    """Raises NotALibrary, at any time, for a file that is foreign or damaged."""

    def __init__(self, path: str) -> None:
        self.path = path
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise NotALibrary(path, "not a regular file")
        self.size = status.st_size
        self._stream = open(path, "rb")  # noqa: SIM115  (its tables are read when asked for)
        self._check_kind(self._stream.read(64))
        with self._reading():
            self._elf: Any = ELFFile(self._stream)
            self._check_length()
            self.machine: str = str(self._elf["e_machine"]).removeprefix("EM_").lower()
            segments: Iterator[Any] = self._elf.iter_segments("PT_DYNAMIC")
            self._dynamic: Any = next(segments, None)
            if self._dynamic is None:
                raise NotALibrary(path, "an object file or a static program, not a library")
            tags = list(self._dynamic.iter_tags())
            self.needed, sonames, rpath, runpath = (
                [getattr(tag, name) for tag in tags if tag["d_tag"] == f"DT_{name.upper()}"]
                for name in ("needed", "soname", "rpath", "runpath")
            )
        self.soname: str = sonames[0] if sonames else ""
        self.runpath: str | None = ":".join(runpath) if runpath else None
        self.rpath = "" if runpath else ":".join(rpath)

    def _check_kind(self, start: bytes) -> None:
        if not start:
            raise NotALibrary(self.path, "empty")
        if not b"\x7fELF".startswith(start[:4]):
            kinds = (kind for magic, kind in FOREIGN.items() if start.startswith(magic))
            raise NotALibrary(self.path, next(kinds, "not an ELF shared library"))
        if len(start) < 64:
            raise NotALibrary(self.path, f"truncated: it has only {self.size} bytes")

    def _check_length(self) -> None:
        elf = self._elf
        end = max(elf[f"e_{t}hoff"] + elf[f"e_{t}hnum"] * elf[f"e_{t}hentsize"] for t in "sp")
        if end <= self.size:
            ends = [elf._get_segment_header(at) for at in range(elf["e_phnum"])]
            end = max((header["p_offset"] + header["p_filesz"] for header in ends), default=0)
        if end > self.size:
            raise NotALibrary(self.path, f"truncated: it has {self.size} of {end} bytes")

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except NotALibrary:
            raise
        except Exception as error:  # pyelftools raises all kinds on bad input.
            raise NotALibrary(self.path, f"damaged ({str(error)[:100] or repr(error)})") from None

    def _section(self, kind: str) -> Any:
        return next(self._elf.iter_sections(kind), None)

    @cached_property
    def _table(self) -> Any:
        section = self._section("SHT_DYNSYM")
        return self._dynamic if section is None else section

    @cached_property
    def _hash(self) -> Any:
        offset = self._dynamic.get_table_offset("DT_GNU_HASH")[1]
        return None if offset is None else GNUHashTable(self._elf, offset, self._table)

    @cached_property
    def exported(self) -> dict[str, None]:
        with self._reading():
            symbols = self._table.iter_symbols()
            return dict.fromkeys(symbol.name for symbol in symbols if _is_definition(symbol))

    def defines(self, name: str) -> bool:
        with self._reading():
            if self._hash is None:
                return name in self.exported
            # Reading all of libtorch's symbols takes seconds.
            symbol = self._hash.get_symbol(name) if self._hash.params["nbuckets"] else None
            return symbol is not None and _is_definition(symbol)

    @cached_property
    def _version_needs(self) -> dict[int, tuple[str, str]]:
        with self._reading():
            section = self._section("SHT_GNU_verneed")
            files = islice(section.iter_versions(), MOST_VERSIONS) if section else ()
            return {
                version["vna_other"]: (file.name, version.name)
                for file, versions in files
                for version in islice(versions, MOST_VERSIONS)
                if not version["vna_flags"] & 2  # VER_FLG_WEAK
            }

    @property
    def needed_versions(self) -> list[tuple[str, str]]:
        """Pairs of a library's name and a version of its symbols, such as GLIBCXX_3.4.30."""
        return list(self._version_needs.values())

    @cached_property
    def versions(self) -> list[str]:
        with self._reading():
            section = self._section("SHT_GNU_verdef")
            entries = islice(section.iter_versions(), MOST_VERSIONS) if section else ()
            return [next(names).name for _, names in entries]

    @cached_property
    def undefined(self) -> dict[str, str]:
        """The symbols that it must have, each with the library that it names for it, or ""."""
        with self._reading():
            # Those that are hashed are defined, and come last.
            hashed = self._hash is not None and any(self._hash.params["buckets"])
            count = self._hash.params["symoffset"] if hashed else self._table.num_symbols()
            versions, found = self._section("SHT_GNU_versym"), {}
            for at in range(1, count):
                symbol = self._table.get_symbol(at)
                if symbol["st_shndx"] == "SHN_UNDEF" and symbol["st_info"]["bind"] == "STB_GLOBAL":
                    index = versions.get_symbol(at)["ndx"] if versions else 0
                    found[symbol.name] = self._version_needs.get(index, ("", ""))[0]
            return found

    @cached_property
    def _names(self) -> bytes:
        return self.section(".dynstr")

    def symbols_with(self, part: str) -> Iterator[str]:
        """The names that it defines or needs, and that contain `part`."""
        at = self._names.find(part.encode())
        while at >= 0 and (end := self._names.find(b"\0", at)) >= 0:
            yield self._names[self._names.rfind(b"\0", 0, at) + 1 : end].decode(errors="replace")
            at = self._names.find(part.encode(), end + 1)

    def extent(self, name: str) -> range:
        """Where in the file the named section lies."""
        with self._reading():
            section = self._elf.get_section_by_name(name)
            if section is None:
                return range(0)
            start = section["sh_offset"]
            return range(min(start, self.size), min(start + section["sh_size"], self.size))

    def read(self, offset: int, size: int) -> bytes:
        self._stream.seek(offset)
        return self._stream.read(size)

    def section(self, name: str) -> bytes:
        extent = self.extent(name)
        return self.read(extent.start, len(extent))


def _is_definition(symbol: Any) -> bool:
    return symbol["st_shndx"] not in ("SHN_UNDEF", "SHN_ABS") and (
        symbol["st_info"]["bind"] != "STB_LOCAL"
    )
