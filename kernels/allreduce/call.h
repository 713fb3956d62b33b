// What a rank asks for, and the data that it asks it of. For host and device code.
#pragma once

#include <cstdint>

#include "formats.h"

namespace opbuilder::allreduce {

enum class Op : uint8_t {
  kAllReduce,
  kLinear,
  kNorm,
  kClose,
  kReduceScatter,
  kAllGather,
  kBroadcast,
  kBarrier
};

// All ranks must make the same one. They compare it before they use each other's data.
struct Call {
  // Of elements, or of bytes where they are only moved.
  int64_t count;
  // A row's length, a broadcast's root, or what a sum is divided by.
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

  // For a kernel that is given its sources and its range apart.
  static Piece sum_into(DType type, void* out) {
    Piece piece{};
    piece.type = type;
    piece.out = out;
    return piece;
  }
};

// Calls visit(start, count). Once even if count is zero, so that the ranks compare their calls.
template <class Visit>
void for_pieces(int64_t count, int64_t most, Visit visit) {
  int64_t start = 0;
  do {
    visit(start, count - start < most ? count - start : most);
    start += most;
  } while (start < count);
}

}  // namespace opbuilder::allreduce
