#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

// out = a * x + y, for n > 0 floats on the device.
cudaError_t launch_axpy(float a, const float* x, const float* y, float* out, int64_t n,
                        cudaStream_t stream);
