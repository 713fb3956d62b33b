#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/csrc/utils/pybind.h>

#include "axpy_kernel.h"

at::Tensor axpy(double a, const at::Tensor& x, const at::Tensor& y) {
  TORCH_CHECK(x.scalar_type() == at::kFloat && y.scalar_type() == at::kFloat, "expected float32");
  TORCH_CHECK(x.sizes() == y.sizes() && x.device() == y.device(), "x and y must match");
  if (!x.is_cuda() || x.numel() == 0) {
    return y.add(x, a);
  }
  const c10::cuda::CUDAGuard guard(x.device());
  const at::Tensor dense_x = x.contiguous();
  const at::Tensor dense_y = y.contiguous();
  at::Tensor out = at::empty_like(dense_x);
  C10_CUDA_CHECK(launch_axpy(static_cast<float>(a), dense_x.data_ptr<float>(),
                             dense_y.data_ptr<float>(), out.data_ptr<float>(), out.numel(),
                             c10::cuda::getCurrentCUDAStream()));
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("axpy", &axpy, "a * x + y"); }
