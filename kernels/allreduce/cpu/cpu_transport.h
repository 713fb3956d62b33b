// Sums through a channel's own buffers.
#pragma once

#include <functional>

#include "cpu/kernels.h"
#include "host/channel.h"
#include "transport.h"

namespace opbuilder::allreduce {

class CpuTransport : public Transport {
 public:
  using Range = std::function<void(int64_t begin, int64_t end)>;
  // Covers 0 to count with ranges of at least grain, on any threads.
  using ParallelFor = std::function<void(int64_t count, int64_t grain, const Range& range)>;

  // Less is not worth waking a thread for.
  static constexpr int64_t kThreadBytes = 64 << 10;
  // Little enough to still be in a cache when the others read it.
  static constexpr int64_t kCachedBytes = 512 << 10;

  // Of each of a rank's two buffers.
  static int64_t buffer_bytes(int ranks);

  CpuTransport(Channel& channel, ParallelFor parallel_for);

  int64_t capacity() const override { return channel_.buffer_bytes(); }
  int64_t best_piece() const override;
  void* staging() override { return channel_.outbox(); }
  void reduce(const Call& call, const Piece& piece) override;
  void normalise(const Piece& piece) override;

 private:
  struct Span {
    int64_t begin, end;
  };

  void one_shot(const Call& call, const Piece& piece);
  void two_shot(const Call& call, const Piece& piece);
  void sum_inboxes(const Piece& piece, Span span) const;
  void copy(const Piece& piece, const void* from, void* to, Span span) const;
  template <class Work>
  void share_out(const Piece& piece, Span span, Work work) const;

  Channel& channel_;
  ParallelFor parallel_for_;
  decltype(allreduce_finish.get()) finish_;
};

}  // namespace opbuilder::allreduce
