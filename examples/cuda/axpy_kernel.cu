// With no torch header here, nvcc takes seconds.
#include <algorithm>

#include "axpy_kernel.h"

__global__ void axpy_kernel(float a, const float* x, const float* y, float* out, int64_t n) {
  const int64_t stride = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < n; i += stride) {
    out[i] = a * x[i] + y[i];
  }
}

cudaError_t launch_axpy(float a, const float* x, const float* y, float* out, int64_t n,
                        cudaStream_t stream) {
  constexpr int kThreads = 256;
  const auto blocks = static_cast<unsigned>(std::min<int64_t>((n + kThreads - 1) / kThreads, 4096));
  axpy_kernel<<<blocks, kThreads, 0, stream>>>(a, x, y, out, n);
  return cudaGetLastError();
}
