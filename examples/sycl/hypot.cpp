#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <c10/xpu/XPUStream.h>
#include <torch/csrc/utils/pybind.h>

#include "hypot_kernel.h"

// SYCL's CPU device reads ordinary memory. It needs Intel's OpenCL runtime for CPUs.
sycl::queue& cpu_queue() {
  static auto* queue = new sycl::queue(sycl::cpu_selector_v);
  return *queue;
}

at::Tensor hypotenuse(const at::Tensor& x, const at::Tensor& y) {
  TORCH_CHECK(x.scalar_type() == at::kFloat && y.scalar_type() == at::kFloat, "expected float32");
  TORCH_CHECK(x.sizes() == y.sizes() && x.device() == y.device(), "x and y must match");
  TORCH_CHECK(x.is_xpu() || x.is_cpu(), "expected XPU or CPU tensors");
  const at::Tensor dense_x = x.contiguous();
  const at::Tensor dense_y = y.contiguous();
  at::Tensor out = at::empty_like(dense_x);
  sycl::queue& queue =
      x.is_xpu() ? c10::xpu::getCurrentXPUStream(x.device().index()).queue() : cpu_queue();
  sycl::event done = launch_hypot(queue, dense_x.data_ptr<float>(), dense_y.data_ptr<float>(),
                                  out.data_ptr<float>(), out.numel());
  if (x.is_cpu()) {
    // Torch orders only the work on its own streams.
    done.wait_and_throw();
  }
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("hypot", &hypotenuse, "sqrt(x * x + y * y)"); }
