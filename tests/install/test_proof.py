"""Nothing is installed that does not load, or that lacks code for the chosen GPUs."""

import shutil

import pytest
from opbuilder._diagnose.installed import names_release
from support import foreign, mocks
from support.device_code import KERNEL, NEEDS_HOPPER, codes
from support.project import write

ARCH = "--arch", "9.0"
#: Each torch has a function of its own.
USES_TORCH = {"cxx": "#include <release.h>", "answer": "c10::RELEASE()"}


def change_torch(site, number):
    function = f"namespace c10 {{ int release{number}()"
    write(site.venv.torch / "include/release.h", f"{function}; }}\n#define RELEASE release{number}")
    mocks.library(site.venv.torch / "lib/libtorch_cpu.so", f"{function} {{ return {number}; }} }}")
    mocks.library(site.venv.torch / "lib/libc10.so", f"int id = {number};")


def test_a_module_that_does_not_load(site):
    foreign.project(site.source, cxx="int absent();", answer="absent()")
    site.refuses(site.source, saying=["demo_native does not load", "symbol: absent()", "Fix: "])
    foreign.project(site.source, cxx="int crash = (abort(), 0);")
    site.refuses(site.source, saying=["it crashes as it loads (Aborted)"])


def test_run_makes_the_same_check(site):
    foreign.project(site.source, cxx="int absent();", answer="absent()")
    command = "sh", "-c", "python setup.py -q build_ext -f; true"
    site.under_run(*command, cwd=site.source).fails("does not load", "symbol: absent()")
    site.env["OPBUILDER_VERIFY"] = "OFF"
    site.under_run(*command, cwd=site.source).ok()


def test_cuda_sources_that_are_quietly_left_out(cuda_site):
    site, said = cuda_site, "has CUDA sources, such as k.cu, and built none"
    foreign.project(site.source, files={"k.cu": KERNEL}, code="SOURCES.remove('k.cu')")
    site.refuses(*ARCH, site.source, saying=[said, "FORCE_CUDA=0"])
    site.under_run("python", "setup.py", "build", cwd=site.source).fails(said)
    site.env["FORCE_CUDA"] = "0"
    site.add(site.source).ok("no GPU code")


def test_cuda_sources_that_are_built_into_a_named_folder(cuda_site):
    site = cuda_site
    foreign.project(site.source, files={"k.cu": KERNEL})
    command = "python", "setup.py", "build_ext", "--build-lib", site.binary
    site.under_run(*command, options=ARCH, cwd=site.source).ok()
    assert codes(site.module("demo_native")) == "sm_90"


def test_cuda_sources_that_are_not_for_building(cuda_site):
    site = cuda_site
    site.add(*ARCH, foreign.project(site.source, files={"examples/k.cu": KERNEL})).ok()
    files = {"jit/k.cu": KERNEL, "jit/__init__.py": "# torch.utils.cpp_extension.load"}
    code = "OPTIONS['package_data'] = {'jit': ['*.cu']}"
    site.add(*ARCH, foreign.project(site.binary, "jit", files=files, code=code)).ok()


def test_an_error_that_the_project_hides(cuda_site):
    code = """
    def hiding(self, extension, build=Build.build_extension):
        try:
            build(self, extension)
        except Exception:
            self.extensions = []
    Build.build_extension = hiding
    """
    foreign.project(cuda_site.source, files={"k.cu": "#error typo"}, code=code)
    cuda_site.refuses(*ARCH, cuda_site.source, saying=["k.cu did not compile", "#error typo"])


def test_an_nvcc_that_is_called_behind_our_back(cuda_site, real_toolkit):
    code = (
        f"NVCC, FLAGS['k.cu'] = '{real_toolkit[0]}/bin/nvcc', '-gencode arch=compute_80,code=sm_80'"
    )
    site, said = cuda_site, "has code for sm_80, and none for 9.0"
    foreign.project(site.source, files={"k.cu": KERNEL}, code=code)
    site.refuses(*ARCH, site.source, saying=[said])
    site.under_run("python", "setup.py", "build", options=ARCH, cwd=site.source).fails(said)


def test_a_file_for_another_gpu_is_kept_only_if_that_is_on_purpose(cuda_site):
    site, files = cuda_site, {"hopper.cu": NEEDS_HOPPER, "k.cu": KERNEL}
    flags = "'-gencode arch=compute_90a,code=sm_90a'"
    foreign.project(site.source, files=files, code=f"FLAGS = dict.fromkeys(SOURCES[1:], {flags})")
    site.refuses("--arch", "8.0", site.source, saying=["only for sm_90a", "--arch 9.0a"])
    foreign.project(site.source, files=files, code=f"FLAGS['hopper.cu'] = {flags}")
    site.add("--arch", "8.0", site.source).ok("sm_80 sm_90a", "kept hopper.cu for its own sm_90a")


