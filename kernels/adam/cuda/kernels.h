// The CUDA kernels. Nothing here waits for the device or allocates, so all of it can be captured.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "job.h"

namespace opbuilder::adam {

// Updates the jobs and counts their steps. Jobs of one group must be next to each other.
cudaError_t launch_update(const Job* jobs, size_t count, const Settings<double>* settings,
                          cudaStream_t stream);

constexpr int kNormWorkspace = 1024;

// Writes the 2-norm of the gradients divided by *grad_scale, which may be null.
cudaError_t launch_norm(const Gradient* gradients, size_t count, const float* grad_scale,
                        double* workspace, double* norm, cudaStream_t stream);

}  // namespace opbuilder::adam
