"""Each kind of failure is mended with no edit of the project, under install and under run."""

import shutil
import subprocess
import sys

import pytest
from opbuilder._runtime import MAIN
from opbuilder._runtime.foreign import narrowing
from opbuilder._runtime.foreign.plan import LOG, Plan
from support import foreign, mocks
from support.device_code import KERNEL, codes
from support.project import CMAKE, write

ARCH = "--arch", "9.0"


@pytest.fixture(params=["install", "run"])
def build(request):
    """Returns the result, and the folder of the module."""

    def install(site, *options):
        return site.add(*options, site.source), site.venv.site

    def under_run(site, *options):
        command = "python", "setup.py", "build", "--build-lib", "build/lib.here-1"
        result = site.under_run(*command, options=options, cwd=site.source)
        return result, site.source / "build/lib.here-1"

    return install if request.param == "install" else under_run


def test_a_demand_for_a_gpu_and_a_fixed_list(cuda_site, build):
    code = """
    assert torch.cuda.is_available() and torch.cuda.device_count() == 1
    assert torch.cuda.get_device_capability() == (9, 0)
    assert torch.cuda.get_device_properties(0).major == 9
    codes = [f"-gencode arch=compute_{n},code=sm_{n}" for n in (75, 80, "90a")]
    FLAGS["k.cu"] = " ".join(["--threads 4", *codes])
    """
    foreign.project(cuda_site.source, files={"k.cu": KERNEL}, code=code)
    result, folder = build(cuda_site, *ARCH)
    result.ok("questions about the GPU", "left out the project's sm_75 sm_80")
    assert codes(cuda_site.module("demo", folder)) == "sm_90a"
    cuda_site.execute("import demo_native, torch", folder).ok()


def test_a_question_for_nvidia_smi(cuda_site, build):
    code = """
    def ask(*words): return subprocess.check_output(["nvidia-smi", *words], text=True)
    assert ask("--query-gpu=compute_cap", "--format=csv,noheader") == "8.6\\n9.0\\n"
    assert ask("--query-gpu=index,compute_cap", "--format=csv", "-i1").endswith("cap\\n1, 9.0\\n")
    assert ask("-L").count("GPU ") == 4 and ask()
    """
    foreign.project(cuda_site.source, files={"k.cu": KERNEL}, code=code)
    build(cuda_site, *ARCH, "--arch", "8.6")[0].ok("questions about the GPU")


def test_a_compiler_that_is_a_script_around_a_bare_name(site, build, folder):
    site.env["CXX"] = write(folder / "bin/my-c++", '#!/bin/sh\nexec g++ -DMINE=7 "$@"\n', True)
    foreign.project(site.source, answer="MINE")
    result, built = build(site)
    result.ok("my-c++")
    site.execute("import demo_native; assert demo_native.answer() == 7", built).ok()


def test_any_other_program_is_told_the_truth(cuda_site, folder):
    cuda_site.env["PYTHONPATH"] = write(folder / "mine/sitecustomize.py", "print('mine')").parent
    code = "import torch; print(torch.cuda.is_available())"
    cuda_site.under_run("python", "-c", code, options=ARCH).ok("mine\nFalse")
    code = "import setuptools, torch, shutil; print(shutil.which('nvidia-smi'))"
    cuda_site.under_run("python", "-c", code, options=ARCH).ok(str(shutil.which("nvidia-smi")))


@pytest.mark.parametrize(
    ("flags", "chosen", "expected"),
    [
        ("-gencode arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90", "86", "sm_80"),
        ("-arch compute_75 -code sm_75,sm_86", "86", "sm_86"),
        ("--generate-code=arch=compute_80,code=[sm_80,compute_80] -arch=sm_75", "120", "sm_120"),
        (
            "-gencode arch=compute_90a,code=sm_90a -gencode arch=compute_100f,code=sm_100f",
            "103",
            "sm_100f",
        ),
        ("-arch=all-major", "90", "sm_90"),
        ("-arch=native", "90", "sm_90"),
        ("-gencode arch=compute_80,code=sm_80", "90", "sm_80"),
    ],
)
def test_narrowing(flags, chosen, expected):
    words = narrowing.narrow(["nvcc", *flags.split()], [f"{chosen}/sm_{chosen}"]).words
    assert " ".join(entry.code for entry in narrowing.read(words).entries) == expected


