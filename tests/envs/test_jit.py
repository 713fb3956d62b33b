"""The JIT loader with real torches."""

import pytest
from support import environments
from support.jit import Jit
from support.project import write

KERNEL = """
__global__ void fill(float* x) { *x = 1; }
int version(torch::Tensor x) {
  if (x.is_cuda()) fill<<<1, 1>>>(x.data_ptr<float>());
  return CUDART_VERSION;
}
"""
# Uses the parts of <torch/extension.h> that lean most on templates and virtual functions.
NETWORK = """
#include <torch/extension.h>
struct Net : torch::nn::Cloneable<Net> {
  Net() { reset(); }
  void reset() override { layer = register_module("layer", torch::nn::Linear(3, 2)); }
  torch::nn::Linear layer{nullptr};
};
std::vector<torch::Tensor> train(torch::Tensor x) {
  torch::manual_seed(1);
  auto net = std::dynamic_pointer_cast<Net>(Net().clone());
  torch::optim::SGD optimizer(net->parameters(), 0.1);
  net->layer(x).sum().backward();
  optimizer.step();
  return net->parameters();
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("train", &train, py::call_guard<py::gil_scoped_release>());
}
"""


def real(folder, name):
    jit = Jit(folder, environments.get(name) / "bin/python")
    del jit.env["CXX"]
    return jit


@pytest.mark.thorough
def test_inline_cuda_in_the_drifted_environment_leaves_fork_safe(folder):
    jit = real(folder, "drifted")
    jit.env.update(CUDA_HOME="/usr/local/cuda", TORCH_CUDA_ARCH_LIST="8.0")
    jit.run(
        f"""
        m = opbuilder.load_inline("m", "int version(torch::Tensor);", {KERNEL!r},
                                  functions={{"version": 'Says "which".'}})
        import os
        if os.fork() == 0:
            os._exit(torch._C._cuda_isInBadFork())
        assert os.wait()[1] == 0
        print(m.version(torch.ones(1)), torch.cuda.is_initialized(), m.version.__doc__)
        """
    ).ok("12060 False", 'Says "which".')


@pytest.mark.thorough
def test_trimming_changes_no_result(folder):
    jit = real(folder, "newest")
    code = "print([p.tolist() for p in opbuilder.load('m', 'm.cpp').train(torch.ones(4, 3))])"
    results = set()
    # The last has pybind11 compiled apart.
    for number, mode in enumerate(["OFF", "COMPARE", "ON", "ON"]):
        jit.env["OPBUILDER_TRIM"] = mode
        write(folder / "m.cpp", f"{NETWORK}// Edit {number}.")
        results.add(jit.run(code).ok().output.splitlines()[-1])
    assert len(results) == 1
    assert not list(jit.cache.glob("tools/*/failures/*"))


@pytest.mark.parametrize(
    "macro", ["TORCH_LIBRARY", pytest.param("TORCH_LIBRARY_FRAGMENT", marks=pytest.mark.thorough)]
)
def test_a_project_and_then_its_installed_copy(project, folder, macro):
    code = f'#include <torch/library.h>\n{macro}(once, m) {{ m.def("f() -> ()"); }}'
    lists = "find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp)"
    jit = real(folder, "oldest")
    project.python = jit.python
    project.write(lists, files={"m.cpp": code}).configure().ok()
    project.build().ok()
    jit.env["PYTHONPATH"] += f":{project.install()}"
    jit.run(
        f"""
        opbuilder.load_project({str(project.source)!r})
        print("loaded", torch.ops.once.f)
        import m
        """
    ).fails("loaded once.f", "ImportError: m cannot be loaded", f"another {macro}(once)")
