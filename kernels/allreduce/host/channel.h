// How the ranks of a host keep in step.
//
// Each has two buffers, and uses them in turn: it fills one, meets the others, and reads theirs.
// It cannot fill that one again before the next meeting, to which they come only when they have
// finished reading. So one meeting for each exchange is enough.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "call.h"
#include "host/segment.h"

namespace opbuilder::allreduce {

constexpr int kMaxRanks = 64;

struct Membership {
  int rank, size;
  // The number in the whole group of this channel's rank 0.
  int first_rank;
  // How many CPUs the ranks have between them.
  int cores;
  double timeout;
};

class Channel {
 public:
  static int64_t region_bytes(int64_t buffer_bytes) { return Segment::kPage + 2 * buffer_bytes; }

  // Every rank must have made its own before any calls meet().
  // A long wait calls on_idle now and then, which may throw to end it.
  Channel(std::shared_ptr<const Segment> segment, const Membership& members,
          std::function<void()> on_idle = {});

  const Membership& members() const { return members_; }
  void set_timeout(double seconds) { members_.timeout = seconds; }
  // False in a forked child, which must not speak for its parent.
  bool is_of_this_process() const;
  int64_t buffer_bytes() const { return (segment_->region_bytes() - Segment::kPage) / 2; }

  // To fill before a meeting, and to read between that and the next.
  char* outbox() const { return buffer(members_.rank, step_ + 1); }
  const char* inbox(int rank) const { return buffer(rank, step_); }

  // Returns when all have come with the same call. Throws if one differs, has gone or is too late.
  void meet(const Call& call);

  // Tells those who wait for this rank that it will not come. Only the first reason is kept.
  void leave(const std::string& reason);
  // Why a rank will not come, or nothing if it may.
  std::string absence(int rank) const;

 private:
  struct Seat;

  Seat& seat(int rank) const;
  char* buffer(int rank, uint32_t step) const;
  bool has_come(int rank) const;
  bool poll_briefly(int rank) const;
  void wait_for(int rank, double& deadline) const;

  std::shared_ptr<const Segment> segment_;
  Membership members_;
  std::function<void()> on_idle_;
  // Just short of wrapping, so that every run passes through it.
  uint32_t step_ = -64;
};

}  // namespace opbuilder::allreduce
