// The private module behind opbuilder.optim. It reads an optimizer's own groups and state, since
// building lists for the operator in Python would take longer than a GPU takes to update them.
#include <c10/core/impl/LocalDispatchKeySet.h>

#include <utility>
#include <vector>

#include "gatherer.h"
#include "readers.h"
#include "step.h"

namespace opbuilder::adam {
namespace {

// opbuilder/optim/_kernels.py refuses a module with another number.
constexpr int kInterface = 3;

bool is_in_dispatch_mode() {
  return c10::impl::tls_local_dispatch_key_set().included_.has(c10::DispatchKey::Python);
}

// Returns False, with nothing changed, if a parameter or a dispatch mode needs Python's attention
// first. Otherwise it returns the norm that clipping went by, or None.
py::object step(const py::list& groups, const py::dict& defaults, const py::dict& state,
                const py::dict& copies, const py::dict& places, py::handle grad_scale,
                py::handle found_inf, py::handle grad_norm, bool prepared) {
  HANDLE_TH_ERRORS
  if (!prepared && is_in_dispatch_mode()) return py::bool_(false);
  std::vector<std::pair<Group, py::list>> found;
  size_t count = 0;
  for (const py::handle object : groups) {
    const Group group(py::reinterpret_borrow<py::object>(object), defaults);
    count += found.emplace_back(group, group.params()).second.size();
  }
  Gatherer gatherer(state, copies, places, count, prepared);
  for (const auto& [group, params] : found) {
    if (!gatherer.add_group(group, params)) return py::bool_(false);
  }
  return py::cast(gatherer.run(scalar(grad_scale), scalar(found_inf), scalar(grad_norm)));
  END_HANDLE_TH_ERRORS_PYBIND
}

py::object norm(const py::list& grads, py::handle grad_scale) {
  HANDLE_TH_ERRORS
  std::vector<at::Tensor> tensors;
  for (const py::handle grad : grads) tensors.push_back(grad.cast<at::Tensor>());
  return py::cast(Step::norm_of(tensors, scalar(grad_scale)));
  END_HANDLE_TH_ERRORS_PYBIND
}

}  // namespace

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.attr("interface") = kInterface;
  m.attr("with_cuda") = built_with_cuda();
  m.def("step", &step);
  m.def("norm", &norm);
  m.def("has_kernel", &has_kernel);
  m.def("cpu_isa", &cpu_isa);
}

}  // namespace opbuilder::adam
