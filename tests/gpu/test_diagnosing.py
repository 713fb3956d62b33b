"""doctor and explain, against what a real GPU and its driver do."""

import sys

from support.project import Project, write

KERNEL = """
__global__ void kernel() {}
extern "C" const char* launch() {
  kernel<<<1, 1>>>();
  return cudaGetErrorString(cudaGetLastError());
}
"""
LAUNCH = """
import ctypes, sys
launch = ctypes.CDLL(sys.argv[1]).launch
launch.restype = ctypes.c_char_p
print(launch().decode())
"""


def test_doctor_sees_the_gpu_and_explain_foretells_each_launch(folder, shared_cache):
    project = Project(folder, sys.executable, shared_cache).inherit_environment()
    report = project.opbuilder("doctor", "--json").ok().json
    assert report["gpus"]["capabilities"], "the gpu tier needs a GPU"
    assert report["gpus"]["driver_cuda"]
    assert report["ops"][0]["cuda"]

    source, outcomes = write(folder / "k.cu", KERNEL), set()
    own = report["gpus"]["capabilities"][0].replace(".", "")
    for code in (f"sm_{own}", "sm_75", "compute_75", "sm_90", "compute_90"):
        library = folder / f"{code}.so"
        flags = [f"-gencode=arch=compute_{code.partition('_')[2]},code={code}", "-shared"]
        flags += ["-Xcompiler=-fPIC", f"-ccbin={report['host_compiler']['path']}"]
        project.run(report["toolkit"]["nvcc"], *flags, source, "-o", library).ok()
        outcome = project.run(sys.executable, "-c", LAUNCH, library).ok().output.strip()
        explained = project.opbuilder("explain", library)
        if outcome == "no error":
            explained.ok("should load", code)
        else:
            explained.fails(outcome.rstrip("."))
        outcomes.add(outcome)
    assert len(outcomes) > 1
