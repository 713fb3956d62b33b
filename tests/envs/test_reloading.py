"""An edited source gives the new code in a running process, with real torches."""

import shutil

import pytest
from support import environments
from support.jit import Jit
from support.project import run, write

thorough = pytest.mark.thorough
TORCHES = ["oldest", pytest.param("newest", marks=thorough)]
#: Python code, for the process under test.
LOADING = r'''
import contextlib, torch, opbuilder

def load(code):
    return opbuilder.load_inline("m", code, no_implicit_headers=True, extra_cflags=["-O0"])

def operators(factor, more="", rest=""):
    load("""
    #include <ATen/core/Tensor.h>
    #include <torch/library.h>
    inline int64_t factor(int at) { static const int64_t all[] = {%d}; return all[at]; }
    at::Tensor scale(const at::Tensor& x%s) { return x.mul(factor(0)); }
    TORCH_LIBRARY(edited, m) { m.def("scale(Tensor x%s) -> Tensor"); %s }
    TORCH_LIBRARY_IMPL(edited, CPU, m) { m.impl("scale", &scale); }
    """ % (factor, more.replace("int", "int64_t"), more, rest))

def classes(member, value):
    return load("""
    #include <pybind11/pybind11.h>
    struct Box { %s; int value = %d; };
    enum class Kind { a };
    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
      pybind11::class_<Box>(m, "Box").def(pybind11::init()).def_readonly("value", &Box::value);
      pybind11::enum_<Kind>(m, "Kind").value("a", Kind::a);
      m.def("read", [](const Box& box) { return box.value; });
    }
    """ % (member, value))

@contextlib.contextmanager
def raises(kind, text=""):
    try:
        yield
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no {kind}")

x = torch.ones(1)
'''
OPERATORS = """
operators(2, rest='m.def("dropped", [] { return int64_t{1}; });')
first, dropped = torch.ops.edited.scale, torch.ops.edited.dropped.default
assert first(x) == 2 and dropped() == 1
operators(3)
assert torch.ops.edited.scale(x) == 3 and first(x) == 3 and not hasattr(torch.ops.edited, "dropped")
with raises(RuntimeError):
    dropped()
operators(4, more=", int n")
assert torch.ops.edited.scale(x, 0) == 4
with raises(RuntimeError):
    first(x)
operators(3)
assert torch.ops.edited.scale(x) == 3
"""
CLASSES = """
old = classes("", 1)
box = old.Box()
new = classes("char padding[4096]", 2)
assert new.read(new.Box()) == 2 and old.read(box) == 1 and old.Box().value == 1
for module, stranger in ((old, new.Box()), (new, box)):
    with raises(TypeError):
        module.read(stranger)
assert classes("", 1).Box().value == 1
"""
COMPILED = """
operators(2)
torch.library.register_fake("edited::scale", torch.empty_like)
compiled = torch.compile(lambda x: torch.ops.edited.scale(x) + 1, fullgraph=True)
assert compiled(x) == 3
operators(3)
assert compiled(x) == 4
traced = torch.compile(lambda x: torch.ops.edited.traced(x) + 1, fullgraph=True)
for n in (5, 6): operators(n, rest='m.def("traced", &scale);'); assert traced(x) == n + 1
operators(4, more=", int n")
torch.library.register_fake("edited::scale", lambda x, n: torch.empty_like(x))
assert torch.compile(lambda x: torch.ops.edited.scale(x, 0) + 1, fullgraph=True)(x) == 5
"""


@pytest.fixture
def real(folder, shared_cache):
    def make(name):
        jit = Jit(folder, environments.get(name) / "bin/python")
        del jit.env["CXX"]
        jit.env["OPBUILDER_CACHE_DIR"] = shared_cache
        return jit

    return make


@pytest.mark.parametrize("torch", TORCHES)
@pytest.mark.parametrize(
    "code", [OPERATORS, pytest.param(CLASSES, marks=thorough)], ids=["operators", "classes"]
)
def test_new_code_runs_and_old_references_are_safe(real, torch, code):
    real(torch).run(f"{LOADING}{code}print('finished')").ok("finished")


@thorough
def test_a_build_that_would_abort_leaves_the_old_one(real):
    code = """
operators(2)
with raises(opbuilder.BuildError, "fails as it loads"):
    operators(3, rest='m.def("broken(");')
print(torch.ops.edited.scale(x))
"""
    real("oldest").run(LOADING + code).ok("tensor([2.])")


@thorough
def test_a_module_that_fails_to_start_can_be_corrected(real):
    code = """
text = '''#include <pybind11/pybind11.h>
#include <torch/library.h>
struct A {};
TORCH_LIBRARY(edited, m) { m.def("f() -> ()"); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { pybind11::class_<A>(m, "A"); %s; }'''
with raises(ImportError, "too early"):
    load(text % 'throw std::runtime_error("too early")')
print(load(text % "").A, torch.ops.edited.f)
"""
    real("oldest").run(LOADING + code).ok(".A'> edited.f")


@thorough
def test_a_gradient_stays_and_the_stable_abi_is_replaced_too(real):
    code = """
operators(2)
torch.library.register_autograd("edited::scale", lambda ctx, grad: grad * 7)
operators(3)
result = torch.ops.edited.scale(x.requires_grad_())
assert result == 3 and torch.autograd.grad(result, x)[0] == 7

text = '''#include <torch/csrc/stable/library.h>
int64_t get() { return %d; }
STABLE_TORCH_LIBRARY(lasting, m) { m.def("get() -> int"); }
STABLE_TORCH_LIBRARY_IMPL(lasting, CompositeExplicitAutograd, m) { m.impl("get", TORCH_BOX(&get)); }
'''
for number in (1, 2):
    load(text % number)
    print("got", torch.ops.lasting.get())
"""
    assert "Warning" not in real("newest").run(LOADING + code).ok("got 1", "got 2").output


@thorough
def test_a_custom_class_asks_for_a_restart(real):
    code = """
text = "#include <torch/custom_class.h>\\nstruct A : torch::CustomClassHolder { int a = %d; };"
for number in (1, 2):
    load(text % number + 'TORCH_LIBRARY(edited, m) { m.class_<A>("A").def(torch::init()); }')
    print("loaded", number)
"""
    real("oldest").run(LOADING + code).fails("loaded 1", "torch::class_", "Fix: restart Python")


@thorough
def test_in_a_jupyter_kernel_and_with_torch_compile(real, folder):
    jit = real("newest")
    tools = environments.HOME / "jupyter"

    def install():
        command = jit.python, "-m", "pip", "install", "-q", "--target", tools
        run(*command, "ipykernel", "nbclient").ok()

    environments.kept("jupyter", tools, str(jit.python.resolve()), install)
    jit.env["PYTHONPATH"] += f":{tools}"
    jit.env["PATH"] = f"{jit.python.parent}:{jit.env['PATH']}"
    assert shutil.which("python", path=jit.env["PATH"]) == str(jit.python)
    cells = [LOADING, *COMPILED.strip().splitlines(), CLASSES, "print('finished')"]
    driver = f"""
    import nbclient, nbformat
    cells = [nbformat.v4.new_code_cell(cell) for cell in {cells!r}]
    notebook = nbclient.execute(nbformat.v4.new_notebook(cells=cells), timeout=600)
    print(notebook.cells[-1].outputs[0].text)
    """
    script = write(folder / "driver.py", driver)
    run(jit.python, script, env=jit.env, cwd=folder).ok("finished")
