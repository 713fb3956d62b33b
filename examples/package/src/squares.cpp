// Registered as a torch operator.
#include <torch/library.h>

#include "core.h"

TORCH_LIBRARY(shapes, m) {
  m.def("square_area", [](const at::Tensor& side) { return shapes::area(side, 1.0); });
}
