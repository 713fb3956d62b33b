#include "host/channel.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <stdexcept>
#include <utility>

#include "host/faults.h"
#include "host/process.h"

namespace opbuilder::allreduce {
namespace {

// Two cache lines, since CPUs fetch them in pairs.
constexpr int kApart = 128;

// Waking a sleeper takes some 50 us, so a wait polls for a few times that first.
constexpr double kPollSeconds = 200e-6;
// How often a sleeper looks for dead ranks and for signals.
constexpr double kNapSeconds = 20e-3;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

void sleep_while(const std::atomic<uint32_t>& word, uint32_t value, double seconds) {
  const timespec limit{0, static_cast<long>(seconds * 1e9)};
  syscall(SYS_futex, &word, FUTEX_WAIT, value, &limit, nullptr, 0);
}

void wake_all(const std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace

// The start of a rank's region. It begins as zeros, and others write only to sleepers.
struct Channel::Seat {
  struct alignas(kApart) Post {
    std::atomic<uint32_t> step;
    Call call;
  } posts[2];
  alignas(kApart) std::atomic<uint32_t> sleepers;
  std::atomic<uint32_t> has_left;
  // Where it last ran.
  std::atomic<int> cpu;
  uint64_t process;
  char reason[512];
};

Channel::Channel(std::shared_ptr<const Segment> segment, const Membership& members,
                 std::function<void()> on_idle)
    : segment_(std::move(segment)), members_(members), on_idle_(std::move(on_idle)) {
  segment_->claim(members_.rank);
  seat(members_.rank).process = this_process();
}

Channel::Seat& Channel::seat(int rank) const {
  return *reinterpret_cast<Seat*>(segment_->region(rank));
}

bool Channel::is_of_this_process() const { return seat(members_.rank).process == this_process(); }

char* Channel::buffer(int rank, uint32_t step) const {
  // Two ranks trade buffers, so each writes where it last read. Those lines are in its own cache,
  // which halves the time between cores that share none.
  if (members_.size == 2 && step / 2 % 2 == 1) rank = 1 - rank;
  // Staggered, so that the same element of every rank does not fall in one cache set.
  const int64_t start = Segment::kPage - int64_t{rank} * 5 * kApart;
  static_assert(sizeof(Seat) + int64_t{kMaxRanks} * 5 * kApart <= Segment::kPage);
  return segment_->region(rank) + start + step % 2 * buffer_bytes();
}

bool Channel::has_come(int rank) const {
  return seat(rank).posts[step_ % 2].step.load(std::memory_order_acquire) == step_;
}

void Channel::meet(const Call& call) {
  Seat& own = seat(members_.rank);
  Seat::Post& post = own.posts[++step_ % 2];
  post.call = call;
  // Sequentially consistent, as in wait_for: either we see the sleeper, or it sees the step.
  post.step.store(step_, std::memory_order_seq_cst);
  if (own.sleepers.load() != 0) wake_all(post.step);
  const int cpu = sched_getcpu();
  if (own.cpu.load(std::memory_order_relaxed) != cpu) own.cpu.store(cpu, std::memory_order_relaxed);

  double deadline = 0;
  for (int rank = 0; rank < members_.size; ++rank) {
    if (!has_come(rank) && !poll_briefly(rank)) wait_for(rank, deadline);
  }
  for (int rank = 0; rank < members_.size; ++rank) {
    const Call& other = seat(rank).posts[step_ % 2].call;
    if (memcmp(&other, &call, sizeof call) == 0) continue;
    const int first = members_.first_rank;
    throw std::runtime_error(disagreement(first + members_.rank, call, first + rank, other));
  }
}

bool Channel::poll_briefly(int rank) const {
  // The rank that we wait for may need this very core, also if other programs have taken its own.
  const bool crowded = members_.size > members_.cores ||
                       seat(rank).cpu.load(std::memory_order_relaxed) == sched_getcpu();
  for (double end = 0;;) {
    for (int spin = 0; spin < (crowded ? 1 : 64); ++spin) {
      crowded ? static_cast<void>(sched_yield()) : relax();
      if (has_come(rank)) return true;
    }
    const double time = now();
    if (end == 0) end = time + kPollSeconds;
    if (time > end) return false;
  }
}

void Channel::wait_for(int rank, double& deadline) const {
  if (deadline == 0) deadline = now() + members_.timeout;
  Seat& other = seat(rank);
  const std::atomic<uint32_t>& step = other.posts[step_ % 2].step;
  while (true) {
    other.sleepers.fetch_add(1);
    const uint32_t seen = step.load();
    if (seen != step_) sleep_while(step, seen, std::clamp(deadline - now(), 0.0, kNapSeconds));
    other.sleepers.fetch_sub(1);
    if (has_come(rank)) return;

    std::vector<int> late;
    for (int next = rank; next < members_.size; ++next) {
      // In this order, since a rank may come, finish and leave at any moment.
      const std::string reason = absence(next);
      if (has_come(next)) continue;
      if (!reason.empty()) throw std::runtime_error(reason);
      late.push_back(members_.first_rank + next);
    }
    if (!late.empty() && now() >= deadline) {
      throw std::runtime_error(silence(late, members_.timeout));
    }
    if (on_idle_) on_idle_();
  }
}

void Channel::leave(const std::string& reason) {
  Seat& own = seat(members_.rank);
  if (own.has_left.load() != 0) return;
  reason.copy(own.reason, sizeof own.reason - 1);
  own.has_left.store(1);
  for (const Seat::Post& post : own.posts) wake_all(post.step);
}

std::string Channel::absence(int rank) const {
  const Seat& other = seat(rank);
  // A process cannot see its own locks. A reason is looked for last, as it is written before an
  // exit.
  const bool alive = other.process == seat(members_.rank).process || segment_->is_held(rank);
  const int name = members_.first_rank + rank;
  if (other.has_left.load() != 0)
    return "rank " + std::to_string(name) + " has left: " + other.reason;
  return alive ? "" : death(name);
}

}  // namespace opbuilder::allreduce