@pytest.mark.parametrize("flags", ["", "-w"])
def test_kernel_templates_across_files(cuda_site, build, flags):
    declared = "template <class T> __global__ void fill(T* x)"
    files = {
        "a.cu": f"{declared} {{ *x = 1; }}\ntemplate __global__ void fill(float*);",
        "b.cu": f"{declared};\nvoid launch(float* x) {{ fill<<<1, 1>>>(x); }}",
    }
    foreign.project(cuda_site.source, files=files, code=f"FLAGS['b.cu'] = {flags!r}")
    result, folder = build(cuda_site, *ARCH)
    result.ok()
    cuda_site.execute("import demo_native", folder).ok()


def test_a_plain_kernel_of_another_file_needs_no_second_compile(cuda_site):
    start = "template <int> struct Params {};\n__global__ void fill(Params<1>)"
    files = {"a.cu": start + " {}", "b.cu": start + ";\nvoid launch() { fill<<<1, 1>>>({}); }"}
    result = cuda_site.add(*ARCH, foreign.project(cuda_site.source, files=files))
    assert "template-stub" not in result.ok("GPU code for sm_90").output


def test_old_sources(cuda_site, build):
    files = {
        "old.cpp": "uint32_t a = 1;\nfloat b = FLT_MAX;\nauto c = std::numeric_limits<int>::max();",
        "own.cpp": "struct uint32_t {} valid_as_it_is;",
        "k.cu": f"""
        #include <thrust/copy.h>
        {KERNEL}
        void order(int* x) {{ thrust::sort(thrust::host, x, x + 2); }}
        """,
    }
    foreign.project(cuda_site.source, files=files)
    before = {name: (cuda_site.source / name).read_text() for name in files}
    build(cuda_site, *ARCH)[0].ok("included <cstdint>", "<cfloat>", "<limits>", "<thrust/sort.h>")
    assert {name: (cuda_site.source / name).read_text() for name in files} == before


def test_an_old_setup_py(site, build):
    files = {"pkg_resources/__init__.py": "parse_version = str"}
    foreign.publish_wheel(site.index, "setuptools", "80.0", files)
    write(site.venv.site / "numpy/__init__.py", "get_include = lambda: '/include'")
    code = """
    from pkg_resources import parse_version
    from numpy.distutils.misc_util import get_numpy_include_dirs
    import numpy.distutils.system_info as info
    assert get_numpy_include_dirs() == ["/include"] and info.get_info("m")["libraries"] == ["m"]
    """
    foreign.project(site.source, code=code)
    build(site)[0].ok("gave setup.py pkg_resources", "gave setup.py numpy.distutils")
    site.execute("import pkg_resources").fails("No module named 'pkg_resources'")


def test_an_undeclared_build_requirement(site):
    foreign.publish_wheel(site.index, "psutil")
    site.add(foreign.project(site.source, code="import psutil")).ok(
        "added psutil to its build requirements"
    )
    site.execute("import psutil").fails("No module named 'psutil'")


def test_a_build_requirement_that_setup_py_computes(site):
    foreign.publish_wheel(site.index, "helper")
    code = """
    OPTIONS["setup_requires"] = ["helper"]
    if "bdist_wheel" in sys.argv: import helper
    """
    site.add(foreign.project(site.source, code=code)).ok("temporary build requirements: helper")


def test_exec_and_locals_as_before_python_3_13(site):
    names = (f"python3.{minor}" for minor in (13, 14, 15))
    found = [
        *filter(None, map(shutil.which, names)),
        *[sys.executable] * (sys.version_info >= (3, 13)),
    ]
    # A version manager's shim may work here, and not with the project's variables.
    ask = "-c", "import sys; print(sys.executable, end='')"
    answers = (subprocess.run([path, *ask], capture_output=True, text=True) for path in found)
    working = [answer.stdout for answer in answers if not answer.returncode]
    if not working:
        pytest.skip("needs Python 3.13 or later")
    script = """
    import setuptools
    def version(own=1):
        exec("__version__ = '2.2'; own = 2")
        return locals()["__version__"], own
    print(version())
    """
    write(site.source / "setup.py", script)
    site.env["PYTHONPATH"] = site.venv.site
    command = (
        working[0],
        "-Bc",
        "import _distutils_hack as h, runpy; h.add_shim();"
        "runpy.run_path('setup.py', run_name='__main__')",
    )
    site.under_run(*command, cwd=site.source).ok("('2.2', 1)", "as before Python 3.13")