def test_a_ready_wheel_is_used_only_if_it_fits(site):
    change_torch(site, 1)
    foreign.publish(site.index, **USES_TORCH)
    site.opbuilder("wheel", "demo", "-w", site.index).ok()
    site.opbuilder("wheel", "demo", "-w", site.binary).ok("from a prebuilt wheel")

    change_torch(site, 2)
    (wheel,) = site.index.glob("*.whl")
    site.refuses(wheel, saying=["demo 1.0+torch2.5.1 does not fit", "c10::release1()"])
    aside = shutil.move(site.index / "demo-1.0.tar.gz", site.binary)
    site.refuses("demo", saying=["no wheel of demo fits", "no source package"])
    shutil.move(aside, site.index)
    site.add("demo").ok("passed over the wheel of demo 1.0", "built in")
    assert site.answer() == 2


def test_a_ready_wheel_with_a_binary_for_each_torch(site):
    binaries = {}
    for number in 4, 5:
        change_torch(site, number)
        site.add(foreign.project(site.source, f"v{number}", **USES_TORCH)).ok()
        binaries[f"each/libeach_torch2{number}.so"] = site.native(f"v{number}").read_bytes()
        shutil.rmtree(site.source)
    foreign.publish_wheel(site.index, "each", files=binaries)
    site.add("each").ok("from a prebuilt wheel")
    change_torch(site, 4)
    site.refuses("each", saying=["libeach_torch25", "c10::release5()"])


@pytest.mark.parametrize(
    ("text", "torch", "expected"),
    [
        ("2.1.2+pt210cu128", "2.10.0+cu128", True),
        ("2.1.2+pt21cu121", "2.10.0", False),
        ("2.8.3+cu12torch2.10cxx11abitrue", "2.10.1", True),
        ("2.8.3+cu12torch2.10cxx11abitrue", "2.1.0", False),
        ("0.7+pt2.8.0cu128", "2.8.1", True),
        ("0.21+torch280cu128", "2.8.0", True),
        ("0.21+torch280cu128", "2.9.0", False),
        ("models.gpt2_1", "2.9.0", None),
    ],
)
def test_the_torch_that_a_version_or_a_file_names(text, torch, expected):
    assert names_release(text, torch) is expected


def test_what_is_installed_for_other_gpus_is_replaced(cuda_site):
    foreign.publish(cuda_site.index, files={"k.cu": KERNEL})
    cuda_site.add("--arch", "8.0", "demo").ok("GPU code for sm_80")
    cuda_site.add(*ARCH, "demo").ok("is installed, but it has code for sm_80, and none for 9.0")
    assert codes(cuda_site.native()) == "sm_90"


def test_stale_extensions_are_listed_and_rebuilt(site, folder):
    change_torch(site, 1)
    foreign.publish(site.index, **USES_TORCH)
    foreign.publish(site.index, "lost", **USES_TORCH)
    foreign.publish(site.index, "sound")
    foreign.project(site.source, "mine", **USES_TORCH)
    site.add("demo", "lost", "sound", "-e", site.source).ok()
    site.add("--stale").ok("every installed extension fits")

    change_torch(site, 2)
    (site.index / "lost-1.0.tar.gz").unlink()
    listed = site.opbuilder("doctor").ok("demo 1.0 does not fit", "mine 1.0 does not fit")
    assert "sound" not in listed.output and "install --stale" in listed.fix
    site.add("--stale").fails("has no lost==1.0", "installed demo 1.0", "installed mine 1.0")
    assert (site.answer(), site.answer("mine")) == (2, 2)


def test_another_release_of_torch_is_stale_even_if_it_loads(site):
    change_torch(site, 1)
    foreign.publish(site.index, **USES_TORCH)
    site.add("demo").ok()
    write(site.venv.torch / "version.py", "__version__ = '2.6.0'\ncuda = None")
    site.add("--stale").ok("it was built for torch 2.5.1", "built in")


def test_a_sanitized_build_is_proven_with_its_library_preloaded(site):
    site.env["OPBUILDER_SANITIZE"] = "address"
    site.add(foreign.project(site.source)).ok("1 extension loads")
    assert b"__asan_init" in site.native().read_bytes()
