// An operator, which loading this library registers.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

static at::Tensor cube(const at::Tensor& x) { return x.mul(x).mul(x); }

TORCH_LIBRARY(demo, m) { m.def("cube", cube); }
