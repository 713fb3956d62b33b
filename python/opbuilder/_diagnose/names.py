"""C++ symbol names."""

from __future__ import annotations

import re
from itertools import islice

from .._runtime.failures import demangle
from .elf import Library

OLD_STRING = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >"


def plain(symbol: str) -> str:
    """The demangled name, spelt alike in both of libstdc++'s ABIs."""
    text = demangle(symbol).replace("__cxx11::", "").replace("[abi:cxx11]", "")
    return text.replace(OLD_STRING, "std::string").replace(" >", ">")


def cxx11_abi(symbol: str) -> bool | None:
    """The ABI that the name shows, if it shows one."""
    text = demangle(symbol)
    if "cxx11" in text:
        return True
    return False if re.search(r"std::(string|basic_string<)(?!_)", text) else None


def qualified(symbol: str) -> str:
    """Such as c10::Error::Error: with no arguments, of the function or of a template."""
    text = re.sub(r"^.* for ", "", plain(symbol))
    while (shorter := re.sub(r"<[^<>]*>", "", text)) != text:
        text = shorter
    return text.partition("(")[0].rpartition(" ")[2]


def namesakes(symbol: str, library: Library) -> list[str]:
    """The library's definitions that differ from `symbol` only in their arguments or ABI."""
    name = qualified(symbol)
    last = name.rpartition(":")[2].lstrip("~")
    if not symbol.startswith("_Z") or not last.isidentifier():
        return []
    others = islice(library.symbols_with(f"{len(last)}{last}"), 5000)
    return [other for other in others if qualified(other) == name and library.defines(other)]
