// What the CPU and CUDA kernels share. Each file includes only the parts of torch that it uses,
// which compiles several times as fast as <torch/extension.h>.
#pragma once

#include <ATen/OpMathType.h>
#include <ATen/core/Tensor.h>

#include <cmath>

inline void check_swiglu(const at::Tensor& gate, const at::Tensor& up) {
  TORCH_CHECK(gate.sizes() == up.sizes(), "gate and up must have the same shape");
  TORCH_CHECK(gate.dtype() == up.dtype(), "gate and up must have the same dtype");
  TORCH_CHECK(gate.device() == up.device(), "gate and up must be on the same device");
}

template <typename T>
C10_HOST_DEVICE T swiglu_of(T gate, T up) {
  // Half and bfloat16 are computed in float.
  using Wide = at::opmath_type<T>;
  const Wide x = gate;
  return static_cast<T>(x / (1 + std::exp(-x)) * static_cast<Wide>(up));
}
