"""opbuilder.OpBuilder and `opbuilder build`."""

import pytest
from support import mocks
from support.jit import FORBID_PROCESSES, LOAD_OP, declare
from support.project import write

CHECK = "import lib.ops; result = lib.ops.Op().is_compatible(); print(bool(result), result.reason)"


def test_it_builds_on_first_use(jit):
    write(jit.folder / "lib/inc/value.h", "#define VALUE TEXT")
    declare(
        jit,
        "include_dirs = ['inc']",
        "definitions = ['TEXT=\"declared\"']",
        "def cxx_flags(self): return ['-include', 'value.h']",
        "required_functions = {'m': ['cos']}",
        "required_commands = ['sh']",
    )
    jit.run(CHECK).ok("True")
    assert jit.compiles == 0
    jit.run(LOAD_OP).ok("declared")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("libraries = ['nosuch']", "libnosuch is not in"),
        ("required_functions = {'m': ['cos', 'no_such']}", "needs the function no_such"),
        ("required_commands = ['no-such']", "needs the command 'no-such'"),
        ("with_cuda = True", "was built without it"),
        ("sources = ['gone.cpp']", "gone.cpp does not exist"),
    ],
)
def test_incompatible_with_a_reason(jit, line, reason):
    declare(jit, line)
    jit.run(CHECK).ok("False", reason)
    jit.run(LOAD_OP).fails(reason)


def test_supported_architectures_cut_the_list(cuda_jit):
    declare(cuda_jit, "cuda_architectures = ['8.6+', '7.5']", source="m.cu")
    cuda_jit.run(CHECK).ok("False", "supports the architectures 8.6+ 7.5", "is for 80-real")
    declare(cuda_jit, "cuda_architectures = ['8.6', '9.0a']", source="m.cu")
    cuda_jit.env["TORCH_CUDA_ARCH_LIST"] = "8.0 8.6 9.0"
    output = cuda_jit.command("build", "lib.ops", "-v").ok("code=sm_86", "code=sm_90a").output
    assert "code=sm_80" not in output


def test_the_prebuilt_module_is_used_while_it_fits(jit, pip):
    declare(jit)
    jit.env["OPBUILDER_JIT"] = "OFF"
    jit.run(LOAD_OP).fails("JIT builds are switched off", "opbuilder build lib.ops:Op")
    jit.load().fails("JIT builds are switched off")
    jit.command("build", "lib.ops:Op").ok("prebuilt/op.py")
    jit.command("cache", "clear").ok()
    jit.run(FORBID_PROCESSES + LOAD_OP).ok("default")
    jit.run("from lib.prebuilt import op; print(op.value())").ok("default")

    pip.add_torch(abi=False)
    jit.run(LOAD_OP).fails("built for torch 2.5.1, and this is torch 2.5.1 with the old C++ ABI")
    pip.add_torch("2.6.0")
    jit.run(LOAD_OP).fails("built for torch 2.5.1, and this is torch 2.6.0")
    del jit.env["OPBUILDER_JIT"]
    jit.run(LOAD_OP).ok("built for torch 2.5.1", "default")

    pip.add_torch()
    write(jit.folder / "lib/m.cpp", '#define VALUE "edited"' + mocks.MODULE)
    jit.run(LOAD_OP).ok("m.cpp has changed", "edited")
    write(jit.folder / "lib/prebuilt/op.opbuilder.json", "{")
    jit.run(LOAD_OP).ok(".opbuilder.json is damaged", "edited")


def test_the_build_command_reports_bad_input_briefly(jit):
    declare(jit)
    mine = write(jit.folder / "out/op.py", "mine = 1")
    for arguments, message in [
        (["nosuch"], "No module named 'nosuch'"),
        (["lib.ops:Other"], "names no subclass"),
        (["lib.ops", "--dest", "out"], "would be overwritten"),
    ]:
        assert "Traceback" not in jit.command("build", *arguments).fails(message).output
    assert mine.read_text() == "mine = 1"


def test_a_prebuilt_module_is_stale_after_a_header_or_flag_changes(jit):
    header = write(jit.folder / "lib/value.h", '#define VALUE "one"')
    flags = "cxx_flags = ['-include', 'value.h']"
    declare(jit, flags, "include_dirs = ['.']")
    jit.command("build", "lib.ops").ok()
    declare(jit, flags, "include_dirs = ['.']", "definitions = ['MORE']")
    jit.run(LOAD_OP).ok("its definitions changed")
    declare(jit, flags, "include_dirs = ['.']")
    (jit.folder / "lib/prebuilt").chmod(0o777)
    jit.run(LOAD_OP).ok("any user can write to")
    write(header, '#define VALUE "two"')
    jit.run(LOAD_OP).ok("value.h has changed", "two")
