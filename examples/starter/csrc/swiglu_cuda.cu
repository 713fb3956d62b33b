#include <ATen/Dispatch.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include <algorithm>

#include "swiglu.h"

namespace {

template <typename T>
__global__ void swiglu_kernel(const T* gate, const T* up, T* out, int64_t count) {
  const int64_t stride = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += stride) {
    out[i] = swiglu_of(gate[i], up[i]);
  }
}

at::Tensor swiglu(const at::Tensor& gate, const at::Tensor& up) {
  check_swiglu(gate, up);
  const c10::cuda::CUDAGuard guard(gate.device());
  const at::Tensor dense_gate = gate.contiguous();
  const at::Tensor dense_up = up.contiguous();
  at::Tensor out = at::empty(gate.sizes(), gate.options());
  const int64_t count = out.numel();
  if (count == 0) {
    return out;
  }
  constexpr int kThreads = 256;
  const int blocks = static_cast<int>(std::min<int64_t>((count + kThreads - 1) / kThreads, 65535));
  const cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, gate.scalar_type(), "swiglu", [&] {
    swiglu_kernel<<<blocks, kThreads, 0, stream>>>(dense_gate.const_data_ptr<scalar_t>(),
                                                   dense_up.const_data_ptr<scalar_t>(),
                                                   out.mutable_data_ptr<scalar_t>(), count);
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}

}  // namespace

TORCH_LIBRARY_IMPL(starter, CUDA, m) { m.impl("swiglu", &swiglu); }