LISTS = """
cmake_minimum_required(VERSION 3.25)
project(demo CXX CUDA)
set(CMAKE_CXX_FLAGS -std=c++14)
set(CMAKE_CUDA_FLAGS --std=c++14)
set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real)
include_directories("${TORCH}/include" "${PYTHON}")
add_library(demo_native MODULE module.cpp k.cu)
set_target_properties(demo_native PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${OUTPUT}")
target_link_libraries(demo_native "${TORCH}/lib/libtorch_cpu.so")
"""
DRIVES_CMAKE = f"""
def with_cmake(self, extension):
    paths = {{"TORCH": ROOT, "PYTHON": sysconfig.get_path("include")}}
    paths["OUTPUT"] = os.path.abspath(self.build_lib)
    self.spawn([{CMAKE!r}, "-B", self.build_temp, *(f"-D{{k}}={{v}}" for k, v in paths.items())])
    self.spawn([{CMAKE!r}, "--build", self.build_temp])
Build.build_extension = with_cmake
"""


def test_fixed_flags_of_a_project_that_drives_cmake(cuda_site, build):
    needs = "static_assert(__cplusplus >= 201703L);"
    files = {"k.cu": needs + KERNEL, "CMakeLists.txt": LISTS}
    foreign.project(cuda_site.source, files=files, code=DRIVES_CMAKE, cxx=needs)
    result, folder = build(cuda_site, *ARCH)
    result.ok("raised C++14 to C++17", "left out the project's sm_75 sm_80")
    assert codes(cuda_site.module("demo", folder)) == "sm_90"


HUNGRY = """
#!/bin/sh
case "$*" in *part?.cpp*) ;; *) exec {compiler} "$@" ;; esac
touch "$0.running$$"
sleep 1
count=$(ls "$0".running* | wc -l)
echo $count >>"$0.counts"
sleep 0.2
rm "$0.running$$"
if [ $count -gt $MOST ]; then
  echo "g++: fatal error: Killed signal terminated program cc1plus" >&2
  exit 1
fi
exec {compiler} "$@"
"""


@pytest.fixture
def hungry(site, tmp_path):
    """Its compiler is killed if more than MOST run at once. Returns the file of those counts."""
    script = HUNGRY.format(compiler=mocks.compiler(tmp_path / "real/g++", 12))
    site.env.update(CXX=write(tmp_path / "bin/g++", script, executable=True), MAX_JOBS="4")
    foreign.project(site.source, files={f"part{n}.cpp": "" for n in range(4)}, code="JOBS = 9")
    return tmp_path / "bin/g++.counts"


def test_a_compiler_that_runs_out_of_memory_gets_fewer_beside_it(site, hungry, build):
    site.env["MOST"] = "1"
    build(site)[0].ok("ran out of memory, and was retried with 1 at a time")


def test_one_that_runs_out_alone_is_given_up(site, hungry):
    site.env.update(MOST="0", MAX_JOBS="1")
    site.refuses(site.source, saying=["ran out of memory, even with one file at a time"])
    assert set(hungry.read_text().split()) == {"1"}


@pytest.mark.parametrize(
    ("memory_mib", "cores", "most"), [(9000, 16, 2), (10**6, 3, 3), (1, 16, 1)]
)
def test_jobs_and_threads_share_one_budget(folder, memory_mib, cores, most):
    """Six compiles at once ask for four threads each, of an nvcc that counts those in use."""
    nvcc = """
    #!/bin/sh
    for last do :; done
    seq ${last#--threads=} >running$$
    sleep 0.3
    cat running* | wc -l >>counts
    sleep 0.1
    rm running$$
    """
    write(folder / "nvcc", nvcc, executable=True)
    write(folder / "k.cu", "")
    fields = dict.fromkeys(Plan._fields, "")
    fields.update(folder=str(folder), memory_mib=memory_mib, cores=cores, job_mib={"cuda": 4000})
    Plan(**fields).save()
    flags = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (75, 80, 86, 90)]
    command = [sys.executable, MAIN, "foreign.supervise", "./nvcc", "-t", "4", *flags, "-c", "k.cu"]
    env = {"PATH": "/usr/bin:/bin", LOG: str(folder / "log")}
    processes = [subprocess.Popen(command, env=env, cwd=folder) for _ in range(6)]
    assert [process.wait() for process in processes] == [0] * 6
    assert max(map(int, (folder / "counts").read_text().split())) == most


def test_a_release_build_keeps_only_line_numbers(site):
    code = 'FLAGS["module.cpp"] = "-DNDEBUG -g -O2"'
    foreign.project(site.source, code=code, cxx="struct Described { int n; } x;")
    site.add(site.source).ok("kept only line numbers")
    assert b".debug_line" in site.native().read_bytes()
    assert b"Described" not in site.native().read_bytes()
    site.env["CXXFLAGS"] = "-g"
    site.add(site.source).ok("built in")
    assert b"Described" in site.native().read_bytes()
