"""What torch's own load accepts and reads, ours does too."""

import pytest
from opbuilder._jit import flags
from support import mocks
from support.jit import FORBID_PROCESSES, USES_EXTRA, static_library
from support.project import write


@pytest.mark.parametrize(
    ("item", "words"),
    [
        ("\n", []),
        ("", []),
        ('-DA=1 -DS=\\"abc\\"\n', ["-DA=1", '-DS="abc"']),
        ("-I/a\n-I/b\r\n", ["-I/a", "-I/b"]),
        ("-I'/a b' -I\"/c d\" -I/e\\ f", ["-I/a b", "-I/c d", "-I/e f"]),
        ("-L/a /a/libx.a -lm", ["-L/a", "/a/libx.a", "-lm"]),
        ("/a/libx.a -lm", ["/a/libx.a", "-lm"]),
        ("-Wl,-rpath,'$$ORIGIN/lib'", ["-Wl,-rpath,$ORIGIN/lib"]),
        ("-Wl,-rpath,\\$$ORIGIN", ["-Wl,-rpath,$ORIGIN"]),
        ("-DTYPE='unsigned int'", ["-DTYPE=unsigned int"]),
        ("-Xcompiler '-O2 -g'", ["-Xcompiler", "-O2 -g"]),
        ("-gencode arch=compute_80,code=sm_80", ["-gencode", "arch=compute_80,code=sm_80"]),
        ("-DTYPE=unsigned int -O2", ["-DTYPE=unsigned int", "-O2"]),
        ('X="a b"', ['X="a b"']),
        ("-DMARK='x'", ["-DMARK='x'"]),
        ('-DTEXT="a -b\\n $$"', ['-DTEXT="a -b\\n $$"']),
        ("-DSUM(a, b)=a + b", ["-DSUM(a, b)=a + b"]),
        ("-DDIFFERENCE=a - b", ["-DDIFFERENCE=a - b"]),
        ("-I/it's", ["-I/it's"]),
        ("-I/a b/c", ["-I/a b/c"]),
        ("-DX=$(date)", ["-DX=$(date)"]),
    ],
)
def test_how_an_item_is_split(item, words):
    assert flags.split([item]) == words


def test_flags_from_a_commands_output(jit):
    compile_flags = ["", '-DA=1 -DVALUE=\\"abc\\"\n']
    jit.load(f"{compile_flags!r}, extra_ldflags=['\\n', '', '-lm\\n', '-z now']").ok("<abc>")


@pytest.mark.parametrize(
    "form", ["-Wl,-L{} -lmine", "-Wl,-O1,-L,{} -lmine", "-L{} -Wl,-Bstatic -lmine -Wl,-Bdynamic"]
)
def test_a_library_in_a_folder_that_only_the_linker_is_told_of(jit, tmp_path, form):
    write(jit.source, USES_EXTRA)
    static_library(tmp_path / "libs/libmine.a", "static")
    if "Bstatic" in form:
        mocks.library(tmp_path / "libs/libmine.so", 'const char* extra() { return "shared"; }')
    jit.load(f"extra_ldflags={form.format(tmp_path / 'libs').split()!r}").ok("<static>")


def test_torch_extensions_dir_holds_the_builds(jit):
    jit.env["TORCH_EXTENSIONS_DIR"] = folder = jit.folder / "scratch"
    jit.load().ok()
    jit.load(before=FORBID_PROCESSES).ok()
    assert list(folder.rglob("m*.so")) and not (jit.cache / "jit").exists()
    jit.command("cache").ok("jit/m-", folder)
    jit.command("cache", "clear").ok("removed 1 entries")
    folder.chmod(0o777)
    jit.load().ok("TORCH_EXTENSIONS_DIR is not used", "<default>")


def test_cudnn_home_gives_its_header_and_its_library(cuda_jit):
    home = cuda_jit.env["CUDNN_HOME"] = cuda_jit.folder / "cudnn"
    write(home / "include/cudnn.h", "const char* mine();\n#define VALUE mine()")
    mocks.library(home / "lib64/libcudnn.so", 'const char* mine() { return "from home"; }')
    cuda_jit.env["CUDA_INC_PATH"] = write(cuda_jit.folder / "more/more.h", "").parent
    write(cuda_jit.source, "#include <cudnn.h>\n#include <more.h>\n" + mocks.MODULE)
    cuda_jit.load("with_cuda=True, extra_ldflags=['-lcudnn']").ok("<from home>")


def test_an_error_beside_text_in_another_encoding_can_be_logged(jit):
    jit.source.write_bytes("int x = not_declared;  // caf\u00e9\n".encode("latin-1"))
    jit.run(
        """
        import pathlib, traceback
        try:
            opbuilder.load("m", "src/m.cpp")
        except opbuilder.BuildError as error:
            pathlib.Path("log.txt").write_text(f"{error}{traceback.format_exc()}", "utf-8")
        """
    ).ok()
    assert "not_declared;  // caf" in (jit.folder / "log.txt").read_text("utf-8")


@pytest.mark.parametrize("first", ["import utils", ""])
def test_the_users_module_of_the_same_name_stays(jit, first):
    write(jit.folder / "utils.py", "mine = True")
    jit.run(
        f"""
        {first}
        assert opbuilder.load("utils", "src/m.cpp").value() == "default"
        import utils
        assert utils.mine and not hasattr(utils, "value")
        """
    ).ok()
