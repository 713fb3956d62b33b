"""A torch that runs from its checkout, with its libraries and headers in site-packages."""

from support import mocks
from support.project import write


def test_it_is_found_as_torch_finds_it(project, pip, folder):
    checkout = folder / "pytorch/torch"
    pip.add_torch(standard=20, code="from . import _utils_internal")
    code = (pip.torch / "__init__.py").read_text()
    write(checkout / "__init__.py", f"__path__.insert(0, {str(pip.torch)!r})\n{code}")
    code = f"def get_file_path(*parts): return '/'.join([{str(pip.site)!r}, *parts])"
    write(checkout / "_utils_internal.py", code)
    (pip.torch / "utils").rename(checkout / "utils")
    (pip.torch / "__init__.py").unlink()
    write(pip.site / "torch.pth", str(checkout.parent))

    project.python = pip.python
    body = "find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp)"
    project.write(body, files={"m.cpp": mocks.MODULE}).configure().ok()
    assert project.record["torch"]["root"] == str(pip.torch)
    assert project.record["torch"]["cxx_standard"] == 20
    project.build().ok()
