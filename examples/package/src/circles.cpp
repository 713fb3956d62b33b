// Bound with pybind11.
#include <c10/util/MathConstants.h>
#include <torch/csrc/utils/pybind.h>

#include "core.h"

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("area", [](const at::Tensor& radius) { return shapes::area(radius, c10::pi<double>); });
  m.def("calls", &shapes::calls);
}
