// Sums pieces over the ranks that share memory: those of one host, or of GPUs with peer access.
#pragma once

#include "call.h"

namespace opbuilder::allreduce {

// Any function may throw std::runtime_error, after which only close() may be called.
class Transport {
 public:
  virtual ~Transport() = default;

  // The bytes of the largest piece, and of the one that is summed fastest. A norm's rows count as
  // padded to kRowAlignment bytes.
  virtual int64_t capacity() const = 0;
  virtual int64_t best_piece() const { return capacity(); }
  static constexpr int64_t kRowAlignment = 16;

  // Comes first in every call.
  virtual void begin() {}
  // A piece whose x is here is not copied. It moves with each reduce().
  virtual void* staging() = 0;
  virtual void reduce(const Call& call, const Piece& piece) = 0;
  // An all-reduce of any size, in the pieces that are summed fastest. x may be out.
  void reduce_in_pieces(const Call& call, const char* x, char* out) {
    const int64_t element = size_of(call.type);
    for_pieces(call.count, best_piece() / element, [&](int64_t at, int64_t count) {
      Piece piece = Piece::sum_into(call.type, out + at * element);
      piece.x = x + at * element;
      piece.count = count;
      reduce(call, piece);
    });
  }
  // The norm alone, of a piece of any size whose x is already the sum.
  virtual void normalise(const Piece& piece) = 0;

  // Waits for work in flight, and throws if any of it failed.
  virtual void synchronize() {}
  // With the other ranks, if they are in step.
  virtual void close() {}
};

}  // namespace opbuilder::allreduce
