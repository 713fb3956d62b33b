"""A process cannot replace loaded code, and a loader says so."""

import pytest
from support.jit import USES_EXTRA


@pytest.mark.parametrize("edited", ["m.cpp", "core.cpp"])
@pytest.mark.parametrize("again", ["importlib.reload(m)", "del sys.modules['m']; import m"])
def test_a_rebuilt_module_is_not_passed_off_as_reloaded(cpu, edited, again):
    cpu.write(
        """
        find_package(OpBuilder REQUIRED)
        add_torch_library(core SHARED SOURCES core.cpp)
        add_torch_extension(m SOURCES m.cpp LIBRARIES core)
        """,
        files={"m.cpp": USES_EXTRA, "core.cpp": 'const char* extra() { return "old"; }\n'},
    )
    cpu.configure().ok()
    cpu.build().ok()
    cpu.execute(
        f"""
        import importlib, subprocess, m
        {again}
        print("unchanged:", m.value())
        with open({str(cpu.source / edited)!r}, "a") as file:
            file.write("int more;")
        command = [{cpu.cmake!r}, "--build", {str(cpu.binary)!r}]
        subprocess.run(command, env={{"PATH": "/usr/bin:/bin"}}, check=True)
        {again}
        """
    ).fails("unchanged: old", "ImportError: m cannot be loaded", "restart Python")
