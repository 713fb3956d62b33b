"""Which GPUs a piece of compiled code runs on."""


def number_of(code: str) -> int:
    """90 for sm_90a."""
    return int(code.partition("_")[2].rstrip("af"))


def suits(code: str, gpu: int) -> bool:
    """Whether `code`, such as sm_80 or compute_90a, runs on a GPU such as 86."""
    kind, _, rest = code.partition("_")
    number = number_of(code)
    # Machine code does not carry over to or from a Tegra.
    if rest.endswith("a") or (kind == "sm" and (gpu in (53, 62, 72, 87, 101) or number == 87)):
        return number == gpu
    return number <= gpu and (number // 10 == gpu // 10 or (kind == "compute" and rest.isdigit()))
