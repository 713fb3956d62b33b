// What a rank asks for, and the data that it asks it of. For host and device code.
#pragma once

#include <cstdint>

#include "formats.h"

namespace opbuilder::allreduce {

enum class Op : uint8_t { kAllReduce, kLinear, kNorm, kClose };

// All ranks must make the same one. They compare it before they use each other's data.
struct Call {
  int64_t count;
  uint32_t width;
  // How many calls this rank has refused. Without it, a rank that caught the error and went on
  // would add its next tensor to the others' last.
  uint16_t refusals;
  Op op;
  DType type;
};
static_assert(sizeof(Call) == 16, "no padding, since calls are compared as bytes");

// A contiguous part of a call's tensors that fits in the shared buffers.
struct Piece {
  DType type;
  int64_t count;
  const void* x;
  // The sum, or with a residual the new residual. It may be x.
  void* out;
  // The rest is for the norm, whose pieces are whole rows.
  const void* residual;
  const void* weight;
  void* normed;
  int64_t width;
  float eps;
};

}  // namespace opbuilder::allreduce
