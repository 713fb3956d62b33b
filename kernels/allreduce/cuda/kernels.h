// Launches the CUDA kernels. No launch waits for the device or allocates, so each can be captured.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/workspace.h"

namespace opbuilder::allreduce {

// CUDA loads a kernel on first use, which may wait for a running one that waits for this rank.
cudaError_t load_kernels();

// Writes the greeting to every rank's workspace, under this rank.
cudaError_t launch_greeting(const Peers& peers, uint64_t greeting, cudaStream_t stream);

// All ranks must give the same limit on blocks, and that many must fit on the GPU at once.
cudaError_t launch_reduce(const Peers& peers, const Call& call, const Piece& piece, int max_blocks,
                          cudaStream_t stream);

cudaError_t launch_norm(const Piece& piece, cudaStream_t stream);

}  // namespace opbuilder::allreduce
