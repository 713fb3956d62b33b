// Headers on which a compiler, or its pairing with nvcc, is known to fail although the versions
// fit.
#ifdef TRIAL_PYBIND11
#include <pybind11/pybind11.h>
#endif

#include <cmath>
#include <functional>

#ifdef TRIAL_TORCH
#include <c10/core/ScalarType.h>
#ifdef TRIAL_TENSOR
#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#endif
#endif

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#if defined(__CUDACC__) || defined(__HIP__)
__global__ void trial_kernel(float* x) { *x = sinf(*x); }
#endif

#ifdef TRIAL_SYCL
#include <sycl/sycl.hpp>
void trial_kernel(sycl::queue& queue, float* x) {
  queue.single_task<class Trial>([=] { *x = sycl::sin(*x); });
}
#endif

double trial(const std::function<double(double)>& f) { return f(std::cos(1.0)); }
