// Chooses who multiplies: our kernel for a few tokens on a CPU, and otherwise torch.
#pragma once

#include <ATen/core/Tensor.h>

namespace opbuilder::allreduce {

// Writes rows @ weight.T + bias to the contiguous memory at out. bias may be undefined.
void gemm(void* out, const at::Tensor& rows, const at::Tensor& weight, const at::Tensor& bias);

}  // namespace opbuilder::allreduce
