// Runs a group's collectives one at a time, in the order in which they were called.
//
// Background threads take them up, but so does any thread that waits for one. Handing a small
// collective over to another thread and back would take longer than running it.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <torch/csrc/distributed/c10d/Work.hpp>
#include <vector>

namespace opbuilder::allreduce {

using WorkPtr = c10::intrusive_ptr<c10d::Work>;

struct Task {
  c10d::OpType type;
  // For the profiler.
  const char* title;
  // What its future holds.
  std::vector<at::Tensor> outputs;
  std::function<void()> run;
};

class Queue : public std::enable_shared_from_this<Queue> {
 public:
  // With at_once, it returns when the task has run, and throws what that threw.
  WorkPtr submit(int rank, Task task, bool at_once);
  // Finishes all tasks, and then ends the background threads until the next.
  void drain();
  // The same with no wait, for a caller that may hold the GIL, which the threads may need.
  void retire();
  // For every queue of this process. No thread may ask for the GIL once Python is shutting down.
  static void drain_all();

  // The function is called during long waits of the main thread, and may throw to end them.
  static void set_interrupt_check(void (*check)());
  // For a task that waits. It throws if the task is to give up.
  static void check_for_interrupt();
  static bool is_background();

 private:
  class Job;
  using Lock = std::unique_lock<std::mutex>;

  void work_until(Lock& lock, const std::function<bool()>& is_done);
  void run_next(Lock& lock);
  void wake_background();
  void serve();

  std::mutex mutex_;
  std::condition_variable has_work_, has_progressed_;
  std::deque<c10::intrusive_ptr<Job>> jobs_;
  int threads_ = 0;
  bool is_running_ = false, is_retired_ = false;
};

}  // namespace opbuilder::allreduce
