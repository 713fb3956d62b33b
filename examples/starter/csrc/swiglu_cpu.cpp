#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <torch/library.h>

#include "swiglu.h"

namespace {

template <typename T>
void swiglu_kernel(const T* gate, const T* up, T* out, int64_t count) {
  constexpr int64_t kSmallestTask = 16384;
  at::parallel_for(0, count, kSmallestTask, [=](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      out[i] = swiglu_of(gate[i], up[i]);
    }
  });
}

at::Tensor swiglu(const at::Tensor& gate, const at::Tensor& up) {
  check_swiglu(gate, up);
  const at::Tensor dense_gate = gate.contiguous();
  const at::Tensor dense_up = up.contiguous();
  at::Tensor out = at::empty(gate.sizes(), gate.options());
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, gate.scalar_type(), "swiglu", [&] {
    swiglu_kernel(dense_gate.const_data_ptr<scalar_t>(), dense_up.const_data_ptr<scalar_t>(),
                  out.mutable_data_ptr<scalar_t>(), out.numel());
  });
  return out;
}

}  // namespace

TORCH_LIBRARY_IMPL(starter, CPU, m) { m.impl("swiglu", &swiglu); }
