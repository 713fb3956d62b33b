// Launches the CUDA kernels on torch's current stream of the tensors' device.
#include "backend.h"

#include <ATen/ops/empty.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include "cuda/kernels.h"

namespace opbuilder::adam {
namespace {

void update_on_gpu(at::Device device, c10::ArrayRef<Job> jobs,
                   c10::ArrayRef<Settings<double>> settings) {
  const c10::cuda::CUDAGuard guard(device);
  C10_CUDA_CHECK(
      launch_update(jobs.data(), jobs.size(), settings.data(), c10::cuda::getCurrentCUDAStream()));
}

at::Tensor norm_on_gpu(at::Device device, c10::ArrayRef<Gradient> gradients,
                       const float* grad_scale) {
  const c10::cuda::CUDAGuard guard(device);
  const auto options = at::TensorOptions(device).dtype(at::kDouble);
  const at::Tensor workspace = at::empty({kNormWorkspace}, options);
  at::Tensor norm = at::empty({}, options);
  C10_CUDA_CHECK(launch_norm(gradients.data(), gradients.size(), grad_scale,
                             workspace.data_ptr<double>(), norm.data_ptr<double>(),
                             c10::cuda::getCurrentCUDAStream()));
  return norm;
}

}  // namespace

Backend cuda_backend() { return {update_on_gpu, norm_on_gpu}; }

}  // namespace opbuilder::adam
