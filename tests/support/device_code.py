"""The GPU code that a build has made."""

from opbuilder._diagnose import device_code, elf

KERNEL = "__global__ void kernel(int* x) { *x = 1; }"
# This instruction came with sm_80.
NEEDS_AMPERE = '__global__ void kernel() { asm("cp.async.commit_group;"); }'
# Only sm_90a has this one.
NEEDS_HOPPER = '__global__ void kernel() { asm("wgmma.fence.sync.aligned;"); }'


def codes(binary):
    """What every source in it has, as in "compute_80 sm_80"."""
    files = [set(map(str, file)) for file in device_code.read(elf.Library(str(binary)))]
    return " ".join(sorted(set.intersection(*files)))
