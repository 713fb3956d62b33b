"""A free-threaded Python on Windows, whose pyconfig.h does not say that it is one."""

import sys

import pytest
from support import windows
from support.project import write

VERSION = "{}{}".format(*sys.version_info)


@pytest.mark.parametrize("mark", ["t", ""])
def test_the_macro_and_the_import_library_go_by_the_interpreter(project, conda, mark):
    project.python = windows.add_torch(conda)
    suffix = f".cp{VERSION}{mark}-win_amd64.pyd"
    write(
        conda.site / "w.pth",
        f"import sysconfig as s; s.get_config_vars()['EXT_SUFFIX'] = {suffix!r}",
    )
    for name in ("3", VERSION, f"{VERSION}t"):
        write(conda.prefix / f"libs/python{name}.lib", "")
    body = """
    find_package(OpBuilder REQUIRED)
    add_torch_extension(plain SOURCES plain.cpp)
    add_torch_extension(limited SOURCES limited.cpp PY_LIMITED_API 3.10)
    get_target_property(linked limited LINK_LIBRARIES)
    show(linked)
    """
    options = [f"CXX_COMPILER={windows.llvm('clang-cl')}", f"LINKER={windows.llvm('lld-link')}"]
    options.append("TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY")
    project.write(body, files={"plain.cpp": "", "limited.cpp": ""})
    result = project.configure(windows.SYSTEM, *(f"-DCMAKE_{option}" for option in options)).ok()
    for source in ("plain.cpp", "limited.cpp"):
        assert ("-DPy_GIL_DISABLED=1" in project.flags(source)) == bool(mark)
    assert (f"python{VERSION}t.lib" if mark else "python3.lib") in result.value("linked")
