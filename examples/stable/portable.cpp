#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

using torch::stable::Tensor;

Tensor squared(const Tensor& input) {
  STD_TORCH_CHECK(input.scalar_type() == torch::headeronly::ScalarType::Float, "expected float32");
  const Tensor x = torch::stable::contiguous(input);
  Tensor y = torch::stable::empty_like(x);
  const float* in = x.const_data_ptr<float>();
  float* out = y.mutable_data_ptr<float>();
  for (int64_t i = 0; i < x.numel(); ++i) {
    out[i] = in[i] * in[i];
  }
  return y;
}

STABLE_TORCH_LIBRARY(portable, m) { m.def("squared(Tensor x) -> Tensor"); }

STABLE_TORCH_LIBRARY_IMPL(portable, CPU, m) { m.impl("squared", TORCH_BOX(&squared)); }
