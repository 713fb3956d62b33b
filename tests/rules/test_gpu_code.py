"""Whether a GPU runs some code: one rule in CMake, in the launcher, and in Python."""

from opbuilder._runtime import gpu_code
from support import scripts
from support.project import run

# The code, the GPUs that run it, and some that do not.
CASES = [
    ("sm_80", [80, 86, 89], [75, 87, 90]),
    ("sm_86", [86, 89], [80, 90]),
    ("sm_87", [87], [86, 89]),
    ("sm_70", [70, 75], [72, 80]),
    ("sm_100", [100, 103], [90, 101, 120]),
    ("sm_90a", [90], [89, 100]),
    ("sm_100a", [100], [103]),
    ("sm_100f", [100, 103], [110, 120]),
    ("compute_80", [80, 87, 90, 120], [75]),
    ("compute_90a", [90], [100]),
    ("compute_100f", [100, 103], [120]),
]
EXPECTED = {(code, gpu): gpu in yes for code, yes, no in CASES for gpu in yes + no}


def test_in_python():
    assert {case: gpu_code.suits(*case) for case in EXPECTED} == EXPECTED


def test_in_cmake(folder):
    body = "".join(
        f"_opbuilder_code_for_gpu({code}_{gpu} {gpu} 0/{code})\nshow({code}_{gpu})\n"
        for code, gpu in EXPECTED
    )
    result = scripts.cmake(folder, "probe/gpus", body).ok()
    assert {(code, gpu): bool(result.value(f"{code}_{gpu}")) for code, gpu in EXPECTED} == EXPECTED


def test_in_the_launcher():
    functions = scripts.shell_functions("add_architectures.sh")
    found = {
        (code, gpu): run("sh", "-c", f"{functions}\nruns_on {code} {gpu}").status == 0
        for code, gpu in EXPECTED
    }
    assert found == EXPECTED
