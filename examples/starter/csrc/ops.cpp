// Declares the operators, which Python then finds in torch.ops.starter.
#include <torch/library.h>

TORCH_LIBRARY(starter, m) { m.def("swiglu(Tensor gate, Tensor up) -> Tensor"); }
