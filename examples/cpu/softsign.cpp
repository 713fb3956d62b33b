// Light headers: with no pybind11 and no <torch/extension.h>, a rebuild takes seconds.
#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <torch/library.h>

#include <cmath>

at::Tensor softsign(const at::Tensor& input) {
  TORCH_CHECK(input.is_cpu() && input.scalar_type() == at::kFloat, "expected a float32 CPU tensor");
  const at::Tensor x = input.contiguous();
  at::Tensor y = at::empty_like(x);
  const float* in = x.data_ptr<float>();
  float* out = y.data_ptr<float>();
  at::parallel_for(0, x.numel(), 4096, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      out[i] = in[i] / (1.0f + std::fabs(in[i]));
    }
  });
  return y;
}

TORCH_LIBRARY(example, m) { m.def("softsign", &softsign); }
