// The GEMM for a few tokens. A BLAS first repacks the weights, which takes longer than this does.
#pragma once

#include <opbuilder/isa.h>

#include "formats.h"

namespace opbuilder {
namespace allreduce {

// out[rows, width] = input[rows, depth] times weight[width, depth] transposed, plus any bias.
struct Product {
  // Of all but the input.
  DType type;
  const float* input;
  const void* weight;
  const void* bias;
  void* out;
  int64_t rows, width, depth, weight_stride;
};

}  // namespace allreduce

// Writes the columns from begin to end. An element's bits do not depend on that range.
OPBUILDER_ISA_FUNCTION(allreduce_multiply,
                       void(const allreduce::Product& product, int64_t begin, int64_t end));

}  // namespace opbuilder
