"""Headers that give an old source what its compiler or its libraries once brought along.

One is included only after the file has failed for want of it, so valid code never sees one.
"""

from __future__ import annotations

import os
import re

OURS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "headers")
UNKNOWN_NAME = re.compile(
    r"not declared|not been declared|is undefined|undeclared|not a member|has no member"
    r"|does not name a|unknown type name|no (member|type|template) named|incomplete type"
)

STANDARD = {
    "cstdint": r"u?int(_least|_fast)?(8|16|32|64)_t|u?int(ptr|max)_t|U?INT(8|16|32|64)_(MAX|MIN|C)"
    "|SIZE_MAX",
    "cfloat": r"(FLT|DBL|LDBL)_(MAX|MIN|EPSILON)",
    "climits": r"(U?INT|U?LONG|U?LLONG|U?SHRT|[SU]?CHAR)_(MAX|MIN)|CHAR_BIT",
    "cstddef": "size_t|ptrdiff_t",
    "cstdio": "printf|fprintf|snprintf|sprintf|stderr",
    "cstdlib": "malloc|calloc|getenv|abort",
    "cstring": "memcpy|memset|memcmp|strlen|strcmp",
    "cassert": "assert",
    "algorithm": "sort|stable_sort|find_if|any_of|all_of|none_of|(max|min)_element|clamp|for_each",
    "array": "array",
    "functional": "function",
    "iostream": "cout|cerr",
    "limits": "numeric_limits",
    "memory": "(unique|shared)_ptr|make_(unique|shared)",
    "mutex": "mutex|lock_guard",
    "numeric": "accumulate|iota",
    "optional": "optional|nullopt",
    "stdexcept": "(runtime|logic)_error|invalid_argument|out_of_range",
    "string": "string|to_string",
    "utility": "exchange",
    "vector": "vector",
}
THRUST = {
    "execution_policy": "device|host|seq|cuda|par",
    "binary_search": "binary_search|(lower|upper)_bound|equal_range",
    "copy": r"copy(_if|_n)?",
    "count": "count(_if)?",
    "device_ptr": "device_ptr|device_pointer_cast|raw_pointer_cast",
    "extrema": "(max|min|minmax)_element",
    "fill": "fill(_n)?",
    "for_each": "for_each(_n)?",
    "functional": "plus|minus|multiplies|equal_to|greater|less|maximum|minimum",
    "pair": "(make_)?pair",
    "remove": r"remove(_if|_copy|_copy_if)?",
    "scan": "(in|ex)clusive_scan(_by_key)?",
    "tuple": "(make_)?tuple|get|tie",
    "sort": "(stable_)?sort(_by_key)?",
    "reduce": "reduce(_by_key)?",
    "unique": "unique(_by_key)?(_copy)?",
    **{
        name: name
        for name in (
            *("adjacent_difference", "device_vector", "distance", "gather", "host_vector"),
            *("inner_product", "scatter", "sequence", "swap", "transform", "transform_reduce"),
        )
    },
    **{
        f"iterator/{name}_iterator": f"(make_)?{name}_iterator"
        for name in (
            "constant",
            "counting",
            "discard",
            "permutation",
            "reverse",
            "transform",
            "zip",
        )
    },
}
#: What a line of errors says, the header of ours that mends it, and the words for the summary.
REMOVED_FROM_TORCH = [
    (r"DeprecatedTypeProperties.*ScalarType", "dispatch_on_type.h", "AT_DISPATCH on x.type()"),
    (r"\bAT_CHECK\b", "at_check.h", "AT_CHECK"),
]


def mends(output: str) -> dict[str, str]:
    """The headers that a compiler's errors call for, each with its words for the summary."""
    found = {}
    for line in output.splitlines():
        place, is_error, error = line.partition("error")
        if not is_error or not place.endswith(": "):
            continue
        for pattern, header, what in REMOVED_FROM_TORCH:
            if re.search(pattern, error):
                found[os.path.join(OURS, header)] = f"let old sources use {what}"
        if not UNKNOWN_NAME.search(error):
            continue
        quoted = re.findall(r"['\"\u2018]([\w:]+)", error)
        names = {name.rpartition("::")[2] for name in quoted}
        table, path = (THRUST, "thrust/{}.h") if "thrust" in error else (STANDARD, "{}")
        for name, pattern in table.items():
            if any(re.fullmatch(pattern, unknown) for unknown in names):
                header = path.format(name)
                found[header] = f"included <{header}> in sources that forgot it"
    return found
