"""Compile jobs and nvcc threads, on mock /proc and /sys trees."""

import pytest
from support import environments
from support.project import write

GIB = 2**30
V2 = {"proc/self/cgroup": "0::/job/step", "sys/fs/cgroup/job/step/memory.max": "max"}


def configure(project, files, sources=20, cuda=False):
    root = project.source.parent / "root"
    machine = {
        "proc/meminfo": f"MemTotal: 1 kB\nMemAvailable: {200 * 2**20} kB",
        "proc/self/status": "Cpus_allowed_list:\t0-11,20,30-32",
        "sys/fs/cgroup/cgroup.procs": "",
    }
    for name, text in {**machine, **files}.items():
        write(root / name, f"{text}\n")
    names = {f"s{index}.{'cu' if cuda else 'cpp'}": "" for index in range(sources)}
    body = f"find_package(OpBuilder REQUIRED {'COMPONENTS CUDA' * cuda})\n"
    project.write(f"{body}add_torch_library(m STATIC SOURCES {' '.join(names)})", files=names)
    return environments.replace_folders(project, root, "proc", "sys").configure().ok()


@pytest.mark.parametrize(
    ("files", "jobs"),
    [
        ({}, 16),
        ({"proc/meminfo": f"MemAvailable: {12 * 2**20} kB"}, 4),
        ({"proc/meminfo": "MemAvailable: 1000 kB"}, 1),
        ({**V2, "sys/fs/cgroup/job/cpu.max": "250000 100000"}, 3),
        (
            {
                **V2,
                "sys/fs/cgroup/job/memory.max": 16 * GIB,
                "sys/fs/cgroup/job/memory.current": 14 * GIB,
                "sys/fs/cgroup/job/memory.stat": f"anon 1\ninactive_file {4 * GIB}",
            },
            2,
        ),
        (
            {
                "proc/self/cgroup": "5:cpu,cpuacct:/\n4:memory:/docker/a",
                "sys/fs/cgroup/memory/memory.limit_in_bytes": 9 * GIB,
                "sys/fs/cgroup/memory/docker/memory.limit_in_bytes": 2**63 - 4096,
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": -1,
            },
            3,
        ),
    ],
)
def test_jobs_fit_the_memory_and_the_cpus(cpu, files, jobs):
    configure(cpu, files)
    assert cpu.record["jobs"] == {"compilers": jobs, "nvcc_threads": 1}
    if cpu.generator == "Ninja":
        assert f"depth = {jobs}\n" in (cpu.binary / "CMakeFiles/rules.ninja").read_text()


def test_max_jobs(cpu):
    cpu.env["MAX_JOBS"] = "40"
    configure(cpu, {})
    assert cpu.record["jobs"]["compilers"] == 40
    cpu.env["MAX_JOBS"] = "many"
    configure(cpu, {}).ok("MAX_JOBS=many is not a positive number")


def test_nvcc_threads_take_the_slots_that_have_no_source(cuda, folder):
    spy = write(folder / "spy", '#!/bin/sh\necho "flags:$NVCC_APPEND_FLAGS"\nexec "$@"', True)
    cuda.options.append(f"-DCMAKE_CUDA_COMPILER_LAUNCHER={spy}")
    configure(cuda, {"proc/meminfo": f"MemAvailable: {30 * 2**20} kB"}, sources=2, cuda=True)
    assert cuda.record["jobs"] == {"compilers": 6, "nvcc_threads": 3}
    cuda.build().ok("flags: --threads=3")
