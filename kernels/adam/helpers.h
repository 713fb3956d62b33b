// Shares a fraction of a millisecond of work with a few threads. at::parallel_for would wake all of
// torch's, wait for each, and leave them spinning on the cores of the data loaders.
#pragma once

#include <ATen/Parallel.h>
#include <c10/core/thread_pool.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <thread>
#include <utility>

namespace opbuilder::adam {

// The caller holds the GIL, which guards the pool.
class SharedWork : public std::enable_shared_from_this<SharedWork> {
 public:
  static int count_helpers() { return std::min(at::get_num_threads() - 1, kMostHelpers); }

  // Calls work(i), which must not throw, for each i below count. It waits for no helper to start.
  static void run(size_t count, std::function<void(size_t)> work) {
    const auto shared = std::make_shared<SharedWork>(count, std::move(work));
    shared->take_part();
    while (shared->done_ < count) std::this_thread::yield();
  }

  SharedWork(size_t count, std::function<void(size_t)> work)
      : count_(count), work_(std::move(work)) {}

 private:
  static constexpr int kMostHelpers = 15;

  // Never destroyed, since a forked child has none of its threads to join.
  static c10::ThreadPool& pool() {
    static c10::ThreadPool* made = nullptr;
    static pid_t owner = 0;
    if (const pid_t self = getpid(); owner != self) {
      made = new c10::ThreadPool(kMostHelpers);
      owner = self;
    }
    return *made;
  }

  void take_part() {
    // Waking a thread takes a while, so those that are awake share that too.
    while (next_ < count_ && asleep_-- > 0) {
      pool_.run([self = shared_from_this()] { self->take_part(); });
    }
    for (size_t i = next_++; i < count_; i = next_++) {
      work_(i);
      ++done_;
    }
  }

  c10::ThreadPool& pool_ = pool();
  size_t count_;
  std::function<void(size_t)> work_;
  std::atomic<int> asleep_{count_helpers()};
  std::atomic<size_t> next_{0}, done_{0};
};

}  // namespace opbuilder::adam
