"""The CPU features that native code may depend on."""

import ctypes
import os
import platform
import re

X86 = r"s?sse|pni|avx|amx|apx|fma|f16c|bmi|abm|popcnt|movbe|adx|v?aes|v?pclmul|gfni|sha_ni|xop|tbm"
# In glibc's copy of CPUID: the leaf's index, the register, and each feature's bit.
CPUID = {
    (0, 2): {"ssse3": 9, "fma": 12, "sse4_1": 19, "sse4_2": 20, "avx": 28, "f16c": 29},
    (1, 1): {"bmi1": 3, "avx2": 5, "bmi2": 8, "avx512f": 16},
    (2, 2): {"abm": 5, "sse4a": 6},
}


def hidden_by_emulator() -> set[str]:
    """Under qemu-user or valgrind, the kernel lists more than this process can use."""
    leaf = getattr(ctypes.CDLL(None), "__x86_get_cpuid_feature_leaf", None)
    if leaf is None:  # Before glibc 2.33.
        return set()
    leaf.restype = ctypes.POINTER(ctypes.c_uint32)
    return {
        name
        for (index, register), bits in CPUID.items()
        for name, bit in bits.items()
        if not leaf(index)[register] >> bit & 1
    }


def features() -> set[str]:
    machine = platform.machine()
    if not os.path.exists("/proc/cpuinfo"):
        return {machine}
    with open("/proc/cpuinfo") as file:
        line = next((line for line in file if line.startswith(("flags", "Features"))), "")
    names = set(line.partition(":")[2].split())
    if machine == "x86_64":
        return {machine} | {name for name in names if re.match(X86, name)} - hidden_by_emulator()
    if not names:  # POWER lists them only in AT_HWCAP and AT_HWCAP2.
        get = ctypes.CDLL(None).getauxval
        get.restype = ctypes.c_ulong
        words = {"hwcap": get(16), "hwcap2": get(26)}
        names = {f"{n}.{bit}" for n, word in words.items() for bit in range(64) if word >> bit & 1}
    return {machine} | names


def require_features(module: str, needed: list[str]) -> None:
    if missing := sorted(set(needed) - features()):
        raise ImportError(
            f"{module} was built as native code for a CPU with {', '.join(missing)}, which this "
            "one lacks.\nFix: rebuild it here, or without native",
            name=module,
        )


if __name__ == "__main__":
    print("features:", *sorted(features()))
